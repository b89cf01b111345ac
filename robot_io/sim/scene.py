"""Moves the objects of a running simulation. The robot is never moved."""

from collections.abc import Callable, Iterable, Sequence

import mujoco
import numpy as np

from robot_io.errors import StationError, suggest
from robot_io.geometry.quaternions import wxyz
from robot_io.hal.imperfections import START, Imperfections, draw
from robot_io.sim.edits import Edits

_FARTHEST = 1e4  # metres


class SceneEditor:
    """Edits a live world between two of its steps.

    `original` makes the model as the station describes it, before any start was drawn.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        robot_joints: Iterable[str],
        original: Callable[[], mujoco.MjModel],
        imperfections: Imperfections,
    ) -> None:
        self._model = model
        self._data = data
        self._original = original
        self._starts = {n: v for n, v in imperfections.items() if n.startswith(START)}
        robots = [model.body_rootid[model.joint(name).bodyid[0]] for name in robot_joints]
        self._is_scenery = ~np.isin(model.body_rootid, robots)
        """For each body, whether it is no part of a robot."""
        self._drawn: tuple[mujoco.MjModel, Edits] | None = None

    def place(
        self, name: str, position: Sequence[float] | None, orientation: Sequence[float] | None
    ) -> None:
        """Puts a loose or mocap body there, at rest. `orientation` is xyzw. None keeps a part."""
        movable = self._movable()
        if name not in movable:
            raise StationError(f'the scene has no loose object "{name}". {suggest(name, movable)}')
        if position is not None and not (len(position) == 3 and _is_modest(position)):
            raise StationError("position: give x, y and z, in metres.")
        if orientation is not None and not (
            len(orientation) == 4 and _is_modest(orientation) and np.linalg.norm(orientation) > 1e-6
        ):
            raise StationError("orientation: give a quaternion, as x, y, z and w.")
        body = self._model.body(name)
        if body.mocapid[0] >= 0:
            own_position = self._data.mocap_pos[body.mocapid[0]]
            own_orientation = self._data.mocap_quat[body.mocapid[0]]
        else:
            joint = self._data.joint(body.jntadr[0])
            own_position = joint.qpos[:3]
            own_orientation = joint.qpos[3:]
            joint.qvel = 0
        if position is not None:
            own_position[:] = position
        if orientation is not None:
            own_orientation[:] = wxyz(np.array(orientation)) / np.linalg.norm(orientation)
        mujoco.mj_forward(self._model, self._data)

    def reset(self, seed: int) -> dict[str, float]:
        """Puts every object where a launch with this seed has it. Returns the offsets drawn."""
        model = self._model
        data = self._data
        if self._drawn is None:
            original = self._original()
            self._drawn = original, Edits(original, self._starts)
        start, edits = self._drawn
        values = draw(self._starts, seed)
        edits.apply(values)
        for index in np.flatnonzero(self._is_scenery[model.jnt_bodyid]):
            joint = data.joint(index)
            first = model.jnt_qposadr[index]
            joint.qpos = start.key_qpos[0, first : first + len(joint.qpos)]
            joint.qvel = 0
        for body in np.flatnonzero(self._is_scenery):
            mocap = model.body_mocapid[body]
            if mocap >= 0:
                data.mocap_pos[mocap] = start.key_mpos[0].reshape(-1, 3)[mocap]
                data.mocap_quat[mocap] = start.key_mquat[0].reshape(-1, 4)[mocap]
            elif any(n.startswith(f"{START}bodies.{model.body(body).name}.") for n in values):
                model.body_pos[body] = start.body_pos[body]
                model.body_quat[body] = start.body_quat[body]
        mujoco.mj_forward(model, data)
        return {name: value for name, value in values.items() if self._was_moved(name)}

    def _movable(self) -> list[str]:
        model = self._model
        free = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
        bodies = (*free, *np.flatnonzero(model.body_mocapid >= 0))
        return [model.body(body).name for body in bodies if self._is_scenery[body]]

    def _was_moved(self, variation: str) -> bool:
        """`variation` is `start.joints.NAME` or `start.bodies.NAME.AXIS`."""
        kind, _, name = variation.removeprefix(START).partition(".")
        if kind == "joints":
            return bool(self._is_scenery[self._model.joint(name).bodyid[0]])
        return bool(self._is_scenery[self._model.body(name.rpartition(".")[0]).id])


def _is_modest(values: Sequence[float]) -> bool:
    return bool((np.abs(values) < _FARTHEST).all())
