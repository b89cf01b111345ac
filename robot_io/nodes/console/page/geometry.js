// Vectors are [x, y, z], quaternions [x, y, z, w], and poses {position, orientation}.
// Matrices have 16 numbers, column by column, as WebGL and WebXR do.

export const X = [1, 0, 0];
export const Y = [0, 1, 0];
export const Z = [0, 0, 1];
export const IDENTITY = { position: [0, 0, 0], orientation: [0, 0, 0, 1] };

export const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const scale = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const length = (a) => Math.hypot(...a);
export const unit = (a) => scale(a, 1 / (length(a) || 1));
export const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);

export function cross(a, b) {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

export function aboutAxis(axis, angle) {
  return [...scale(axis, Math.sin(angle / 2)), Math.cos(angle / 2)];
}

export function product(p, q) {
  const vector = add(add(scale(q, p[3]), scale(p, q[3])), cross(p, q));
  return [...vector, p[3] * q[3] - dot(p, q)];
}

export function rotate(q, vector) {
  const twice = scale(cross(q, vector), 2);
  return add(add(vector, scale(twice, q[3])), cross(q, twice));
}

// The shortest turn that takes the z axis to this direction.
export function fromZ(direction) {
  const [x, y, z] = unit(direction);
  const size = Math.hypot(y, x, 1 + z);
  return size < 1e-6 ? [1, 0, 0, 0] : [-y / size, x / size, 0, (1 + z) / size];
}

export function place(pose, point) {
  return add(pose.position, rotate(pose.orientation, point));
}

export function compose(outer, inner) {
  return {
    position: place(outer, inner.position),
    orientation: product(outer.orientation, inner.orientation),
  };
}

export function invert({ position, orientation }) {
  const back = [...scale(orientation, -1), orientation[3]];
  return { position: rotate(back, scale(position, -1)), orientation: back };
}

export function matrixOf({ position, orientation }, sizes = [1, 1, 1]) {
  const columns = [X, Y, Z].map((axis, index) => scale(rotate(orientation, axis), sizes[index]));
  return [...columns[0], 0, ...columns[1], 0, ...columns[2], 0, ...position, 1];
}

export function perspective(fovy, aspect, near, far) {
  const focal = 1 / Math.tan(fovy / 2);
  const depth = near - far;
  return [
    [focal / aspect, 0, 0, 0],
    [0, focal, 0, 0],
    [0, 0, (near + far) / depth, -1],
    [0, 0, (2 * near * far) / depth, 0],
  ].flat();
}
