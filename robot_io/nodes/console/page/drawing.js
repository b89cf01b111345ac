// Turns a scene and a snapshot of its station into the renderer's items.
//
// A snapshot is shaped like the console's state: {devices, objects, held_back}. A device may have
// `position`, `asked`, `sent`, `planned`, `wrench`, `pose` and `orientation`.

import {
  IDENTITY,
  Z,
  add,
  compose,
  fromZ,
  length,
  matrixOf,
  place,
  rotate,
  scale,
  subtract,
  unit,
} from "./geometry.js";
import { BOX, BOX_EDGES, CONE, CYLINDER, RING, SPHERE, SQUARE } from "./primitives.js";

export const COLOURS = {
  ground: [0.17, 0.2, 0.255, 1],
  ghost: [0.45, 0.7, 1, 0.5],
  target: [0.5, 0.74, 1, 1],
  plan: [0.77, 0.6, 1, 1],
  camera: [0.75, 0.8, 0.88, 0.55],
  force: [0.3, 0.9, 0.9, 1],
  heldBack: [1, 0.3, 0.25, 1],
  keepOut: [1, 0.4, 0.44, 0.8],
  workspace: [0.6, 0.67, 0.78, 0.45],
};
// By how much a command must differ for a ghost. A soft servo at rest sags by less.
const NOTICEABLE = { turn: 0.08, slide: 0.004 };
const WEAKEST_FORCE = 2; // N
const FORCE_FOR_RADIUS = 25; // N that make an arrow as long as the robot's radius
const ENDLESS = 100; // m

export const faded = (colour, alpha) => [...colour.slice(0, 3), alpha];

export function ball(position, radius, style) {
  return {
    mesh: SPHERE,
    matrix: matrixOf({ ...IDENTITY, position }, [radius, radius, radius]),
    ...style,
  };
}

export function ring(position, radius, style) {
  return { ...ball(position, radius, style), mesh: RING };
}

export function rod(from, to, radius, style) {
  const way = subtract(to, from);
  const pose = { position: scale(add(from, to), 0.5), orientation: fromZ(way) };
  return {
    mesh: CYLINDER,
    matrix: matrixOf(pose, [radius, radius, length(way) / 2 || 1e-6]),
    ...style,
  };
}

export function arrow(from, to, radius, style) {
  const way = subtract(to, from);
  const neck = subtract(to, scale(unit(way), Math.min(9 * radius, length(way))));
  return [rod(from, neck, radius, style), { ...rod(neck, to, 3.4 * radius, style), mesh: CONE }];
}

function edges(pose, sizes, radius, style) {
  const corner = (signs) =>
    place(
      pose,
      signs.map((sign, axis) => sign * sizes[axis]),
    );
  return BOX_EDGES.map(([from, to]) => rod(corner(from), corner(to), radius, style));
}

export function shapeItems(scene, shape, poses, style) {
  const pose = compose(poses[shape.body], shape);
  const [radius, half] = shape.size;
  const item = (mesh, sizes) => ({ mesh, matrix: matrixOf(pose, sizes), ...style });
  switch (shape.type) {
    case "mesh":
      return [item(scene.meshes[shape.mesh])];
    case "box":
      return [item(BOX, shape.size)];
    case "ellipsoid":
      return [item(SPHERE, shape.size)];
    case "sphere":
      return [item(SPHERE, [radius, radius, radius])];
    case "cylinder":
      return [item(CYLINDER, [radius, radius, half])];
    case "capsule": {
      const caps = [-half, half].map((z) => ball(place(pose, [0, 0, z]), radius, style));
      return [item(CYLINDER, [radius, radius, half || 1e-6]), ...caps];
    }
    default:
      return []; // a wall without end, or a height field
  }
}

export function groundOf(scene, poses) {
  const shape = scene.shapes.find(({ role }) => role === "ground");
  const [x, y, z] = shape ? compose(poses[shape.body], shape).position : [0, 0, 0];
  const [width, depth, half] = shape?.type === "box" ? shape.size : [ENDLESS, ENDLESS, 0];
  const base = scene.bodies.findIndex((body) => body.robot && body.free);
  const centre = base < 0 ? scene.centre : poses[base].position;
  return {
    layer: "ground",
    mesh: SQUARE,
    matrix: matrixOf({ ...IDENTITY, position: [x, y, z + half] }, [width, depth, 1]),
    colour: COLOURS.ground,
    height: z + half,
    bounds: [x - width, y - depth, x + width, y + depth],
    focus: [centre[0], centre[1], 5 * scene.radius],
    cell: scene.radius < 0.3 ? 0.02 : 0.1,
  };
}

// Joint positions by name. `choose` picks them from a device's fields.
function jointsOf(scene, snapshot, choose) {
  const joints = {};
  for (const device of scene.devices.filter(({ kind }) => kind !== "leader")) {
    const values = choose(snapshot.devices[device.name] ?? {});
    values?.forEach((value, index) => (joints[device.joints[index]] = value));
  }
  return joints;
}

function bodyItems(scene, snapshot, poses) {
  const heldBack = new Set(snapshot.held_back?.map(({ link }) => link));
  return scene.shapes.flatMap((shape) => {
    const body = scene.bodies[shape.body];
    const root = scene.bodies[body.root];
    const isLost = root.free && !root.robot && !snapshot.objects?.[root.name]; // nothing tracks it
    if (shape.role || isLost || !shape.colour[3]) return [];
    const colour = heldBack.has(body.name) ? COLOURS.heldBack : shape.colour;
    const layer = colour[3] < 1 ? "veil" : "solid";
    return shapeItems(scene, shape, poses, { colour, layer, shadow: root.robot || root.free });
  });
}

