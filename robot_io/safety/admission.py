"""Turns a sound command into a target in the device's joint order, and drops the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ARRAYS, JointCommand, ToolCommand
from robot_io.hal.device import Device
from robot_io.hal.driver import Mode
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import nanoseconds

PLAUSIBLE = 1e6
"""No joint value in SI units is this large: a source that sends one has broken down."""
DEFAULT_TIMEOUT = 0.25
LONGEST_PERIOD = 2.0
FARTHEST_STRAY = 0.5
"""Radians by which feed-forward may carry a joint past its setpoint, if the host dies."""

_FLOAT = np.dtype(float)
_zeros = cache(np.zeros)
_MODES: dict[frozenset[str], Mode] = {
    frozenset(arrays.split()): mode  # type: ignore[misc]
    for mode, forms in {
        "position": ("position", "position velocity"),
        "velocity": ("velocity",),
        "effort": ("effort",),
        "pd": (
            "position kp kd",
            "position kp kd velocity",
            "position kp kd effort",
            "position kp kd velocity effort",
        ),
    }.items()
    for arrays in forms
}


class Drop(Exception):
    """`cause` is the word under which it is counted."""

    def __init__(self, cause: str, explanation: str) -> None:
        super().__init__(explanation)
        self.cause = cause


@dataclass(slots=True)
class Target:
    stamp: int
    source: str
    mode: Mode
    timeout: int | None = None
    """None for a goal, which can't go stale."""
    dense: bool = False
    """The next comes within a tick, so a smooth series can pass unchanged."""
    position: Vector | None = None
    velocity: Vector | None = None
    effort: Vector | None = None
    kp: Vector | None = None
    kd: Vector | None = None
    presses: bool = False
    """It comes of a command that controls force, so the tool may be sent into the scene."""


def is_stream(command: JointCommand | ToolCommand) -> bool:
    if isinstance(command, ToolCommand):
        return command.is_stream
    return command.period != 0 or command.position is None or command.kp is not None


def timeout_for(period: float, rules: Rules) -> int:
    return nanoseconds(rules.timeout or max(DEFAULT_TIMEOUT, 3 * period))


def check_period(period: float) -> None:
    if not 0 <= period <= LONGEST_PERIOD:
        raise Drop("bad_value", f"period must be from 0 to {LONGEST_PERIOD:g} s")


def joint_order(names: Sequence[str], device: Device) -> Sequence[int]:
    """For each of the device's joints, its index among `names`."""
    if names == device.joints:
        return range(len(names))
    if len(names) == len(device.joints) and set(names) == set(device.joints):
        return [names.index(joint) for joint in device.joints]
    unknown = [name for name in names if name not in device.joints]
    missing = [joint for joint in device.joints if joint not in names]
    if unknown:
        problem = f'there is no joint "{unknown[0][:60]}"'
    else:
        problem = (
            "a joint is named twice" if len(set(names)) < len(names) else f"{missing[0]} is missing"
        )
    raise Drop("bad_joints", f"{problem}; name each of {', '.join(device.joints)} once")


def in_order(values: Vector, what: str, order: Sequence[int]) -> Vector:
    if values.shape != (len(order),):
        raise Drop("bad_shape", f"{what} has {values.size} values for {len(order)} joints")
    # Once a tick, on a cold cache, lists are several times quicker than NumPy.
    numbers = values.tolist()
    if not math.hypot(*numbers) < PLAUSIBLE and not (largest := np.abs(values).max()) < PLAUSIBLE:
        raise Drop("bad_value", f"{what} holds {largest:g}")
    if isinstance(order, range) and values.dtype is _FLOAT:
        return values.copy()
    return np.array([numbers[index] for index in order], float)


def admit(command: JointCommand, device: Device, rules: Rules, now: int) -> Target:
    order = joint_order(command.name, device)
    arrays = {
        name: in_order(values, name, order)
        for name in ARRAYS
        if (values := getattr(command, name)) is not None
    }
    mode = _MODES.get(frozenset(arrays))
    if mode is None:
        raise Drop(
            "bad_shape", "give a position, a velocity, an effort, or a position with kp and kd"
        )
    check_period(command.period)
    _check_mode(mode, arrays, device, rules)
    if mode == "pd":
        zero = _zeros(len(order))
        arrays = {"velocity": zero.copy(), "effort": zero.copy(), **arrays}
    return Target(
        stamp=command.stamp or now,
        source=command.source,
        mode=mode,
        timeout=timeout_for(command.period, rules) if is_stream(command) else None,
        dense=0 < command.period * device.rate < 1.5,
        presses=False,
        **arrays,
    )


def _strays(velocity: float, effort: float, kp: float, kd: float, scale: float) -> bool:
    return abs(effort + kd * velocity) >= kp * FARTHEST_STRAY * scale


def _check_mode(mode: Mode, arrays: dict[str, Vector], device: Device, rules: Rules) -> None:
    runs_on = mode in ("velocity", "effort")
    if mode == "pd":
        kp = arrays["kp"].tolist()
        kd = arrays["kd"].tolist()
        if min(kp + kd) < 0:
            raise Drop("bad_value", "a gain is negative")
        runs_on = 0 in kp  # with little stiffness, it is one of those under another name
        if "velocity" in arrays or "effort" in arrays:
            velocity, effort = (arrays.get(n, _zeros(len(kp))).tolist() for n in ARRAYS[1:3])
            runs_on = any(map(_strays, velocity, effort, kp, kd, cycle(rules.per_radian)))
    if mode not in rules.modes:
        raise Drop("mode_refused", f"its driver takes only {', '.join(rules.modes)} commands")
    if runs_on and not rules.allow_rate_modes:
        raise Drop(
            "mode_refused",
            "it has no watchdog, so a crash would leave this command running; "
            "set allow_without_watchdog: true in the station file to accept that",
        )
    pushes = mode == "effort" or ("effort" in arrays and any(arrays["effort"].tolist()))
    if pushes and math.inf in device.limits.effort:
        raise Drop("mode_refused", "an effort needs limits.effort in the station file")
