"""Puts a model's poses and moves into plain words."""

import re

import mujoco
import numpy as np

from robot_io.bringup.guide.robot_model import Joint, Limb, Pose, RobotModel
from robot_io.geometry.vector import Vector
from robot_io.hal import Device

SIDES = (
    "Forward is the way that the robot faces when it works. Left and right are its own, as if you "
    "stood behind it."
)
UP = np.array([0.0, 0.0, 1.0])
# Along forward, left and up, and then against them.
_POINTS = ("forward", "to the left", "up", "backward", "to the right", "down")
_GOES = ("goes forward", "goes left", "rises", "goes backward", "goes right", "sinks")
_SEEN_FROM = ("the front", "the robot's left", "above", "behind", "the robot's right", "below")
_MIN_LEVER = 0.6
_FAR = 0.6  # of the greatest distance
_NEARLY_ALONG = 0.9
_SHORT_LINK = 0.15  # of the limb's length


def what_is(device: Device) -> str:
    role = {"leader": "the one that you steer with", "arm": "the one that does the work"}
    return f'"{device.name}"' + (f" ({role[device.kind]})" if device.kind in role else "")


class Wording:
    """Describes one limb's poses and moves."""

    def __init__(self, robot: RobotModel, limb: Limb) -> None:
        self._robot = robot
        self._limb = limb
        self._bodies = robot.carried_by(robot.body_of(limb.joints[0]))
        forward = robot.forward_of(self._bodies[0])
        self._axes = np.array([forward, np.cross(UP, forward), UP])
        self._grips = [
            name
            for device in robot.station.actuated
            for name, model in zip(device.joints, device.model_joints, strict=True)
            if model.grips and robot.model.joint(name).bodyid[0] in self._bodies
        ]

    def name(self, joint: Joint) -> str:
        if joint.grips:
            return "the fingers" if len(self._limb.joints) == 1 else "the trigger, or gripper"
        if len(self._limb.joints) == 1:
            return joint.name
        return f"{joint.name} (joint {self._limb.joints.index(joint) + 1} from the base)"

    def pose(self, pose: Pose) -> str:
        """Such as: the upper arm points up, and the lower arm points forward."""
        self._robot.place(pose)
        joints = [joint for joint in self._limb.joints if not joint.grips]
        clauses = []
        if self._limb.device.kind != "hand":  # its links are too stubby to point anywhere
            for joint, link in self._long_links().items():
                part = self._part(joint) or f"the link after {joint.name}"
                clauses.append(f"{part} points {self._pointing(link / np.linalg.norm(link))}")
        if joints and self._grips:
            clauses.append(self._fingers())
        for joint in self._limb.joints:
            if joint.grips:
                clauses.append(f"the gripper is {_openness(joint, pose[joint.name])}")
        return "; ".join(clauses) or "each of its coloured links lies as it is drawn"

    def move(self, joint: Joint, way: int, pose: Pose, distance: float) -> tuple[str, str]:
        """What a hand is to do, and what an eye sees of it."""
        if joint.grips:
            verb = "open" if way == joint.opens else "close"
            return f"{verb} the gripper about halfway", f"the gripper {verb}s"
        data = self._robot.place(pose)
        axis = way * data.joint(joint.name).xaxis
        part = self._part(joint) or "it"
        amount = f"by about {joint.show(distance)}"
        if joint.model.slides:
            seen = f"it {_GOES[self._nearest(axis)]}"
            return f"slide {part} {amount}, so that {seen}", seen
        to_end = self._far_end() - data.joint(joint.name).xanchor
        of_end = self._swing(axis, to_end)
        link = self._long_links().get(joint)
        of_link = None if link is None else self._swing(axis, link)
        direction = of_end if of_link is None else of_link
        if direction is not None:
            verb = {2: "lift", 5: "lower"}.get(direction, "swing")
            end = self._end_name()
            if direction != of_end:
                end = f"the far end of {self._part(joint) or f'the link after {joint.name}'}"
            seen = f"{end} {_GOES[direction]}"
            if end == part:
                return f"{verb} {part} {amount}, so that it {_GOES[direction]}", seen
            if direction != of_end:
                return f"{verb} {part} {amount}, so that its far end {_GOES[direction]}", seen
            return f"{verb} {part} {amount}, so that {seen}", seen
        side = self._nearest(axis)
        turn = f"{'anticlockwise' if side < 3 else 'clockwise'}, seen from {_SEEN_FROM[side % 3]}"
        return f"twist {part} {amount} {turn}", f"{part} twists {turn}"

    def _swing(self, axis: Vector, lever: Vector) -> int | None:
        """Where the lever's end goes. None if it lies along the axis, and so only twists."""
        velocity = np.cross(axis, lever)
        if np.linalg.norm(velocity) <= _MIN_LEVER * np.linalg.norm(lever):
            return None
        return self._nearest(velocity)

    def _long_links(self) -> dict[Joint, Vector]:
        """From each joint to the next, in the pose that was last placed."""
        joints = [joint for joint in self._limb.joints if not joint.grips]
        corners = [self._robot.data.joint(joint.name).xanchor for joint in joints]
        links = np.diff([*corners, self._far_end()], axis=0)
        lengths = np.linalg.norm(links, axis=1)
        rows = zip(joints, links, lengths, strict=True)
        return {joint: link for joint, link, length in rows if length > _SHORT_LINK * lengths.sum()}

    def _nearest(self, vector: Vector) -> int:
        along = self._axes @ vector
        return int(np.concatenate([along, -along]).argmax())

    def _pointing(self, unit: Vector) -> str:
        along = np.concatenate([self._axes @ unit, -self._axes @ unit])
        first, second = np.argsort(-along)[:2]
        if along[first] > _NEARLY_ALONG:
            return _POINTS[first]
        return f"{_POINTS[first]} and {_POINTS[second]}"

    def _fingers(self) -> str:
        model = self._robot.model.joint(self._grips[0])
        joint = self._robot.data.joint(self._grips[0])
        motion = joint.xaxis
        if model.type[0] == mujoco.mjtJoint.mjJNT_HINGE:
            centre = self._robot.data.subtree_com[model.bodyid[0]]
            motion = np.cross(joint.xaxis, centre - joint.xanchor)
        line = ("forward and backward", "left and right", "up and down")[self._nearest(motion) % 3]
        return f"the fingers would open {line}"

    def _far_end(self) -> Vector:
        """The middle of what lies furthest beyond its last joint, but for other limbs."""
        robot = self._robot
        last = [joint for joint in self._limb.joints if not joint.grips][-1:] or self._limb.joints
        bodies = robot.carried_by(robot.body_of(last[-1]))
        if not self._grips:
            bodies = [b for b in bodies if robot.model.body_weldid[b] == bodies[0]]
        geoms = np.isin(robot.model.geom_bodyid, bodies)
        points = np.vstack([robot.data.xipos[bodies], robot.data.geom_xpos[geoms]])
        distances = np.linalg.norm(points - robot.data.joint(last[-1].name).xanchor, axis=1)
        return points[distances >= _FAR * distances.max()].mean(axis=0)

    def _part(self, joint: Joint) -> str:
        """Its link's name, if that is made of words."""
        name = self._robot.model.body(self._robot.body_of(joint)).name
        words = [word for word in re.split(r"[_/\s-]+", name.lower()) if word != "link"]
        is_plain = all(word.isalpha() and len(word) > 2 for word in words)
        if words and is_plain and not {"roll", "pitch", "yaw"} & set(words):
            return f"the {' '.join(words)}"
        return ""

    def _end_name(self) -> str:
        if self._grips:
            return "the gripper"
        return "the fingertip" if self._limb.device.kind == "hand" else "the end of the limb"


def _openness(joint: Joint, position: float) -> str:
    closed, opened = joint.model.stroke
    share = round((position - closed) / (opened - closed), 1)
    if share <= 0:
        return "closed"
    return "fully open" if share >= 1 else f"about {share:.0%} open"
