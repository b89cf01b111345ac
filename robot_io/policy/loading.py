"""Loads a policy together with the station that it needs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from robot_io.files.yaml_file import Document
from robot_io.hal.driver import Mode
from robot_io.policy.engines.engine import Engine
from robot_io.policy.ignored_keys import note_ignored_keys
from robot_io.policy.places import Untracked
from robot_io.policy.policy import Policy
from robot_io.policy.source import read_manifest
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import Station


def load_policy(
    source: Path | Document,
    station: Station,
    backends: Mapping[str, str] | None = None,
    engine: Engine | None = None,
) -> Policy:
    """The policy's `needs.station` gains a simulated `pose` device for each object it observes."""
    document = read_manifest(source) if isinstance(source, Path) else source
    tracked: dict[str, dict[str, Any]] = {}
    while True:
        try:
            return _with_notes(_within_modes(Policy(document, station, engine), station))
        except Untracked as untracked:
            tracked[untracked.name] = untracked.device
            station = load_station(station.files[0], backends, tracked)


def lacking_modes(policy: Policy, modes: Mapping[str, Sequence[Mode]]) -> list[str]:
    """A sentence for each output that is beyond its device's `modes`."""
    problems = []
    for action in policy.actions:
        name = action.device.name
        needed = action.mode
        if action.gains:
            needed = "pd" if action.gains["kp"].all() else "effort"  # with no stiffness, it is one
        elif needed not in ("velocity", "effort"):
            needed = "position"
        if name in modes and needed not in modes[name]:
            problems.append(
                f"the policy gives {name} {needed} commands, but its driver takes only "
                f"{', '.join(modes[name])}."
            )
    return problems


def _with_notes(policy: Policy) -> Policy:
    """The station's notes are those that a launch and `check` show, so the manifest's join them."""
    note_ignored_keys(policy)
    station = policy.needs.station
    notes = tuple(dict.fromkeys([*station.notes, *policy.document.notes]))
    policy.needs.station = msgspec.structs.replace(station, notes=notes)
    return policy


def _within_modes(policy: Policy, station: Station) -> Policy:
    modes = {name: rules.modes for name, rules in station.rules.items()}
    if problems := lacking_modes(policy, modes):
        policy.engine.close()
        fix = "Change the output's `mode` or gains, or the device's `hardware`."
        raise policy.document.error(("outputs",), f"{problems[0]} {fix}")
    return policy
