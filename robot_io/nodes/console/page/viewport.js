// A canvas that shows a scene, and is turned, moved and zoomed by mouse or touch.
// It draws only when something has changed.

import { make } from "./dom.js";
import { clamp } from "./geometry.js";
import { Orbit } from "./orbit.js";
import { BACKGROUND, Renderer } from "./renderer.js";
import { simplify } from "./simplify.js";

// With no GPU, frames are at least this many ms apart, and take a third of the time at most.
const SOFTWARE_PERIOD = 100;
const SOFTWARE_SHARE = 1 / 3;
const SOFTWARE_FACES = 10000;
const VIEWS = { corner: "3D", top: "Top", side: "Side" };

function drawsInSoftware(gl) {
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  return /swiftshader|llvmpipe|software/i.test(
    info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : "",
  );
}

export class Viewport {
  orbit = new Orbit();
  scene = null;
  // It may take a press for itself: {grab, move, drop}, each given a pointer's id and its pixel.
  tool = null;
  #pointers = new Map();
  #drawnAt = -Infinity;
  #isDue = false;
  #period = 0;
  #isInSoftware = false;

  // `itemsOf` gives the renderer's items for a scene, whenever a frame is drawn.
  constructor(element, itemsOf) {
    this.itemsOf = itemsOf;
    this.canvas = make("canvas", "viewport");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", "The robot in 3D");
    this.notice = make("p", "notice");
    element.prepend(this.canvas, this.notice, this.#viewButtons());
    this.#followPointers();
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    this.canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    this.canvas.addEventListener("webglcontextrestored", () => {
      this.renderer = new Renderer(this.gl);
      this.redraw();
    });
  }

  show(scene) {
    this.gl ??= this.canvas.getContext("webgl2", { alpha: false });
    if (!this.gl) {
      this.fail("This browser has no WebGL2, so there is no 3D view.");
      return;
    }
    this.renderer ??= new Renderer(this.gl);
    this.#isInSoftware = drawsInSoftware(this.gl);
    if (this.#isInSoftware) simplify(scene, SOFTWARE_FACES);
    if (scene.radius !== this.scene?.radius) this.orbit.frame(scene);
    this.scene = scene;
    this.notice.textContent = "";
    this.redraw();
  }

  fail(reason) {
    this.scene = null;
    this.notice.textContent = reason;
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    const wait = this.#drawnAt + this.#period - performance.now();
    const draw = () => requestAnimationFrame(() => this.#draw());
    if (wait > 0) setTimeout(draw, wait);
    else draw();
  }

  #draw() {
    const { canvas, gl, orbit } = this;
    this.#isDue = false;
    if (!this.scene || !canvas.clientWidth) return;
    this.#drawnAt = performance.now();
    orbit.width = canvas.clientWidth;
    orbit.height = canvas.clientHeight;
    const ratio = Math.min(devicePixelRatio, 2);
    const width = Math.round(orbit.width * ratio);
    const height = Math.round(orbit.height * ratio);
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clearColor(...BACKGROUND, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.renderer.draw(this.itemsOf(this.scene), orbit.view, orbit.projection);
    canvas.dataset.frames = Number(canvas.dataset.frames ?? 0) + 1;
    if (this.#isInSoftware) this.#pace();
  }

  // The next animation frame comes once this one has been drawn.
  #pace() {
    const began = this.#drawnAt;
    requestAnimationFrame(() => {
      this.#period = clamp(
        (performance.now() - began) / SOFTWARE_SHARE,
        SOFTWARE_PERIOD,
        10 * SOFTWARE_PERIOD,
      );
    });
  }

  #viewButtons() {
    const buttons = Object.entries(VIEWS).map(([view, label]) => {
      const button = make("button", "", label);
      button.onclick = () => {
        if (this.scene) this.orbit.frame(this.scene, view);
        this.redraw();
      };
      return button;
    });
    return make("div", "choice views", ...buttons);
  }

  #followPointers() {
    const { canvas } = this;
    const pixelOf = (event) => [event.offsetX, event.offsetY];
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => {
      if (!this.scene) return;
      canvas.setPointerCapture(event.pointerId);
      const isGrabbed = event.button === 0 && this.tool?.grab(event.pointerId, pixelOf(event));
      if (!isGrabbed) this.#pointers.set(event.pointerId, pixelOf(event));
    };
    canvas.onpointermove = (event) => {
      if (this.#pointers.has(event.pointerId)) this.#moveCamera(event, pixelOf(event));
      else if (this.scene) this.tool?.move(event.pointerId, pixelOf(event));
    };
    canvas.onlostpointercapture = ({ pointerId }) => {
      this.#pointers.delete(pointerId);
      this.tool?.drop(pointerId);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      if (!this.scene || this.tool?.isHeld) return;
      this.orbit.zoom(
        Math.exp((-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100)) / 600),
      );
      this.redraw();
    };
  }

  #moveCamera(event, pixel) {
    const before = this.#pointers.get(event.pointerId);
    this.#pointers.set(event.pointerId, pixel);
    if (this.tool?.isHeld) return; // turning the view would move the dragged target
    const dx = pixel[0] - before[0];
    const dy = pixel[1] - before[1];
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      const spread = ([x, y]) => Math.max(Math.hypot(x - other[0], y - other[1]), 1);
      this.orbit.zoom(spread(pixel) / spread(before));
      this.orbit.pan(dx / 2, dy / 2);
    } else if (event.shiftKey || event.buttons > 1) {
      this.orbit.pan(dx, dy);
    } else {
      this.orbit.turn(dx, dy);
    }
    this.redraw();
  }
}
