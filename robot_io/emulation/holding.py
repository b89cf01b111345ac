"""Joints that something other than their motors holds: a hand, or an obstacle. Private."""

import mujoco
import numpy as np

_HAND_SPEED = (6.0, 0.2)  # rad/s for a hinge, and m/s for a slide
_IMMOVABLE = 1e4  # as a joint's armature


class Holding:
    """Puts held joints where they are held, whatever pushes on them. Arrays are by servo."""

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, qpos: np.ndarray, dofs: np.ndarray
    ) -> None:
        self._model = model
        self._data = data
        self._qpos = qpos
        self._dofs = dofs
        slides = model.jnt_type[model.dof_jntid[dofs]] == mujoco.mjtJoint.mjJNT_SLIDE
        self._speed = np.where(slides, _HAND_SPEED[1], _HAND_SPEED[0])
        self._held = np.zeros(len(dofs), bool)
        self._ends = np.zeros(0)
        self._given_when_free = b""

    def begin(self, hand: np.ndarray, blocked: np.ndarray, seconds: float) -> bool:
        """Call it before `seconds` of physics. Returns whether any joint is held.

        `hand` is NaN where there is none, and `blocked` is 1 or 0.
        """
        given = hand.tobytes() + blocked.tobytes()
        if given == self._given_when_free:  # the usual case, on every step of the world
            return False
        held = (blocked > 0) | ~np.isnan(hand)
        self._held = held
        if not held.any():
            self._given_when_free = given
            return False
        dofs = self._dofs[held]
        here = self._data.qpos[self._qpos[held]]
        reach = self._speed[held] * seconds
        self._ends = np.where(blocked[held] > 0, here, hand[held].clip(here - reach, here + reach))
        self._data.qvel[dofs] = (self._ends - here) / seconds
        self._armature = self._model.dof_armature[dofs]
        self._velocity = self._data.qvel[dofs]
        self._model.dof_armature[dofs] = _IMMOVABLE
        return True

    def end(self) -> None:
        dofs = self._dofs[self._held]
        self._model.dof_armature[dofs] = self._armature
        self._data.qpos[self._qpos[self._held]] = self._ends
        self._data.qvel[dofs] = self._velocity
