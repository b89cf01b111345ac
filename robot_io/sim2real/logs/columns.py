"""Tells which columns of a table are commanded and which measured, from their names."""

from collections.abc import Sequence
from typing import NamedTuple

from robot_io.errors import InputError
from robot_io.sim2real.logs.table import Table, words_of

_COMMANDED = {"target", "goal", "command", "commanded", "cmd", "setpoint", "desired", "des"}
_COMMANDED |= {"commands", "action", "ref", "reference", "sent"}
_MEASURED = {"measured", "meas", "actual", "present", "state", "observation", "obs", "feedback"}
_MEASURED |= {"tcp", "tool", "position", "pos", "angle", "q", "rad", "m"}


class Columns(NamedTuple):
    """What the user named. The rest is found."""

    time: str | None = None
    commanded: Sequence[str] = ()
    measured: Sequence[str] = ()
    time_unit: str | None = None


def subject_of(column: str) -> tuple[str, ...]:
    """Of `target_x` and `tcp_x` alike, x."""
    return tuple(word for word in words_of(column) if word not in _COMMANDED | _MEASURED)


def pairs_in(table: Table, named: Columns) -> list[tuple[str, str]]:
    if len(named.commanded) != len(named.measured):
        raise InputError("Give one --measured for each --commanded, in the same order.")
    if named.commanded:
        pairs = zip(named.commanded, named.measured, strict=True)
        return [(table.find(commanded), table.find(measured)) for commanded, measured in pairs]
    commands = [name for name in table.names if _COMMANDED.intersection(words_of(name))]
    found = []
    for command in commands:
        others = (name for name in table.names if name and name not in commands)
        partners = [name for name in others if subject_of(name) == subject_of(command)]
        found += [(command, partner) for partner in partners if len(partners) == 1]
    measured = [name for name in table.names if _MEASURED.intersection(words_of(name))]
    measured = [name for name in measured if name not in commands]
    if not found and len(table.names) == 3 and len(commands) == len(measured) == 1:
        found = [(commands[0], measured[0])]  # beside the time, there is nothing else
    if not found:
        raise InputError(
            f"{table.path}: no column is named as a command with its measurement, as in target_x "
            f"and actual_x. Name them with --commanded and --measured. {table.choices()}"
        )
    return found
