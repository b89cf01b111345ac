// The handles on each arm's tool. Dragging one is a jog: it lasts only while it is held.

import { COLOURS, arrow, ball, faded, ring, rod } from "./drawing.js";
import { X, Y, Z, add, clamp, dot, length, scale, subtract, unit } from "./geometry.js";

const AXES = [
  { direction: X, colour: [1, 0.48, 0.52, 1] },
  { direction: Y, colour: [0.31, 0.84, 0.61, 1] },
  { direction: Z, colour: [0.42, 0.65, 1, 1] },
];
const GRIPS = { from: 26, to: 76, reach: 22 }; // pixels from the tool, and around a handle
const SHORTEST_ARROW = 0.3; // of its length; one that points at the eye can't be dragged with care
const FLATTEST_VIEW = 0.2; // rad; below this, a level drag would shoot into the distance

export class Handles {
  tools = {};
  isEnabled = false;
  #drag = null;
  #hovered = null;

  constructor(viewport, jog) {
    this.viewport = viewport;
    this.jog = jog;
  }

  // A stop or a lost connection ends the jog, and with it the drag.
  get isHeld() {
    return Boolean(this.#drag && this.jog.isHeld(this.#drag.pointer));
  }

  grab(pointer, pixel) {
    const handle = this.#handleAt(pixel);
    if (!handle || this.isHeld) return false;
    const start = this.tools[handle.arm];
    this.#drag = { ...handle, pointer, pixel, start, target: start };
    this.jog.drag(pointer, handle.arm, start);
    this.viewport.redraw();
    return true;
  }

  move(pointer, pixel) {
    const drag = this.#drag;
    if (this.isHeld && drag.pointer === pointer) {
      const step = drag.axis ? this.#alongAxis(drag, pixel) : this.#inPlane(drag, pixel);
      const farthest = 4 * this.viewport.scene.radius;
      drag.target = add(drag.start, scale(unit(step), clamp(length(step), 0, farthest)));
      this.jog.moveTarget(pointer, drag.target);
      this.viewport.redraw();
      return;
    }
    const hovered = this.#handleAt(pixel);
    if (hovered?.axis !== this.#hovered?.axis || hovered?.arm !== this.#hovered?.arm)
      this.viewport.redraw();
    this.#hovered = hovered;
    this.viewport.canvas.classList.toggle("over-handle", Boolean(hovered));
  }

  drop(pointer) {
    if (this.#drag?.pointer !== pointer) return;
    this.jog.release(pointer);
    this.#drag = null;
    this.viewport.redraw();
  }

  items() {
    const active = this.isHeld ? this.#drag : this.#hovered;
    const items = this.#handles().flatMap(({ arm, axis, from, to, pixelSize }) => {
      const boldness = active?.arm === arm && active.axis === axis ? 1.45 : 1;
      const style = { colour: axis?.colour ?? [1, 1, 1, 0.9], layer: "overlay", unlit: true };
      if (axis) return arrow(from, to, 2 * boldness * pixelSize, style);
      return [
        ring(from, 15 * boldness * pixelSize, style),
        ball(from, 3 * boldness * pixelSize, style),
      ];
    });
    if (this.isHeld) {
      const { arm, target } = this.#drag;
      const size = this.viewport.orbit.pixelSize(target);
      const style = { colour: faded(COLOURS.target, 0.85), layer: "overlay", unlit: true };
      items.push(rod(this.tools[arm], target, size, style), ball(target, 7 * size, style));
    }
    return items;
  }

  #handles() {
    const { orbit } = this.viewport;
    const arms = this.isEnabled ? this.jog.arms.filter((arm) => this.tools[arm]) : [];
    return arms.flatMap((arm) => {
      const tool = this.tools[arm];
      const pixelSize = orbit.pixelSize(tool);
      const sight = unit(subtract(tool, orbit.pose.position));
      const arrows = AXES.filter(
        ({ direction }) => 1 - dot(direction, sight) ** 2 > SHORTEST_ARROW ** 2,
      ).map((axis) => {
        const [from, to] = [GRIPS.from, GRIPS.to].map((pixels) =>
          add(tool, scale(axis.direction, pixels * pixelSize)),
        );
        return { arm, axis, from, to, pixelSize };
      });
      return [{ arm, axis: null, from: tool, to: tool, pixelSize }, ...arrows];
    });
  }

  #handleAt([x, y]) {
    let nearest = null;
    let distance = GRIPS.reach;
    for (const handle of this.#handles()) {
      for (const share of [0.3, 0.65, 1]) {
        const point = add(handle.from, scale(subtract(handle.to, handle.from), share));
        const [across, down] = this.viewport.orbit.toScreen(point);
        if (Math.hypot(across - x, down - y) < distance) {
          distance = Math.hypot(across - x, down - y);
          nearest = handle;
        }
      }
    }
    return nearest;
  }

  #alongAxis({ axis, start, pixel, pixelSize }, [x, y]) {
    const { orbit } = this.viewport;
    const from = orbit.toScreen(start);
    const to = orbit.toScreen(add(start, scale(axis.direction, pixelSize)));
    const [across, down] = [to[0] - from[0], to[1] - from[1]];
    const pixels = ((x - pixel[0]) * across + (y - pixel[1]) * down) / (across ** 2 + down ** 2);
    return scale(axis.direction, pixels * pixelSize);
  }

  // The centre moves in a level plane; or, seen from the side, in an upright one.
  #inPlane({ start, pixel, target }, current) {
    const { orbit } = this.viewport;
    const eye = orbit.pose.position;
    const upright = [Math.cos(orbit.azimuth), Math.sin(orbit.azimuth), 0];
    const normal = orbit.elevation > FLATTEST_VIEW ? Z : upright;
    const [from, to] = [pixel, current].map((at) => {
      const ray = orbit.ray(at);
      const reach = dot(subtract(start, eye), normal) / dot(ray, normal);
      return reach > 0 && Number.isFinite(reach) ? scale(ray, reach) : null;
    });
    return from && to ? subtract(to, from) : subtract(target, start);
  }
}
