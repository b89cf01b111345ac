"""When an arm may be moved to its rest pose, and when it is near enough to be let go."""

import numpy as np

from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.safety.state import STOPPED, StateMachine
from robot_io.safety.turns import nearest_turn
from robot_io.station.spec.station import Rules

NEAR_REST = 0.2
"""Radians. The collision filter keeps an arm a little short of what it will lie on."""


def refuses_rest(device: Device, rules: Rules, machine: StateMachine) -> str:
    if machine.state in STOPPED:
        return f"The station has stopped; reset it first. {machine.reason} {_way_out(device)}"
    if device.kind == "arm" and rules.rest is None:
        return f"{device.name} has no `rest` pose, and would fall. {_way_out(device)}"
    if device.kind == "arm" and machine.state == "active" and rules.fallback in ("damp", "limp"):
        why = f"`relax` disables it first, and it has `fallback: {rules.fallback}`"
        return f"{device.name} would fall: {why}. {_way_out(device)}"
    if device.kind == "legs":
        return f"{device.name} would fall, since legs are not moved to rest. {_way_out(device)}"
    return ""


def distance_from_rest(device: Device, rules: Rules, state: JointState) -> str:
    """In words, if it is too far."""
    if rules.rest is None:
        return ""
    error = np.abs(nearest_turn(device, np.array(rules.rest), state.position) - state.position)
    worst = int((error / rules.per_radian).argmax())
    if np.all(error <= NEAR_REST * np.array(rules.per_radian)):
        return ""
    return (
        f"{device.name} still holds: {device.joints[worst]} stopped {error[worst]:.2f} short of "
        f"its rest pose. {_way_out(device)}"
    )


def _way_out(device: Device) -> str:
    return f"To let go where it is, support {device.name} by hand and run `robot-io relax --here`."
