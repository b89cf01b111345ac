// The page of `robot-io bringup`: what is being asked, and the robot doing it.

import { byId, request, write } from "./dom.js";
import { COLOURS, arrow, groundOf, rod, shapeItems } from "./drawing.js";
import {
  aboutAxis,
  add,
  cross,
  dot,
  length,
  place,
  rotate,
  scale,
  subtract,
  unit,
} from "./geometry.js";
import { Link } from "./link.js";
import { Scene } from "./scene.js";
import { Viewport } from "./viewport.js";

const MOVED = [0.98, 0.5, 0.15, 1];
const STILL = [0.6, 0.65, 0.73, 1];
const ARROW = { colour: [1, 1, 1, 1], layer: "overlay", unlit: true };
const CYCLE = 2400; // ms: the move takes the first half, and is then held
const SWEEP = 1.1; // rad of the arrow's arc
const ARC_PARTS = 12;

let drawing = null;
let model = 0;
let shownAt = 0;

// An arc round the joint's axis, or a line along it, that points the way in which it is to move.
function directionItems(scene, poses, joint, way) {
  const axis = scale(rotate(poses[joint.body].orientation, joint.axis), way);
  const anchor = place(poses[joint.body], joint.anchor);
  const size = scene.radius / 2;
  const line = scene.radius / 90;
  if (joint.slides) return arrow(anchor, add(anchor, scale(axis, size)), line, ARROW);
  const outward = poses
    .filter((_, body) => scene.carries(joint.body, body))
    .map(({ position }) => subtract(position, anchor))
    .map((offset) => subtract(offset, scale(axis, dot(offset, axis))))
    .reduce((far, offset) => (length(offset) > length(far) ? offset : far), [0, 0, 0]);
  const across = cross(axis, Math.abs(axis[2]) < 0.9 ? [0, 0, 1] : [0, 1, 0]);
  const spoke = scale(unit(length(outward) > size / 10 ? outward : across), size);
  const point = (part) => add(anchor, rotate(aboutAxis(axis, (SWEEP * part) / ARC_PARTS), spoke));
  const arc = Array.from({ length: ARC_PARTS }, (_, part) =>
    rod(point(part - 1), point(part), line, ARROW),
  );
  return [...arc, ...arrow(point(ARC_PARTS - 1), point(ARC_PARTS + 2), line, ARROW)];
}

function itemsOf(scene) {
  if (!drawing) return [];
  const { pose, before, link } = drawing;
  const joint = scene.joints.find(({ name }) => name === drawing.joint);
  const joints = { ...pose };
  const items = [];
  if (joint) {
    const [from, to] = [before[joint.name], pose[joint.name]];
    const isAnimated = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const phase = isAnimated
      ? Math.min((2 * ((performance.now() - shownAt) % CYCLE)) / CYCLE, 1)
      : 1;
    joints[joint.name] = from + ((to - from) * (1 - Math.cos(Math.PI * phase))) / 2;
    const start = scene.poses(before);
    items.push(...directionItems(scene, start, joint, Math.sign(to - from)));
    for (const shape of scene.shapes.filter(({ body }) => scene.carries(link, body))) {
      items.push(...shapeItems(scene, shape, start, { colour: COLOURS.ghost, layer: "ghost" }));
    }
    if (isAnimated) viewport.redraw();
  }
  const poses = scene.poses(joints);
  for (const shape of scene.shapes.filter(({ body }) => scene.bodies[body].robot)) {
    const colour = scene.carries(link, shape.body) ? MOVED : STILL;
    items.push(...shapeItems(scene, shape, poses, { colour, shadow: true }));
  }
  return [groundOf(scene, poses), ...items];
}

async function update(state) {
  write(byId("request"), state.text);
  if (JSON.stringify(state.drawing) === JSON.stringify(drawing)) return;
  drawing = state.drawing;
  shownAt = performance.now();
  viewport.redraw();
  if (!drawing || drawing.model === model) return;
  model = drawing.model;
  try {
    viewport.show(new Scene(await (await request("scene")).arrayBuffer()));
  } catch (error) {
    viewport.fail(`The 3D view could not be loaded. ${error.message}`);
  }
}

const viewport = new Viewport(byId("scene"), itemsOf);
new Link({
  hello() {},
  state: update,
  lost: () =>
    update({
      text: "Nothing is being asked. The bring-up has ended, or is out of reach.",
      drawing: null,
    }),
  unconfirmed() {},
});
