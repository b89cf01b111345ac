"""What the station's model says of its limbs: good poses, free directions and loads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from msgspec.structs import replace

from robot_io.geometry.vector import Vector
from robot_io.hal import Device, ModelJoint
from robot_io.sim.edits import edited
from robot_io.sim.stand import floating_bases, hang
from robot_io.station.spec.station import Station

Pose = Mapping[str, float]
"""Joints that it leaves out are at home."""
DEGREE = math.pi / 180
_STROKE = 70 * DEGREE
_CLEARANCE = 0.01  # metres
_SQUARE = 3 - 2 * (1 - math.cos(2 * DEGREE))


@dataclass(frozen=True)
class Joint:
    """A device's joint. Thresholds are angles, which `scale` turns into this joint's own units."""

    name: str
    index: int
    model: ModelJoint

    @property
    def grips(self) -> bool:
        return self.model.grips and bool(self.model.closed_at) and math.isfinite(self._span)

    @property
    def scale(self) -> float:
        if self.model.grips and math.isfinite(self._span):
            return self._span / _STROKE
        return 0.1 if self.model.slides else 1.0

    @property
    def opens(self) -> int:
        """The direction in which a gripper opens."""
        closed, opened = self.model.stroke
        return 1 if opened > closed else -1

    def angle(self, distance: float) -> float:
        """For comparing with a threshold. A hinge's goes the shorter way round."""
        if self.model.slides or self.model.grips:
            return distance / self.scale
        return math.remainder(distance, math.tau)

    def show(self, distance: float, digits: int = 0) -> str:
        if self.model.slides:
            return f"{round(1000 * distance, digits) + 0.0:.{digits}f} mm"
        return f"{round(distance / DEGREE, digits) + 0.0:.{digits}f}°"

    @property
    def _span(self) -> float:
        return self.model.upper - self.model.lower


@dataclass(frozen=True)
class Limb:
    """A chain of one device's joints with no branch, from the base outward."""

    device: Device
    joints: tuple[Joint, ...]
    label: str
    """Tells it from the device's other limbs, if it has any."""


def joints_of(device: Device) -> list[Joint]:
    rows = enumerate(zip(device.joints, device.model_joints, strict=True))
    return [Joint(name, index, model) for index, (name, model) in rows]


def on_a_gantry(station: Station) -> Station:
    """For a rehearsal: a robot with no fixed base is put on a stand, and its weight carried."""
    model = station.model()
    bases = model.jnt_bodyid[floating_bases(model, station.actuated)]
    if not len(bases):
        return station
    model.body_gravcomp[np.isin(model.body_rootid, bases)] = 1
    hang(model, station.actuated)
    return replace(station, compiled_model=edited(model, {}, {}))


