"""The whole station's status, from every node's heartbeat. The worst state wins."""

from collections.abc import Mapping, Sequence

import msgspec

from robot_io.hal.status import Diagnostic, Diagnostics, Intervention, SafetyStatus
from robot_io.safety.peers import PEER_TIMEOUT
from robot_io.safety.state import SEVERITY, STOPPED

_OK = 0
_WARNING = 1
_ERROR = 2


def station_status(
    heartbeats: Mapping[str, SafetyStatus],
    safety_nodes: Sequence[str],
    now: int,
    interventions: Sequence[Intervention] = (),
) -> SafetyStatus:
    alive = {
        node: status for node, status in heartbeats.items() if now - status.stamp <= PEER_TIMEOUT
    }
    deciding = (alive[node] for node in safety_nodes if node in alive)
    worst = max(deciding, key=lambda status: SEVERITY[status.state])
    silent = {node: f"The node {node} is silent." for node in heartbeats if node not in alive}
    gone = [text for node, text in silent.items() if heartbeats[node].cause != "exit"]
    warnings = [warning for status in alive.values() for warning in status.warnings]
    return msgspec.structs.replace(
        worst,
        stamp=now,
        warnings=(*gone, *dict.fromkeys(warnings)),  # several nodes may give the same one
        devices=tuple(
            msgspec.structs.replace(device, problem=silent.get(node, device.problem))
            for node, status in heartbeats.items()
            for device in status.devices
        ),
        interventions=tuple(interventions),
    )


def diagnostics(status: SafetyStatus, totals: Mapping[tuple[str, str], int]) -> Diagnostics:
    """`totals` counts the interventions of each device's filters."""
    if status.state in STOPPED:
        level = _ERROR
    elif status.warnings:
        level = _WARNING
    else:
        level = _OK
    message = " ".join([status.reason, *status.warnings])
    entries = [Diagnostic("robot_io: safety", level, message, {"state": status.state})]
    for device in status.devices:
        values = {
            "rate": f"{device.rate:.1f}",
            "missed_ticks": str(device.missed_ticks),
            "owner": device.owner,
        }
        values |= {f"dropped.{cause}": str(count) for cause, count in device.dropped.items()}
        values |= {
            f"filter.{name}": str(count)
            for (owner, name), count in totals.items()
            if owner == device.name
        }
        level = _ERROR if device.problem else _OK
        message = device.problem or "OK"
        entries.append(Diagnostic(f"robot_io: {device.name}", level, message, values))
    return Diagnostics(stamp=status.stamp, entries=entries)
