"""One of the model's outputs, sliced over its devices."""

from typing import Any

import numpy as np

from robot_io.errors import suggest
from robot_io.files.validation import validate
from robot_io.policy.actions import joints, tool
from robot_io.policy.binding import Binding
from robot_io.policy.engines.engine import InferenceError
from robot_io.policy.manifest import Statistics
from robot_io.policy.normalization import normalization

LONGEST_CHUNK = 10_000
_MODES: dict[str, type[joints.Action]] = {
    "position": joints.Position,
    "pd": joints.Position,
    "delta": joints.Delta,
    "gripper": joints.Gripper,
    "velocity": joints.Rate,
    "effort": joints.Rate,
    "pose": tool.ToolTarget,
    "pose_delta": tool.ToolStep,
}


class Output:
    """The actions that share one output, in order."""

    def __init__(self, name: str, data: Any, binding: Binding, stats: Statistics | None) -> None:
        self.actions = [_action(entry, place) for entry, place in binding.each(data)]
        self.size = sum(action.size for action in self.actions)
        self.names = tuple(name for action in self.actions for name in action.names)
        self.normalization = normalization(name, stats, binding, self.size) if stats else None

    def rows(self, values: np.ndarray, may_be_flat: bool) -> np.ndarray:
        """[step, value]. Steps in one flat row count as a chunk only if the manifest says so."""
        size = self.size
        if values.size != size:
            has_steps = values.ndim > 1 and values.shape[-1] == size
            is_flat = may_be_flat and values.size in values.shape[-1:] and not values.size % size
            if not ((has_steps or is_flat) and 0 < values.size <= LONGEST_CHUNK * size):
                given = values.shape[-1] if values.ndim else 1
                raise InferenceError(
                    f"the model gives {given} values, in {list(values.shape)}, but {size} are "
                    "used here. List those that it commands under `joints`."
                )
        rows = values.astype(np.float64)
        return rows if rows.shape == (1, size) else rows.reshape(-1, size)


def _action(data: Any, binding: Binding) -> joints.Action:
    mode = str(data.get("mode", "position")) if isinstance(data, dict) else "position"
    if mode not in _MODES:
        raise binding.error("mode", f'"{mode}" is not known. {suggest(mode, _MODES)}')
    kind = _MODES[mode]
    return kind(validate(kind.Entry, data, binding.document, binding.key), binding)
