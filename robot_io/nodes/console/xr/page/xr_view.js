// What the operator sees in the headset: the cameras and the status above, and the robot below.

import { drawStation } from "./drawing.js";
import { IDENTITY, X, Y, aboutAxis, compose, invert, matrixOf, rotate, scale } from "./geometry.js";
import { BACKGROUND, Renderer } from "./renderer.js";
import { Panels } from "./xr_panels.js";

// Positions are in metres from the operator's head: x to the right, y up, and z backward.
const STATUS = { name: "/status", position: [0, 0.17, -1.2], width: 0.8 };
const CAMERAS = { height: 0.5, distance: 1.2, width: 0.56, angle: 0.48 };
const MODEL = { position: [0.25, -0.4, -0.7], radius: 0.22 }; // aside, or an arm would hide its tool
const BESIDE_A_REAL_ROBOT = { position: [-0.45, -0.45, -0.55], radius: 0.12 };
const FROM_ROBOT_AXES = { ...IDENTITY, orientation: [-0.5, 0.5, 0.5, 0.5] };
const NOTICEABLE_TURN = 0.35; // rad
const STALE = 0.3; // the brightness of an image that is not live

const poseOf = ({ position: p, orientation: q }) => ({
  position: [p.x, p.y, p.z],
  orientation: [q.x, q.y, q.z, q.w],
});

export class View {
  #gl;
  #renderer;
  #panels;
  #cameras;
  #model;
  #isPassThrough;
  #anchor = null;
  #heading = 0;
  #mayTurn = false;
  #state = null;
  #items = null;
  #facing = IDENTITY;

  constructor(gl, hello, isPassThrough) {
    this.#gl = gl;
    this.#renderer = new Renderer(gl);
    this.#panels = new Panels(gl);
    this.#cameras = hello.devices.filter(({ kind }) => kind === "camera").map(({ name }) => name);
    this.#isPassThrough = isPassThrough;
    this.#model = isPassThrough && !hello.simulated ? BESIDE_A_REAL_ROBOT : MODEL;
  }

  recentre() {
    this.#anchor = null;
  }

  // `state` is null while the connection is lost.
  update(state, lines) {
    const isEngaged = (shown) => Boolean(shown?.xr.some(({ clutch }) => clutch === "engaged"));
    this.#mayTurn ||= isEngaged(state) && !isEngaged(this.#state);
    this.#state = state;
    this.#items = null;
    if (state) this.#facing = { ...IDENTITY, orientation: state.xr[0].facing };
    this.#panels.write(STATUS.name, lines);
  }

  showImage(name, image) {
    this.#panels.show(name, image);
  }

  draw(layer, viewer, scene) {
    const gl = this.#gl;
    this.#follow(poseOf(viewer.transform));
    gl.bindFramebuffer(gl.FRAMEBUFFER, layer.framebuffer);
    gl.clearColor(...(this.#isPassThrough ? [0, 0, 0, 0] : [...BACKGROUND, 1]));
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    for (const eye of viewer.views) {
      const { x, y, width, height } = layer.getViewport(eye);
      if (!width) continue;
      gl.viewport(x, y, width, height);
      const anchor = compose(invert(poseOf(eye.transform)), this.#anchor);
      this.#drawPanels(anchor, eye.projectionMatrix);
      if (scene && this.#state) this.#drawRobot(scene, anchor, eye.projectionMatrix);
    }
  }

  // Forward is where the operator faces at a press of the clutch, so the view then turns with them.
  #follow(head) {
    const [x, , z] = rotate(head.orientation, X);
    const heading = Math.atan2(-z, x);
    const hasTurned = Math.cos(heading - this.#heading) < Math.cos(NOTICEABLE_TURN);
    if (!this.#anchor || (this.#mayTurn && hasTurned)) {
      this.#anchor = { position: head.position, orientation: aboutAxis(Y, heading) };
      this.#heading = heading;
    }
    this.#mayTurn = false;
  }

  #drawPanels(anchor, projection) {
    this.#cameras.forEach((name, index) => {
      const turn = aboutAxis(Y, ((this.#cameras.length - 1) / 2 - index) * CAMERAS.angle);
      const pose = {
        position: rotate(turn, [0, CAMERAS.height, -CAMERAS.distance]),
        orientation: turn,
      };
      const isLive = this.#state && !this.#state.devices[name].problem;
      this.#panels.draw(name, compose(anchor, pose), CAMERAS.width, projection, isLive ? 1 : STALE);
    });
    this.#panels.draw(
      STATUS.name,
      compose(anchor, { ...IDENTITY, position: STATUS.position }),
      STATUS.width,
      projection,
    );
  }

  #drawRobot(scene, anchor, projection) {
    this.#items ??= drawStation(scene, this.#state).items.filter(
      ({ layer }) => !(this.#isPassThrough && layer === "ground"),
    );
    const size = this.#model.radius / scene.radius;
    const view = [
      anchor,
      { ...IDENTITY, position: this.#model.position },
      FROM_ROBOT_AXES,
      invert(this.#facing),
      { ...IDENTITY, position: scale(scene.centre, -size) },
    ].reduce((outer, inner) => compose(outer, inner));
    this.#renderer.draw(this.#items, matrixOf(view, [size, size, size]), projection);
  }
}
