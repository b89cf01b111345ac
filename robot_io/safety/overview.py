"""The whole station's status, from every node's heartbeat. The worst state wins."""

from collections.abc import Mapping, Sequence

import msgspec

from robot_io.hal.status import Diagnostic, Diagnostics, Intervention, SafetyStatus
from robot_io.safety.node_safety import PEER_TIMEOUT
from robot_io.safety.state import SEVERITY


def station_status(
    heard: Mapping[str, SafetyStatus],
    guards: Sequence[str],
    now: int,
    interventions: Sequence[Intervention] = (),
) -> SafetyStatus:
    alive = {node: status for node, status in heard.items() if now - status.stamp <= PEER_TIMEOUT}
    worst = max(
        (alive[node] for node in guards if node in alive), key=lambda status: SEVERITY[status.state]
    )
    silent = {node: f"The node {node} is silent." for node in heard if node not in alive}
    gone = [text for node, text in silent.items() if heard[node].cause != "exit"]
    warnings = [warning for status in alive.values() for warning in status.warnings]
    return msgspec.structs.replace(
        worst,
        stamp=now,
        warnings=(*gone, *dict.fromkeys(warnings)),  # several nodes may give the same one
        devices=tuple(
            msgspec.structs.replace(device, problem=silent.get(node, device.problem))
            for node, status in heard.items()
            for device in status.devices
        ),
        interventions=tuple(interventions),
    )


def diagnostics(status: SafetyStatus, totals: Mapping[tuple[str, str], int]) -> Diagnostics:
    """`totals` counts the interventions of each device's filters."""
    level = 2 if SEVERITY[status.state] > SEVERITY["idle"] else int(bool(status.warnings))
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
        entries.append(
            Diagnostic(
                f"robot_io: {device.name}", 2 * bool(device.problem), device.problem or "OK", values
            )
        )
    return Diagnostics(stamp=status.stamp, entries=entries)
