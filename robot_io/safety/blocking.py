"""Says why a device has come to rest short of its goal."""

from collections.abc import Iterable, Sequence

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device
from robot_io.safety.barrier_qp import BarrierQP

_REACHED = 1e-3  # rad or m


def why_blocked(
    device: Device,
    goal: Vector,
    sent: Sequence[float],
    filters: Iterable[str],
    steering: BarrierQP | None,
) -> str:
    """A warning that names the filter and what is in the way; nothing if the goal was reached."""
    short = np.abs(goal - sent)
    if short.max() < _REACHED:
        return ""
    blocked = f"{device.name}: the goal was not reached; the filter"
    for name in filters:
        if steering and (obstacle := steering.obstacle(name)):
            return f"{blocked} {name} blocks it: {obstacle}."
    joint = device.joints[int(short.argmax())]
    return f"{blocked} joint_range blocks it: {joint} is at the end of its range."