class RobotModel:
    """The station's model, to be put into one pose after another."""

    def __init__(self, station: Station) -> None:
        self.station = station
        self.model = on_a_gantry(station).model()
        self.model.geom_margin[:] = _CLEARANCE / 2
        self.data = mujoco.MjData(self.model)
        self.hangs = bool(floating_bases(self.model, station.actuated))

    def place(self, pose: Pose) -> mujoco.MjData:
        model = self.model
        data = self.data
        mujoco.mj_resetDataKeyframe(model, data, 0)
        for name, position in pose.items():
            data.qpos[model.joint(name).qposadr[0]] = position
        for index in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT):
            if model.eq_obj2id[index] >= 0:
                mimic, leader = model.jnt_qposadr[[model.eq_obj1id[index], model.eq_obj2id[index]]]
                data.qpos[mimic] = np.polyval(model.eq_data[index, 4::-1], data.qpos[leader])
        mujoco.mj_forward(model, data)
        return data

    def body_of(self, joint: Joint) -> int:
        return int(self.model.joint(joint.name).bodyid[0])

    def carried_by(self, body: int) -> list[int]:
        """That body and all beyond it."""
        bodies = [body]
        for other in range(body + 1, self.model.nbody):
            if self.model.body_parentid[other] in bodies:
                bodies.append(other)
        return bodies

    def limbs(self, device: Device) -> list[Limb]:
        joints = sorted(joints_of(device), key=lambda joint: self.model.joint(joint.name).id)
        parents: dict[Joint, Joint | None] = {}
        for number, joint in enumerate(joints):
            body = self.body_of(joint)
            above = [j for j in joints[:number] if body in self.carried_by(self.body_of(j))]
            parents[joint] = above[-1] if above else None
        chains: list[list[Joint]] = []
        for joint, parent in parents.items():
            if parent and list(parents.values()).count(parent) == 1:
                next(chain for chain in chains if chain[-1] == parent).append(joint)
            else:
                chains.append([joint])
        labels = [" to ".join(dict.fromkeys((c[0].name, c[-1].name))) for c in chains]
        if len(chains) == 1:
            labels = [""]
        return [Limb(device, tuple(c), label) for c, label in zip(chains, labels, strict=True)]

    def easy_pose(self, limb: Limb) -> dict[str, float]:
        """A pose that an eye can judge: near the model's zero, with its links level or upright."""
        first = limb.joints[0]
        for turn in (0.0, math.pi / 2, -math.pi / 2):
            if turn and (first.model.slides or not first.model.lower < turn < first.model.upper):
                continue
            pose = self._squared(limb, turn)
            if self._crowding(limb, pose, with_itself=False) <= self._crowding(limb, {}, False):
                return pose
        home = self.place({})
        return {
            j.name: j.model.stroke[0] if j.grips else float(home.joint(j.name).qpos[0])
            for j in limb.joints
        }

    def freer_way(
        self, limb: Limb, joint: Joint, pose: Pose, distance: float, ends: Sequence[float]
    ) -> int:
        """The direction with room between `ends`, then away from contact, and then upward."""

        def drawback(way: int) -> tuple[float, ...]:
            goal = pose[joint.name] + way * distance
            overshoot = max(goal - ends[1] if way > 0 else ends[0] - goal, 0.0)
            if joint.grips:
                return overshoot, -way * joint.opens
            crowding = self._crowding(limb, {**pose, joint.name: goal}, with_itself=True)
            height = self.data.subtree_com[self.body_of(joint), 2]
            return overshoot, round(crowding, 3), -round(height, 4)

        return min((1, -1), key=drawback)

    def load_on(self, joint: Joint, pose: Pose) -> float:
        """The size of gravity's effort and of the joint's dry friction together."""
        dof = self.model.joint(joint.name).dofadr[0]
        return float(abs(self.place(pose).qfrc_bias[dof]) + self.model.dof_frictionloss[dof])

    def forward_of(self, body: int) -> Vector:
        """The world axis along which this body's arm reaches at home. With no arm, it is x."""
        data = self.place({})
        for arm in (device for device in self.station.actuated if device.kind == "arm"):
            first, *others = (self.body_of(joint) for joint in self.limbs(arm)[0].joints)
            if others and body in self.carried_by(first):
                reach = data.subtree_com[others[-1]] - data.xpos[first]
                axis = int(np.abs(reach[:2]).argmax())
                return np.eye(3)[axis] * (1 if reach[axis] >= 0 else -1)
        return np.eye(3)[0]

    def _squared(self, limb: Limb, turn: float) -> dict[str, float]:
        pose: dict[str, float] = {}
        for joint in limb.joints:
            lower = joint.model.lower
            upper = joint.model.upper
            middle = turn if joint is limb.joints[0] else 0.0
            pose[joint.name] = min(max(middle, lower), upper)
            if joint.grips:
                pose[joint.name] = joint.model.stroke[0]
            elif not joint.model.slides and middle not in (lower, upper):  # a stop is surer still
                angles = sorted(np.arange(-180, 181) * DEGREE, key=abs)
                within = [middle + a for a in angles if lower <= middle + a <= upper][:91]
                squareness = self._squareness(limb, joint, pose, within)
                if within and squareness.max() > _SQUARE:
                    pose[joint.name] = float(within[squareness.argmax()])
        return pose

    def _squareness(self, limb: Limb, joint: Joint, pose: Pose, angles: list[float]) -> Vector:
        """A score for each angle: 3 if the link's axes lie along those of the limb's base."""
        base = self.model.body_parentid[self.body_of(limb.joints[0])]
        data = self.place(pose)
        values = []
        for angle in angles:
            data.joint(joint.name).qpos = angle
            mujoco.mj_kinematics(self.model, data)
            axes = data.xmat[base].reshape(3, 3).T @ data.xmat[self.body_of(joint)].reshape(3, 3)
            values.append(round(np.abs(axes).max(axis=0).sum(), 6))
        return np.array(values)

    def _crowding(self, limb: Limb, pose: Pose, with_itself: bool) -> float:
        """Metres of contact, or of near contact, summed. Loose objects don't count."""
        model = self.model
        own = self.carried_by(self.body_of(limb.joints[0]))
        root = model.body_rootid[own[0]]
        loose = set(model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]) - {root}
        total = 0.0
        for contact in self.place(pose).contact:
            bodies = model.geom_bodyid[contact.geom]
            roots = set(model.body_rootid[bodies])
            if set(bodies) & set(own) and not roots & loose and (with_itself or len(roots) > 1):
                total += max(_CLEARANCE - contact.dist, 0.0)
        return total
