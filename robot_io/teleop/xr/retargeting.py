"""Finds the joint positions that give a robot's hand the shape of a person's."""

from collections.abc import Mapping

import daqp
import mujoco
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.hal.extras import hiding_jax
from robot_io.safety.kinematics import Kinematics
from robot_io.station.spec.teleop import Fingertip

with hiding_jax():
    import mink

BONES = {
    "thumb": [1, 2, 3, 4],
    "index": [6, 7, 8, 9],
    "middle": [11, 12, 13, 14],
    "ring": [16, 17, 18, 19],
    "little": [21, 22, 23, 24],
}
"""WebXR's joints along each finger, from its knuckle to its tip."""
_WRIST = 0
_TOUCHING = 0.02  # metres between a person's tips, which are tracked inside the fingers
_APART = 0.05
_RIVAL = 0.01  # metres by which a finger may be further from the thumb than the one that pinches
_PINCH_COST = 8.0
_THUMB_YIELD = 0.9
_MOST_CURL = 1.5
_POSTURE_COST = 0.01  # metres for a radian
_DAMPING = 0.01**2
_LONGEST_STEP = 0.3  # rad
_STEPS = 2


class _FingertipTask(mink.Task):
    """Each tip goes to its target, and each finger's tip to the thumb's, which is the first."""

    def __init__(self, tips: list[Fingertip]) -> None:
        super().__init__(cost=np.ones(3 * (2 * len(tips) - 1)))
        self.targets = np.zeros((len(tips), 3))
        self.links = [tip.link for tip in tips]
        self._offsets = np.array([tip.offset for tip in tips])

    def set_pinches(self, shares: Vector) -> None:
        """A thumb that pinches goes to the finger, which keeps its shape."""
        self.cost[:3] = 1 - _THUMB_YIELD * shares.max()
        self.cost[self.targets.size :] = _PINCH_COST * shares.repeat(3)

    def positions(self, configuration: mink.Configuration) -> np.ndarray:
        data = configuration.data
        axes = data.xmat[self.links].reshape(-1, 3, 3)
        return data.xpos[self.links] + np.einsum("nij,nj->ni", axes, self._offsets)

    def compute_error(self, configuration: mink.Configuration) -> np.ndarray:
        tips = self.positions(configuration)
        return np.concatenate([tips - self.targets, tips[1:] - tips[0]]).ravel()

    def compute_jacobian(self, configuration: mink.Configuration) -> np.ndarray:
        rows = np.empty((len(self.links), 3, configuration.nv))
        for row, tip, link in zip(rows, self.positions(configuration), self.links, strict=True):
            mujoco.mj_jac(configuration.model, configuration.data, row, None, tip, link)
        return np.concatenate([rows, rows[1:] - rows[0]]).reshape(-1, configuration.nv)


