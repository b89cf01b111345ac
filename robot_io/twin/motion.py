"""What a rollout gives."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.twin.names import Cells


class UnknownKey(InputError, KeyError):
    """A motion has nothing of this name."""

    __str__ = InputError.__str__


class Motion(Mapping[str, np.ndarray]):
    """Read-only arrays by key, such as `cube.position`, each as (steps + 1, ...).

    Row 0 is the start. In a batch, each array has the batch's axis first.
    """

    def __init__(
        self,
        readings: Mapping[str, Cells],
        fields: Mapping[str, np.ndarray],
        commands: Mapping[str, np.ndarray],
        time: np.ndarray,
        failed: Any,
    ) -> None:
        self._readings = readings
        self._fields = fields
        self._read: dict[str, np.ndarray] = {}
        self.commands = {key: read_only(array) for key, array in commands.items()}
        """As they were given, each as (steps, ...)."""
        self.time = time
        """Of each row, in seconds."""
        self.failed = failed
        """For each of a batch, whether its simulation blew up. Its arrays are NaN from then on."""

    def __getitem__(self, key: str) -> np.ndarray:
        if key not in self._read:
            if key not in self._readings:
                raise UnknownKey(f'a motion has no "{key}". {suggest(key, self._readings)}')
            cells = self._readings[key]
            self._read[key] = cells.read(self._fields[cells.field])
        return read_only(self._read[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._readings)

    def __len__(self) -> int:
        return len(self._readings)

    def select(self, index: int) -> "Motion":
        """One motion of a batch."""
        if not np.ndim(self.failed):
            raise InputError("This motion is no batch.")
        fields = {name: array[index] for name, array in self._fields.items()}
        commands = {key: array[index] for key, array in self.commands.items()}
        return Motion(self._readings, fields, commands, self.time, bool(self.failed[index]))


class Probe(Motion):
    """A motion whose arrays can be changed under a loss, to see what that depends on."""

    def __init__(self, motion: Motion) -> None:
        self.sent = {key: np.array(array) for key, array in motion.commands.items()}
        super().__init__(motion._readings, motion._fields, self.sent, motion.time, motion.failed)
        self.used = self._read
        """Those that have been asked for."""

    def shape_of(self, field: str) -> tuple[int, ...]:
        return self._fields[field].shape


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
