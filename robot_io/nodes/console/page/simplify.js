// Makes meshes coarser, for a browser with no GPU. There, a frame of a maker's meshes would hold
// the whole page up for seconds, and its stop button too.

const FIRST_CELL = 0.002; // m
const GROWTH = 1.35;

// Merges the vertices within each cell of a grid, and drops the faces that collapse.
function clustered({ vertices, faces }, cell) {
  const numbers = new Map();
  const sums = [];
  const merged = new Uint32Array(vertices.length / 3);
  for (let vertex = 0; vertex < merged.length; vertex++) {
    const point = vertices.subarray(3 * vertex, 3 * vertex + 3);
    const key = point.reduce((sum, value) => sum * 65536 + Math.round(value / cell), 0);
    if (!numbers.has(key)) numbers.set(key, sums.push([0, 0, 0, 0]) - 1);
    merged[vertex] = numbers.get(key);
    const sum = sums[merged[vertex]];
    point.forEach((value, axis) => (sum[axis] += value));
    sum[3] += 1;
  }
  const kept = [];
  for (let face = 0; face < faces.length; face += 3) {
    const a = merged[faces[face]];
    const b = merged[faces[face + 1]];
    const c = merged[faces[face + 2]];
    if (a !== b && b !== c && c !== a) kept.push(a, b, c);
  }
  const means = sums.flatMap(([x, y, z, count]) => [x / count, y / count, z / count]);
  return { vertices: new Float32Array(means), faces: new Uint32Array(kept) };
}

// Changes the scene's meshes, so that its shapes have no more than so many faces in all.
export function simplify(scene, mostFaces) {
  const drawn = scene.shapes.filter(({ type }) => type === "mesh");
  const count = () => drawn.reduce((sum, { mesh }) => sum + scene.meshes[mesh].faces.length / 3, 0);
  for (let cell = FIRST_CELL; count() > mostFaces && cell < scene.radius; cell *= GROWTH) {
    scene.meshes = scene.meshes.map((mesh) => clustered(mesh, cell));
  }
}
