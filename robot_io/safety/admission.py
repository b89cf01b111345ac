"""Turns a valid command into a target in the device's joint order, and drops any other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Literal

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
_MODES: dict[tuple[str, ...], Mode] = {
    ("position",): "position",
    ("position", "velocity"): "position",
    ("velocity",): "velocity",
    ("effort",): "effort",
    ("position", "kp", "kd"): "pd",
    ("position", "velocity", "kp", "kd"): "pd",
    ("position", "effort", "kp", "kd"): "pd",
    ("position", "velocity", "effort", "kp", "kd"): "pd",
}
"""By the arrays that a command has, in the order of `ARRAYS`."""

DropCause = Literal[
    "not_active",
    "not_owner",
    "former_owner",
    "bad_joints",
    "bad_shape",
    "bad_value",
    "mode_refused",
    "early",
    "late",
    "before_enable",
    "overflow",
]


class Drop(Exception):
    """A command is refused. It is counted under its `cause`."""

    def __init__(self, cause: DropCause, explanation: str) -> None:
        super().__init__(explanation)
        self.cause = cause


@dataclass(slots=True)
class Target:
    """What a device is asked for at one time, in its joint order, before any filter."""

    stamp: int
    source: str
    mode: Mode
    timeout: int | None = None
    """None for a goal, which can't go stale."""
    dense: bool = False
    """The next target comes within a tick, so a smooth series can pass unchanged."""
    position: Vector | None = None
    velocity: Vector | None = None
    effort: Vector | None = None
    kp: Vector | None = None
    kd: Vector | None = None
    presses: bool = False
    """It comes from a command that controls force, so the tool may be sent into the scene."""


def is_stream(command: JointCommand | ToolCommand) -> bool:
    """Whether more commands must follow it. If not, it is a goal."""
    if isinstance(command, ToolCommand):
        return command.is_stream
    return command.period != 0 or command.position is None or command.kp is not None


def timeout_for(period: float, rules: Rules) -> int:
    """Nanoseconds after which a stream that is sent every `period` seconds is stale."""
    return nanoseconds(rules.timeout or max(DEFAULT_TIMEOUT, 3 * period))


def check_period(period: float) -> None:
    if not 0 <= period <= LONGEST_PERIOD:
        raise Drop("bad_value", f"period must be from 0 to {LONGEST_PERIOD:g} s")


def joint_order(names: Sequence[str], device: Device) -> Sequence[int]:
    """For each of the device's joints, its index among `names`."""
    if names == device.joints:
        return range(len(names))
    check_names(names, device)
    for joint in device.joints:
        if joint not in names:
            joints = ", ".join(device.joints)
            raise Drop("bad_joints", f"{joint} is missing; name each of {joints} once")
    return [names.index(joint) for joint in device.joints]


def check_names(names: Sequence[str], device: Device) -> None:
    """Each name must be a joint of the device, and stand only once."""
    for name in names:
        if name not in device.joints:
            joints = ", ".join(device.joints)
            raise Drop("bad_joints", f'there is no joint "{name[:60]}"; the joints are {joints}')
    if len(set(names)) < len(names):
        raise Drop("bad_joints", "a joint is named twice")


def check_plausible(values: Vector, what: str) -> None:
    largest = np.abs(values).max()
    if not largest < PLAUSIBLE:  # written so as to catch NaN
        raise Drop("bad_value", f"{what} holds {largest:g}")


def in_order(values: Vector, what: str, order: Sequence[int]) -> Vector:
    """A checked copy of a command's array, in the device's joint order."""
    if values.shape != (len(order),):
        raise Drop("bad_shape", f"{what} has {values.size} values for {len(order)} joints")
    # Once a tick, on a cold cache, lists are several times quicker than NumPy.
    numbers = values.tolist()
    if not math.hypot(*numbers) < PLAUSIBLE:
        check_plausible(values, what)
    if isinstance(order, range) and values.dtype is _FLOAT:
        return values.copy()
    return np.array([numbers[index] for index in order], float)


def admit(command: JointCommand, device: Device, rules: Rules, now: int) -> Target:
    order = joint_order(command.name, device)
    arrays = {}
    for name in ARRAYS:
        values = getattr(command, name)
        if values is not None:
            arrays[name] = in_order(values, name, order)
    mode = _MODES.get(tuple(arrays))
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
    """Whether the feed-forward would carry the joint too far past its setpoint."""
    return abs(effort + kd * velocity) >= kp * FARTHEST_STRAY * scale


def _check_mode(mode: Mode, arrays: dict[str, Vector], device: Device, rules: Rules) -> None:
    keeps_moving = mode in ("velocity", "effort")
    if mode == "pd":
        kp = arrays["kp"].tolist()
        kd = arrays["kd"].tolist()
        if min(kp + kd) < 0:
            raise Drop("bad_value", "a gain is negative")
        keeps_moving = 0 in kp  # with no stiffness, it is a velocity or an effort command
        if "velocity" in arrays or "effort" in arrays:
            zero = _zeros(len(kp))
            velocity = arrays.get("velocity", zero).tolist()
            effort = arrays.get("effort", zero).tolist()
            keeps_moving = any(map(_strays, velocity, effort, kp, kd, cycle(rules.per_radian)))
    if mode not in rules.modes:
        raise Drop("mode_refused", f"its driver takes only {', '.join(rules.modes)} commands")
    if keeps_moving and not rules.allow_rate_modes:
        raise Drop(
            "mode_refused",
            "it has no watchdog, so a crash would leave this command running; "
            "set allow_without_watchdog: true in the station file to accept that",
        )
    pushes = mode == "effort" or ("effort" in arrays and any(arrays["effort"].tolist()))
    if pushes and math.inf in device.limits.effort:
        raise Drop("mode_refused", "an effort needs limits.effort in the station file")
