"""What a stop does to a device."""

from typing import Literal

from robot_io.hal.device import Device
from robot_io.hal.driver import Stop
from robot_io.hal.status import Cause
from robot_io.safety.state import MAY_GO_HOME, Fault
from robot_io.station.spec.station import Rules

Reaction = Literal["brake", "go_home", "give_way", "leave_holding", "damp", "limp"]
"""
- `brake`: it brakes within its limits, and goes on getting that setpoint, if it is powered.
- `go_home`: slowly, and through the filters.
- `give_way`: its setpoint comes back to where it is, so it won't spring when it is freed.
- `leave_holding`: once braked it is sent nothing more, so it gets no old target if it recovers.
- `damp`, `limp`: it is let go at once.
"""

_REACH_UNPOWERED_LEGS: tuple[Cause, ...] = ("restart", "estop", "disable")


def reaction_to(fault: Fault, device: Device, rules: Rules, is_powered: bool) -> Reaction:
    """`is_powered` says whether this node has powered the device."""
    if rules.fallback == "damp" or rules.fallback == "limp":
        # Legs that we never powered may still obey what a dead node last sent them.
        if is_powered or (device.kind == "legs" and fault.cause in _REACH_UNPOWERED_LEGS):
            return rules.fallback
        return "brake"
    if not is_powered:
        return "brake"
    if fault.device == device.name:
        return "give_way" if fault.cause == "tracking_error" else "leave_holding"
    if rules.fallback == "home" and fault.cause in MAY_GO_HOME:
        return "go_home"
    return "brake"


def last_stop(rules: Rules) -> Stop:
    """How a device is left when its node ends. Nothing could take it home."""
    return "hold" if rules.fallback == "home" else rules.fallback
