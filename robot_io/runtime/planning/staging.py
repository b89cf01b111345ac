"""Decides a run's release stage."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from robot_io.errors import InputError
from robot_io.launch_args.arguments import Arguments
from robot_io.runtime.planning import releases
from robot_io.station.spec.station import Station

if TYPE_CHECKING:
    from robot_io.policy.policy import Policy


def staged(
    station: Station, arguments: Arguments, policy: "Policy | None", ledger: Path | None = None
) -> Station:
    """The station, tightened if its stage calls for that. A lift is recorded here."""
    ledger = ledger or releases.ledger()
    name = arguments.stage
    note = ""
    lifted = False
    if name == "rehearsal" and (station.on_hardware or not station.emulated):
        raise InputError("stage: a rehearsal runs on emulators alone. Use backend:=emulated.")
    if policy and releases.real_movers(station) and not arguments.shadow and name != "constrained":
        manifest = str(policy.document.path)
        identity = releases.identity(station, policy)
        untried = "This policy has not passed a constrained evaluation on this station"
        if not policy.model_path:
            untried = "A server's model can't be seen, so no evaluation can vouch for it"
        if policy.model_path and releases.is_released(identity, ledger):
            name = "full"
            note = "This policy has passed a constrained evaluation on this station."
        elif name == "full":
            releases.record("lifted", identity, ledger, policy=manifest, station=station.files[0])
            note = f"{untried}. stage:=full lifts its limits; {ledger} records that."
            lifted = True
        else:
            name = "constrained"
            note = f"{untried}. "
    if name == "constrained":
        from robot_io.runtime.planning.constraining import constrain

        station = constrain(station, policy.start if policy else {})
        note += f"It runs constrained: {_in_words(station)}. To lift that, add stage:=full"
    stage = replace(station.stage, name=name, note=note, lifted=lifted)
    notes = (*station.notes, note) if note else station.notes
    return replace(station, stage=stage, notes=notes)


def _in_words(station: Station) -> str:
    limit = station.stage.constraints
    kinds = {device.kind for device in station.actuated}
    parts = []
    if kinds & {"arm", "gripper"}:
        parts.append(f"{limit.speed:.0%} of the speed")
    if any(rules.force < math.inf for rules in station.rules.values()):
        parts.append(f"{limit.force:.0%} of the force sensors' limits")
    if kinds & {"gripper", "hand"}:
        parts.append(f"{limit.force:.0%} of a grip's effort, if its driver sets one")
    if "arm" in kinds:
        parts.append(f"the tool within {limit.tool_speed:g} m/s and a smaller box")
    if "legs" in kinds:
        parts.append(f"cmd_vel within {list(limit.cmd_vel)}")
    parts.append(f"{limit.trials} trials")
    return ", ".join(parts)
