"""Writes drawn values into a model, and takes them out again."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import mujoco
import numpy as np

from robot_io.hal.imperfections import Edit, Imperfections

_ORDER = ("set", "scale", "add", "turn")
_BOUNDS = ("geom_rbound", "geom_aabb")


class Edits:
    """Each `apply` starts from the model as it was at first."""

    def __init__(self, model: mujoco.MjModel, imperfections: Imperfections) -> None:
        self._model = model
        edits = [(name, edit) for name, v in imperfections.items() for edit in v.edits]
        self._edits = sorted(edits, key=lambda item: _ORDER.index(item[1].how))
        names = {edit.attribute for _, edit in edits}
        if "geom_size" in names:
            names.update(_BOUNDS)
        self._original = {name: np.array(getattr(*self._owner(name))) for name in names}

    def apply(self, values: Mapping[str, float]) -> None:
        arrays = {name: original.copy() for name, original in self._original.items()}
        for name, edit in self._edits:
            _change(arrays[edit.attribute].reshape(-1), edit, values[name])
        if "geom_size" in arrays:
            self._widen_bounds(arrays)
        for name, array in arrays.items():
            array = array.clip(0, 1) if name.endswith("_rgba") else array
            setattr(*self._owner(name), array if array.ndim else float(array))
        if arrays:
            extent = self._model.stat.extent  # the cameras' clipping planes go by it
            mujoco.mj_setConst(self._model, mujoco.MjData(self._model))
            self._model.stat.extent = extent

    def _widen_bounds(self, arrays: dict[str, np.ndarray]) -> None:
        """Or MuJoCo would miss the contacts of a geom that has grown."""
        before = self._original["geom_size"]
        growth = np.maximum(arrays["geom_size"] / np.where(before > 0, before, np.inf), 1).max(1)
        arrays["geom_rbound"] *= growth
        arrays["geom_aabb"][:, 3:] *= growth[:, None]
        self._model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)

    def _owner(self, attribute: str) -> tuple[Any, str]:
        *path, last = attribute.split(".")
        return reduce(getattr, path, self._model), last


def _change(array: np.ndarray, edit: Edit, value: float) -> None:
    indices = list(edit.indices)
    if edit.how == "set":
        array[indices] = value
    elif edit.how == "scale":
        array[indices] *= value
    elif edit.how == "add":
        array[indices] += value
    else:
        turn = np.empty(4)
        turned = np.empty(4)
        mujoco.mju_axisAngle2Quat(turn, np.array(edit.axis), value)
        mujoco.mju_mulQuat(turned, turn, array[indices])
        array[indices] = turned


def edited(
    model: mujoco.MjModel, imperfections: Imperfections, values: Mapping[str, float]
) -> bytes:
    """The model, changed and saved."""
    Edits(model, imperfections).apply(values)
    buffer = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()
