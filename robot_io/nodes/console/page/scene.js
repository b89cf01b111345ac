// A robot's model as the console sends it, and its kinematics.

import {
  IDENTITY,
  aboutAxis,
  add,
  compose,
  invert,
  length,
  place,
  rotate,
  scale,
  subtract,
} from "./geometry.js";

const poseOf = (values) => ({ position: values.slice(0, 3), orientation: values.slice(3) });

export class Scene {
  // Its fields are those that scene.py describes.
  constructor(buffer) {
    const textLength = new DataView(buffer).getUint32(0, true);
    const start = 4 + textLength;
    Object.assign(
      this,
      JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, textLength))),
    );
    this.meshes = this.meshes.map(({ vertices, faces }) => ({
      vertices: new Float32Array(buffer, start + vertices[0], vertices[1]),
      faces: new Uint32Array(buffer, start + faces[0], faces[1]),
    }));
    this.jointsOfBody = this.bodies.map((_, body) =>
      this.joints.filter((joint) => joint.body === body),
    );
    this.#measure();
  }

  // Each body's pose in the world. `joints` has positions by name, and those left out are at home.
  // `free` has the poses of free bodies by name, as seven numbers.
  poses(joints = {}, free = {}) {
    const values = { ...joints };
    for (const { follower, leader, polynomial } of this.mimics) {
      if (leader in values) {
        values[follower] ??= polynomial.reduce(
          (sum, term, power) => sum + term * values[leader] ** power,
          0,
        );
      }
    }
    const poses = [IDENTITY];
    for (let index = 1; index < this.bodies.length; index++) {
      const body = this.bodies[index];
      let pose =
        body.free && free[body.name] ? poseOf(free[body.name]) : compose(poses[body.parent], body);
      for (const joint of this.jointsOfBody[index]) {
        pose = compose(pose, motionOf(joint, (values[joint.name] ?? joint.home) - joint.zero));
      }
      poses.push(pose);
    }
    return poses;
  }

  // The same, with a floating base where its own sensor says, unless `free` has it.
  // `readings` has each device's fields, as in the console's state.
  sensedPoses(joints, free, readings) {
    const poses = this.poses(joints, free);
    const bases = {};
    for (const kind of ["imu", "pose"]) {
      for (const { name, site } of this.devices.filter((device) => device.kind === kind)) {
        const root = this.bodies[site.body].root;
        const { pose, orientation } = readings[name] ?? {};
        if (!this.bodies[root].free || !(pose ?? orientation)) continue;
        const modelled = this.sitePose(site, poses);
        const measured = pose ? poseOf(pose) : { position: modelled.position, orientation };
        const base = compose(measured, compose(invert(modelled), poses[root]));
        bases[this.bodies[root].name] = [...base.position, ...base.orientation];
      }
    }
    return Object.keys(bases).length ? this.poses(joints, { ...bases, ...free }) : poses;
  }

  sitePose(site, poses) {
    return compose(poses[site.body], site);
  }

  // Whether a body is this one, or is carried by it.
  carries(ancestor, body) {
    while (body && body !== ancestor) body = this.bodies[body].parent;
    return body === ancestor;
  }

  // Finds the `centre` and `radius` of a ball round the robot at home.
  #measure() {
    const poses = this.poses();
    const points = [
      ...poses.filter((_, body) => this.bodies[body].robot).map((pose) => pose.position),
      ...this.devices
        .filter((device) => device.site && device.kind !== "camera")
        .map(({ site }) => place(poses[site.body], site.position)),
    ];
    if (!points.length) points.push([0, 0, 0]);
    const extreme = (pick) => [0, 1, 2].map((axis) => pick(...points.map((point) => point[axis])));
    const lowest = extreme(Math.min);
    const highest = extreme(Math.max);
    this.centre = scale(add(lowest, highest), 0.5);
    this.radius = Math.max(length(subtract(highest, lowest)) / 2, 0.1);
  }
}

function motionOf({ slides, axis, anchor }, amount) {
  if (slides) return { ...IDENTITY, position: scale(axis, amount) };
  const orientation = aboutAxis(axis, amount);
  return { position: subtract(anchor, rotate(orientation, anchor)), orientation };
}
