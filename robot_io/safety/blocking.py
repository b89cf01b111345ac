"""Tells when a device's setpoint has come to rest short of its goal, and why."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.timing.clock import SECOND

BLOCKED_TIMEOUT = SECOND
STILL = 2e-3  # rad/s or m/s
_DITHER_TIMEOUT = 4 * SECOND
_DITHER_REACH = STILL * _DITHER_TIMEOUT / SECOND
_REACHED = 1e-3  # rad or m


class Standstill:
    """How long the setpoint has all but stood still."""

    def __init__(self, device: Device, sent: list[float]) -> None:
        self._least_step = STILL / device.rate
        self._sent = sent
        self._moved_at = 0

    def restart(self, now: int) -> None:
        self._moved_at = now

    def is_blocked(self, sent: list[float], commanded_at: int, now: int) -> bool:
        """Call it with each setpoint. A new command gets the whole timeout."""
        if math.dist(sent, self._sent) > self._least_step:
            self._moved_at = now
        self._sent = sent
        return now - max(self._moved_at, commanded_at) > BLOCKED_TIMEOUT


class Dither:
    """Whether the setpoint gets nowhere, though it never rests: a filter may rock it a little."""

    def __init__(self, sent: list[float]) -> None:
        self._anchor = sent
        self._left_at = 0

    def gets_nowhere(self, sent: list[float], is_held_back: bool, now: int) -> bool:
        """Call it with each setpoint."""
        if not is_held_back or math.dist(sent, self._anchor) > _DITHER_REACH:
            self._anchor = sent
            self._left_at = now
        return now - self._left_at > _DITHER_TIMEOUT

    def restart(self, now: int) -> None:
        self._left_at = now


def why_blocked(
    device: Device,
    goal: Vector,
    sent: Sequence[float],
    filters: Iterable[str],
    barrier_qp: BarrierQP | None,
) -> str:
    """Names the filter that keeps the setpoint from the goal, and what is in the way; if any."""
    if barrier_qp:
        for name in filters:
            if obstacle := barrier_qp.obstacle(name):
                return f"the filter {name} blocks it: {obstacle}"
    short = np.abs(goal - sent)
    if short.max() < _REACHED:
        return ""
    joint = device.joints[int(short.argmax())]
    return f"the filter joint_range blocks it: {joint} is at the end of its range"
