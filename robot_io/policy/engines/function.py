"""A Python function in place of a model. Only a program can supply one, and never a manifest."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.policy.engines.engine import Engine, InferenceError

_supplied: dict[Path, Engine] = {}


class FunctionEngine(Engine):
    """Calls `function(observation)`, and its `reset()` before each run if it has one.

    It returns a value for every joint of `devices`, in order or as {device: values}. A chunk has a
    row of those for each step.
    """

    def __init__(self, function: Callable[[dict], Any], devices: Mapping[str, int]) -> None:
        self.where = getattr(function, "__qualname__", type(function).__qualname__)
        self.steps: int | None = None
        """The length of a chunk, once the function has been called."""
        self._function = function
        self._devices = devices
        self._size = sum(devices.values())
        self._has_logged = False

    def infer(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        observation = {
            name: value[..., 0] if name.endswith(".depth") else value
            for name, value in inputs.items()
        }
        observation["time"] = float(observation["time"][0])
        try:
            if self.context.is_first and hasattr(self._function, "reset"):
                self._function.reset()
            rows = self._rows(self._function(observation))
        except Exception as error:  # a user's code can raise anything, and the robot must stop
            if not self._has_logged:
                logging.getLogger("robot_io").exception("The policy %s failed.", self.where)
                self._has_logged = True
            raise InferenceError(f"{type(error).__name__}: {error}") from error
        self.steps = self.steps or len(rows)
        return [rows]

    def warm_up(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        """The function is not called, since it may not expect an observation of zeros."""
        return [np.zeros((self.steps or 1, self._size))]

    def close(self) -> None:
        pass

    def _rows(self, action: Any) -> np.ndarray:
        if isinstance(action, Mapping):
            if action.keys() != self._devices.keys():
                raise ValueError(f"its action must have the keys {', '.join(self._devices)}")
            parts = [np.reshape(action[name], (-1, size)) for name, size in self._devices.items()]
            action = np.hstack(parts)
        rows = np.array(action, float, ndmin=2)
        if rows.shape[-1] != self._size or not rows.size:
            raise ValueError(f"its action has {rows.shape[-1]} values, for {self._size} joints")
        return rows.reshape(-1, self._size)


@contextlib.contextmanager
def supplying(manifest: Path, engine: Engine) -> Iterator[None]:
    """Meanwhile, this engine runs that manifest in this process."""
    _supplied[manifest] = engine
    try:
        yield
    finally:
        del _supplied[manifest]


def supplied_for(manifest: Path) -> Engine | None:
    return _supplied.get(manifest)