class Retargeter:
    """Each fingertip lies from its knuckle as the person's does, scaled by the fingers' lengths.

    As the person's thumb nears a finger, closing that gap comes to count for more. The palms' axes
    are found from the fingers, so a left hand can drive a right one.
    """

    def __init__(
        self, model: mujoco.MjModel, hand: Device, tips: Mapping[str, Fingertip], side: str
    ) -> None:
        self._kinematics = Kinematics(model, hand, [])
        self._configuration = mink.Configuration(model)
        self._task = _FingertipTask(list(tips.values()))
        self._bones = np.array([BONES[finger] for finger in tips])
        self._handedness = 1 if side == "left" else -1
        self._drives = np.zeros((model.nv, len(hand.joints)))
        self._drives[model.jnt_dofadr] = self._kinematics.own_drives
        self._lower = np.maximum(hand.limits.lower, -np.pi)
        self._upper = np.minimum(hand.limits.upper, np.pi)
        self._middle = (self._lower + self._upper) / 2
        self._joints = self._middle
        bent = self.tips_at(self._middle)
        self._straight = np.clip(0, self._lower, self._upper)
        self._posture = self._middle
        self._moves = self._kinematics.moves[self._task.links][:, self._kinematics.own]
        """[finger, joint]"""
        straight = self.tips_at(self._straight)
        self._knuckles = np.array(list(map(self._knuckle, self._task.links, straight)))
        self._lengths = np.linalg.norm(straight - self._knuckles, axis=1)
        forward = (straight - self._knuckles)[1:].sum(axis=0)
        self._palm = _axes(forward, self._knuckles[1] - self._knuckles[-1])
        self._palm[2] *= np.sign(self._palm[2] @ (bent - straight)[1:].sum(axis=0)) or 1

    def step(self, points: np.ndarray) -> Vector:
        """From the positions of the 25 joints, in any frame. It goes on from its last answer."""
        fingers = points[self._bones]
        palm = _axes(
            points[BONES["middle"][0]] - points[_WRIST],
            points[BONES["index"][0]] - points[BONES["little"][0]],
        )
        palm[2] *= self._handedness
        lengths = np.linalg.norm(np.diff(fingers, axis=1), axis=2).sum(axis=1)
        reaches = (fingers[:, -1] - fingers[:, 0]) @ palm.T / np.maximum(lengths, 1e-3)[:, None]
        self._task.targets = self._knuckles + self._lengths[:, None] * reaches @ self._palm
        curls = np.clip(1 - reaches[:, 0], 0, _MOST_CURL)
        bends = (curls[:, None] * self._moves).max(axis=0)
        self._posture = self._straight + bends * (self._middle - self._straight)
        gaps = np.linalg.norm(fingers[1:, -1] - fingers[0, -1], axis=1)
        nearness = np.clip((_APART - gaps) / (_APART - _TOUCHING), 0, 1)
        self._task.set_pinches(nearness**2 * np.clip(1 - (gaps - gaps.min()) / _RIVAL, 0, 1))
        for _ in range(_STEPS):
            self._joints = self._joints + self._improvement()
        return self._joints

    def tips_at(self, joints: Vector) -> np.ndarray:
        """In the world, with the rest of the robot at home. The thumb's is first."""
        self._place(joints)
        return self._task.positions(self._configuration)

    def _place(self, joints: Vector) -> None:
        self._kinematics.place(joints)
        self._configuration.update(self._kinematics.data.qpos)

    def _improvement(self) -> Vector:
        """A pull toward an even curl keeps a finger from bending backward or sideways."""
        joints = self._joints
        self._place(joints)
        objective = self._task.compute_qp_objective(self._configuration)
        hessian = self._drives.T @ objective.H @ self._drives
        # The linear model is the worse, the further a tip is from its target.
        error = self._task.cost * self._task.compute_error(self._configuration)
        damping = _DAMPING + np.linalg.norm(error) * self._lengths.mean() / 2
        hessian += (_POSTURE_COST**2 + damping) * np.eye(len(joints))
        gradient = self._drives.T @ objective.c + _POSTURE_COST**2 * (joints - self._posture)
        upper = np.clip(self._upper - joints, 0, _LONGEST_STEP)
        lower = np.clip(self._lower - joints, -_LONGEST_STEP, 0)
        scale = 1 / hessian.diagonal().max()  # the solver's tolerances are absolute
        change, _, status, _ = daqp.solve(
            scale * hessian,
            scale * gradient,
            np.zeros((0, len(joints))),
            upper,
            lower,
            np.zeros(len(joints), np.intc),
        )
        return np.clip(change, lower, upper) if status > 0 else np.zeros(len(joints))

    def _knuckle(self, link: int, tip: Vector) -> Vector:
        """Where the finger's first joint has the straight finger before it.

        A joint that moves other fingers too is the wrist's.
        """
        moves = self._kinematics.moves
        own = self._kinematics.own
        links = self._task.links
        joints = [j for j in sorted(own) if moves[link, j] and moves[links, j].sum() == 1]
        data = self._configuration.data
        if not joints:
            return data.xpos[link].copy()
        anchor = data.xanchor[joints[0]]
        axis = data.xaxis[joints[0]]
        along = axis @ (tip - anchor)
        twists = abs(along) > np.linalg.norm(tip - anchor) / 2
        return anchor.copy() if twists else anchor + along * axis


def _axes(forward: Vector, toward_thumb: Vector) -> np.ndarray:
    """Rows: along the fingers, across them, and their cross product."""
    normal = np.cross(forward, toward_thumb)
    axes = np.array([forward, np.cross(normal, forward), normal])
    return axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-12)
