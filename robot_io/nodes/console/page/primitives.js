// Meshes of unit size: {vertices, normals, faces}. Each reaches 1 from its centre.

const SIDES = 28;

// Turns an outline about the z axis. Its points are [radius, z, normal's radius, normal's z].
function revolve(outline) {
  const vertices = [];
  const normals = [];
  const faces = [];
  outline.forEach(([radius, z, outward, upward], ring) => {
    for (let side = 0; side < SIDES; side++) {
      const cosine = Math.cos((2 * Math.PI * side) / SIDES);
      const sine = Math.sin((2 * Math.PI * side) / SIDES);
      vertices.push(radius * cosine, radius * sine, z);
      normals.push(outward * cosine, outward * sine, upward);
      if (ring > 0) {
        const here = ring * SIDES + side;
        const next = ring * SIDES + ((side + 1) % SIDES);
        faces.push(here - SIDES, next - SIDES, next, here - SIDES, next, here);
      }
    }
  });
  return {
    vertices: new Float32Array(vertices),
    normals: new Float32Array(normals),
    faces: new Uint32Array(faces),
  };
}

// With no normals, each face is shaded flat.
function faceted(vertices, faces) {
  return { vertices: new Float32Array(vertices.flat()), faces: new Uint32Array(faces.flat()) };
}

function arc(from, to, steps, centre = 0, radius = 1) {
  return Array.from({ length: steps + 1 }, (_, step) => {
    const angle = from + ((to - from) * step) / steps;
    const [cosine, sine] = [Math.cos(angle), Math.sin(angle)];
    return [centre + radius * cosine, radius * sine, cosine, sine];
  });
}

const CORNERS = [-1, 1].flatMap((x) => [-1, 1].flatMap((y) => [-1, 1].map((z) => [x, y, z])));
const BOX_SIDES = ["0132", "4675", "0451", "2376", "0264", "1573"].map((side) =>
  [...side].map(Number),
);

export const BOX = faceted(
  CORNERS,
  BOX_SIDES.map(([a, b, c, d]) => [a, b, c, a, c, d]),
);
export const SQUARE = faceted(
  [
    [-1, -1, 0],
    [1, -1, 0],
    [1, 1, 0],
    [-1, 1, 0],
  ],
  [0, 1, 2, 0, 2, 3],
);
export const SPHERE = revolve(arc(-Math.PI / 2, Math.PI / 2, 14));
export const RING = revolve(arc(-Math.PI, Math.PI, 8, 1, 0.07));
export const CONE = revolve([
  [0, -1, 0, -1],
  [1, -1, 0, -1],
  [1, -1, 2, 1],
  [0, 1, 2, 1],
]);
export const CYLINDER = revolve([
  [0, -1, 0, -1],
  [1, -1, 0, -1],
  [1, -1, 1, 0],
  [1, 1, 1, 0],
  [1, 1, 0, 1],
  [0, 1, 0, 1],
]);

// A box's twelve edges, as pairs of corners.
export const BOX_EDGES = CORNERS.flatMap((corner) =>
  [0, 1, 2].filter((axis) => corner[axis] < 0).map((axis) => [corner, corner.with(axis, 1)]),
);