function ghostItems(scene, measured, commanded, poses) {
  const apart = scene.joints.filter(
    ({ name, slides }) =>
      Math.abs(commanded[name] - measured[name]) > (slides ? NOTICEABLE.slide : NOTICEABLE.turn),
  );
  return scene.shapes
    .filter((shape) => !shape.role && apart.some((joint) => scene.carries(joint.body, shape.body)))
    .flatMap((shape) => shapeItems(scene, shape, poses, { colour: COLOURS.ghost, layer: "ghost" }));
}

function limitItems(scene, poses, line) {
  const items = [];
  for (const shape of scene.shapes.filter(({ role }) => role === "keep_out")) {
    items.push(
      ...shapeItems(scene, shape, poses, { colour: faded(COLOURS.keepOut, 0.13), layer: "veil" }),
    );
    if (shape.type === "box") {
      items.push(
        ...edges(shape, shape.size, line, { colour: COLOURS.keepOut, layer: "veil", unlit: true }),
      );
    }
  }
  for (const [lowest, highest] of scene.workspaces) {
    const pose = { ...IDENTITY, position: scale(add(lowest, highest), 0.5) };
    const style = { colour: COLOURS.workspace, layer: "veil", unlit: true };
    items.push(...edges(pose, scale(subtract(highest, lowest), 0.5), line, style));
  }
  return items;
}

// A camera's mount looks along x, with z up.
function frustumItems(pose, { fovy, aspect }, depth, line) {
  const up = depth * Math.tan(fovy / 2);
  const left = up * aspect;
  const corners = [
    [left, up],
    [-left, up],
    [-left, -up],
    [left, -up],
  ].map((yz) => place(pose, [depth, ...yz]));
  const style = { colour: COLOURS.camera, layer: "veil", unlit: true };
  return corners.flatMap((corner, index) => [
    rod(pose.position, corner, line, style),
    rod(corner, corners[(index + 1) % 4], line, style),
  ]);
}

function forceItems(pose, wrench, radius, line) {
  const force = rotate(pose.orientation, wrench.slice(0, 3));
  if (length(force) < WEAKEST_FORCE) return [];
  const reach = radius * Math.min(0.1 + length(force) / FORCE_FOR_RADIUS, 1.5);
  const tip = add(pose.position, scale(unit(force), reach));
  return arrow(pose.position, tip, 3 * line, { colour: COLOURS.force, layer: "overlay" });
}

// A chunk has joint positions, or else the tool's x, y and z.
function planItems(scene, device, { names, points }, joints, free, line) {
  const isOfJoints = names.every((name) => device.joints.includes(name));
  const path = points.map((point) => {
    if (!isOfJoints) return point;
    const planned = Object.fromEntries(names.map((name, index) => [name, point[index]]));
    return scene.sitePose(device.site, scene.poses({ ...joints, ...planned }, free)).position;
  });
  const style = { colour: COLOURS.plan, layer: "overlay", unlit: true };
  return [
    ...path.slice(1).map((point, index) => rod(path[index], point, 1.6 * line, style)),
    ...path.map((point) => ball(point, 3 * line, style)),
  ];
}

// A line from the tool down to the ground shows what it is above.
function plumbItems(tool, height, line) {
  const foot = [tool[0], tool[1], height];
  const style = { colour: faded(COLOURS.target, 0.75), layer: "veil", unlit: true };
  return [rod(foot, tool, line, style), ring(add(foot, scale(Z, line)), 22 * line, style)];
}

// Returns the `items`, and the measured position of each arm's tool as `tools`.
export function drawStation(scene, snapshot) {
  const free = snapshot.objects ?? {};
  const measured = jointsOf(scene, snapshot, (device) => device.position);
  const commanded = jointsOf(
    scene,
    snapshot,
    (device) => device.asked ?? device.sent ?? device.position,
  );
  const poses = scene.sensedPoses(measured, free, snapshot.devices);
  const commandedPoses = scene.sensedPoses(commanded, free, snapshot.devices);
  const ground = groundOf(scene, poses);
  const line = scene.radius / 320;
  const tools = {};
  const items = [
    ground,
    ...bodyItems(scene, snapshot, poses),
    ...ghostItems(scene, measured, commanded, commandedPoses),
    ...limitItems(scene, poses, line),
  ];
  for (const device of scene.devices.filter(({ site }) => site)) {
    const pose = scene.sitePose(device.site, poses);
    const { wrench, planned, asked } = snapshot.devices[device.name] ?? {};
    if (device.kind === "camera")
      items.push(...frustumItems(pose, device, scene.radius / 2.5, line));
    if (wrench) items.push(...forceItems(pose, wrench, scene.radius, line));
    if (device.kind !== "arm") continue;
    tools[device.name] = pose.position;
    items.push(...plumbItems(pose.position, ground.height, line));
    if (planned) items.push(...planItems(scene, device, planned, measured, free, line));
    if (asked) {
      const target = scene.sitePose(device.site, commandedPoses).position;
      items.push(ball(target, 6 * line, { colour: COLOURS.target, layer: "overlay", unlit: true }));
    }
  }
  return { items, tools };
}
