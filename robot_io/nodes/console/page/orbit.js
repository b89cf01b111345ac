// A camera that circles a point, with the world's z axis up.

import {
  X,
  Y,
  Z,
  aboutAxis,
  add,
  clamp,
  invert,
  matrixOf,
  perspective,
  place,
  product,
  rotate,
  scale,
  unit,
} from "./geometry.js";

const FOVY = 0.55; // rad
const TURN_PER_PIXEL = 0.007;
// The azimuth and elevation of the eye. From the top, forward is up on the screen, as on the jog pad.
const VIEWS = { corner: [-1.0, 0.42], top: [Math.PI, Math.PI / 2], side: [-Math.PI / 2, 0.06] };

export class Orbit {
  width = 1;
  height = 1;

  frame(scene, view = "corner") {
    [this.azimuth, this.elevation] = VIEWS[view];
    this.radius = scene.radius;
    this.focus = scene.centre;
    this.distance = (1.5 * scene.radius) / Math.tan(FOVY / 2);
  }

  turn(dx, dy) {
    this.azimuth -= dx * TURN_PER_PIXEL;
    this.elevation = clamp(this.elevation + dy * TURN_PER_PIXEL, -0.1, Math.PI / 2);
  }

  pan(dx, dy) {
    const step = add(scale(X, -dx), scale(Y, dy));
    this.focus = add(
      this.focus,
      rotate(this.pose.orientation, scale(step, this.pixelSize(this.focus))),
    );
  }

  zoom(factor) {
    this.distance = clamp(this.distance / factor, this.radius / 2, 30 * this.radius);
  }

  // The eye looks along its own -z.
  get pose() {
    const turn = aboutAxis(Z, this.azimuth + Math.PI / 2);
    const orientation = product(turn, aboutAxis(X, Math.PI / 2 - this.elevation));
    return { position: add(this.focus, rotate(orientation, [0, 0, this.distance])), orientation };
  }

  // In pixels. The narrower side has the field of view, so that the robot always fits.
  get focalLength() {
    return Math.min(this.width, this.height) / 2 / Math.tan(FOVY / 2);
  }

  get view() {
    return matrixOf(invert(this.pose));
  }

  get projection() {
    const fovy = 2 * Math.atan(this.height / 2 / this.focalLength);
    return perspective(
      fovy,
      this.width / this.height,
      this.distance / 20,
      this.distance + 40 * this.radius,
    );
  }

  // The metres that a pixel spans at this point.
  pixelSize(point) {
    return -place(invert(this.pose), point)[2] / this.focalLength;
  }

  toScreen(point) {
    const [x, y, z] = place(invert(this.pose), point);
    return [
      this.width / 2 - (x / z) * this.focalLength,
      this.height / 2 + (y / z) * this.focalLength,
    ];
  }

  // The direction from the eye through a pixel.
  ray([x, y]) {
    const inEye = [x - this.width / 2, this.height / 2 - y, -this.focalLength];
    return unit(rotate(this.pose.orientation, inEye));
  }
}
