"""Checks a rollout's commands, start and parameters, and gives them one shape."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.twin.names import Names
from robot_io.twin.physics import Physics
from robot_io.twin.servos import Setpoints

Arrays = dict[str, np.ndarray]
Given = Mapping[str, Any] | None
WRENCH = {"force": range(3), "torque": range(3, 6)}
_LARGEST = 1e9


@dataclass(frozen=True)
class Inputs:
    """Every array has the batch's axis first, also for a single rollout."""

    commands: Arrays
    """(count, steps, size)"""
    start: Arrays
    """(count, size)"""
    parameters: Arrays
    """(count,)"""
    count: int
    steps: int
    is_batch: bool

    def take(self, rows: Any) -> "Inputs":
        """A batch of these rows, which may repeat."""

        def taken(arrays: Arrays) -> Arrays:
            return {key: array[rows] for key, array in arrays.items()}

        return replace(
            self,
            commands=taken(self.commands),
            start=taken(self.start),
            parameters=taken(self.parameters),
            count=len(rows),
        )


def read_inputs(
    physics: Physics,
    names: Names,
    commands: Given,
    start: Given,
    parameters: Given,
    seconds: float | None,
) -> Inputs:
    command_sizes = {f"{body}.{field}": 3 for body in names.bodies for field in WRENCH}
    start_sizes = {key: len(cells.indices) for key, cells in names.starts.items()}
    for device in physics.devices:
        command_sizes |= {f"{device.name}.{f}": len(device.joints) for f in Setpoints._fields}
        start_sizes[f"{device.name}.target"] = len(device.joints)
    sent = _arrays("commands", commands, 3, command_sizes)
    begun = _arrays("start", start, 2, start_sizes)
    values = _arrays("parameters", parameters, 1, None)
    for key, array in begun.items():
        if (
            key.endswith(".orientation")
            and np.linalg.norm(np.atleast_1d(array), axis=-1).min() < 1e-6
        ):
            raise InputError(f"start: {key}: give a quaternion, as x, y, z and w.")

    groups = ((sent, 3), (begun, 2), (values, 1))
    counts = {key: len(a) for arrays, most in groups for key, a in arrays.items() if a.ndim == most}
    lengths = {key: array.shape[-2] for key, array in sent.items() if array.ndim > 1}
    if seconds is not None:
        if not (isinstance(seconds, Real) and 0 < seconds < _LARGEST):
            raise InputError(f"seconds: {seconds!r} is no length of time.")
        lengths["`seconds`"] = max(round(seconds * physics.rate), 1)
    if not lengths:
        raise InputError("Give `seconds`, or commands with a row for each step.")
    # In a batch, one row for all steps has to be given as (count, 1, size).
    held = {key for key, a in sent.items() if a.ndim == 3 and a.shape[1] == 1}
    lengths = {key: length for key, length in lengths.items() if key not in held} or lengths
    count = _agreed(counts, "rollouts in its batch") if counts else 1
    steps = _agreed(lengths, "steps")
    sent = {key: np.broadcast_to(a, (count, steps, command_sizes[key])) for key, a in sent.items()}
    for device in physics.devices:
        _require_whole_command(device.name, sent)
    return Inputs(
        sent,
        {key: np.broadcast_to(a, (count, start_sizes[key])) for key, a in begun.items()},
        {key: np.broadcast_to(a, count) for key, a in values.items()},
        count,
        steps,
        bool(counts),
    )


def numbers(where: str, value: Any) -> np.ndarray:
    try:
        return np.array(value, float)
    except (TypeError, ValueError):
        raise InputError(f"{where}: give numbers, in rows of equal length.") from None


def _arrays(argument: str, given: Given, axes: int, sizes: Mapping[str, int] | None) -> Arrays:
    """`axes` is how many an array has in a batch."""
    if given is None:
        return {}
    if not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
        raise InputError(f"{argument}: give a dict, with names as its keys.")
    arrays = {}
    for key, value in given.items():
        if sizes is not None and key not in sizes:
            raise InputError(f'{argument}: there is no "{key}". {suggest(key, sizes)}')
        where = f"{argument}: {key}"
        array = numbers(where, value)
        may_be_nan = argument == "commands" and key.endswith((".kp", ".kd"))
        if not ((np.abs(array) < _LARGEST) | (may_be_nan & np.isnan(array))).all():
            raise InputError(f"{where}: every value must be finite, and under {_LARGEST:g}.")
        if may_be_nan and (array < 0).any():
            raise InputError(f"{where}: a gain can't be negative.")
        if array.ndim > axes or not array.size:
            raise InputError(f"{where}: its shape is {array.shape}. Give 1 to {axes} full axes.")
        if sizes is not None and array.ndim and array.shape[-1] != sizes[key]:
            problem = f"its shape is {array.shape}, and its last axis must be {sizes[key]} long."
            raise InputError(f"{where}: {problem}")
        arrays[key] = array
    return arrays


def _require_whole_command(device: str, sent: Arrays) -> None:
    fields = {field for field in Setpoints._fields if f"{device}.{field}" in sent}
    if fields - {"effort"} and "position" not in fields:
        raise InputError(f"commands: {device} needs a position too. Only an effort goes alone.")
    kp, kd = (np.isnan(sent.get(f"{device}.{gain}", np.nan)) for gain in ("kp", "kd"))
    if (kp != kd).any():
        raise InputError(f"commands: {device} needs both kp and kd, or neither.")


def _agreed(sizes: Mapping[str, int], unit: str) -> int:
    (first, size), *others = sizes.items()
    for key, other in others:
        if other != size:
            raise InputError(f"{first} has {size} {unit}, and {key} has {other}.")
    return size
