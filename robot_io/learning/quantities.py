"""The numbers that training reads from the simulator, and their derivatives by its state."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import mujoco
import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.sim2real.evaluation.checks import Scene, displacement, separation
from robot_io.sim2real.evaluation.task import Check

Reader = Callable[[Scene], Any]

_STEP = 1e-6
_POSITIONAL = ("height", "distance", "travel", "tilt", "joint")
_VECTORS: dict[str, Callable[..., Vector]] = {
    "distance": separation,
    "travel": displacement,
    "speed": lambda scene, of: scene.velocity(of),
}


def kind_of(check: Check) -> str:
    return check.entry.check.lower()


def is_length(check: Check) -> bool:
    """Such a check is read as a vector, which is smooth at zero where its length is not."""
    return kind_of(check) in _VECTORS


class Quantities:
    """Readings of a scene, side by side in one vector."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._readers: list[Reader] = []
        self._data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self._data, 0)
        mujoco.mj_forward(model, self._data)
        self._home = Scene(model, self._data)
        self._is_positional = True
        self.size = 0

    def add(self, reader: Reader) -> slice:
        """Returns its place in the vector."""
        first = self.size
        self.size += len(reader(self._home))
        self._readers.append(reader)
        return slice(first, self.size)

    def add_check(self, check: Check) -> slice:
        self._is_positional &= kind_of(check) in _POSITIONAL
        if vector := _VECTORS.get(kind_of(check)):
            return self.add(lambda scene: vector(scene, **check.options))
        return self.add(lambda scene: [check.measure(scene)[0]])

    def read(self, scene: Scene) -> Vector:
        return np.concatenate([reader(scene) for reader in self._readers])

    def jacobian(self, scene: Scene, dofs: Sequence[int]) -> np.ndarray:
        """[quantity, the positions and then the velocities of these degrees of freedom]"""
        model = scene.model
        true = scene.data
        data = self._data
        moved = copy.copy(scene)
        moved.data = data
        for field in ("qpos", "qvel", "ctrl", "act", "mocap_pos", "mocap_quat"):
            getattr(data, field)[:] = getattr(true, field)
        data.time = true.time
        compute = mujoco.mj_kinematics if self._is_positional else mujoco.mj_forward
        compute(model, data)
        base = self.read(moved)
        rows = np.tile(base, (2 * len(dofs), 1))
        directions = np.eye(model.nv)[list(dofs)]
        for row, direction in zip(rows, directions, strict=False):
            mujoco.mj_integratePos(model, data.qpos, direction, _STEP)
            compute(model, data)
            row[:] = self.read(moved)
            data.qpos = true.qpos
        if not self._is_positional:
            for row, direction in zip(rows[len(dofs) :], directions, strict=True):
                data.qvel = true.qvel + _STEP * direction
                compute(model, data)
                row[:] = self.read(moved)
        return (rows - base).T / _STEP


def dofs_behind(check: Check, model: mujoco.MjModel) -> set[int]:
    """The degrees of freedom that change its value, in some of a few poses around home."""
    quantities = Quantities(model)
    quantities.add_check(check)
    data = mujoco.MjData(model)
    random = np.random.default_rng(0)
    found: set[int] = set()
    for spread in (0.01, 0.1, 0.3):
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_forward(model, data)
        scene = Scene(model, data)
        data.qvel = random.normal(0, spread, model.nv)
        mujoco.mj_integratePos(model, data.qpos, data.qvel, 1.0)
        slopes = np.abs(quantities.jacobian(scene, range(model.nv))).max(axis=0)
        found |= set((np.flatnonzero(slopes > 1e-5) % model.nv).tolist())
    return found
