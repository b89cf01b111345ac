"""Tells which columns of a table are commanded and which measured, and of which joint."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_io.errors import InputError
from robot_io.recording.read.joint_order import order_by_fit
from robot_io.sim2real.logs.cells import NUMERIC
from robot_io.sim2real.logs.delay import Signal
from robot_io.sim2real.logs.table import Table, words_of

_COMMANDED = {"target", "goal", "command", "commanded", "cmd", "setpoint", "desired", "des"}
_COMMANDED |= {"commands", "action", "ref", "reference", "sent"}
_MEASURED = {"measured", "meas", "actual", "present", "state", "observation", "obs", "feedback"}
_MEASURED |= {"tcp", "tool", "position", "pos", "angle", "q", "rad", "m"}
# `rostopic echo -p` and PlotJuggler name a column by its path in a message.
_ROS_PATH = re.compile(r"field\.|/\w+/|\w+/\w+/", re.IGNORECASE)
_ROS_POSITION = re.compile(r"[./](positions?|data)[.\[/]?(\d*)\]?$", re.IGNORECASE)
_ROS_NAME = re.compile(r"(.*[./])(?:joint_names|name)[.\[/]?(\d+)\]?", re.IGNORECASE)
_NO_POSITION = {"error", "output", "velocity", "effort"}


class Columns(NamedTuple):
    """What the user named. The rest is found."""

    time: str | None = None
    commanded: Sequence[str] = ()
    measured: Sequence[str] = ()
    """Each may be JOINT=COLUMN."""
    time_unit: str | None = None
    units: str | None = None
    """Of a dataset's joints."""


class ColumnPair(NamedTuple):
    """A command's column, and that of its measurement."""

    commanded: str
    measured: str
    joint: str = ""
    """If the user or the table's cells say whose they are."""


def subject_of(column: str) -> tuple[str, ...]:
    """Of `target_x` and `tcp_x` alike, x."""
    return tuple(word for word in words_of(column) if word not in _COMMANDED | _MEASURED)


def pairs_in(table: Table, named: Columns) -> list[ColumnPair]:
    if len(named.commanded) != len(named.measured):
        raise InputError("Give one --measured for each --commanded, in the same order.")
    if named.commanded:
        return [_named(table, *pair) for pair in zip(named.commanded, named.measured, strict=True)]
    positions = [name for name in table.names if _is_ros_position(name)]
    found = _by_subject(positions) or _of_pid_states(table.names) or _by_fit(table, positions)
    found = found or _by_subject(table.names)
    commands = [name for name in table.names if _is_command(name)]
    measured = [name for name in table.names if _MEASURED.intersection(words_of(name))]
    measured = [name for name in measured if name not in commands]
    if not found and len(table.names) == 3 and len(commands) == len(measured) == 1:
        found = [(commands[0], measured[0])]  # beside the time, there is nothing else
    if not found:
        raise InputError(
            f"{table.path}: no column is named as a command with its measurement, as in target_x "
            f"and actual_x. Name them with --commanded and --measured. {table.choices()}"
        )
    return [ColumnPair(*pair, _joint_in_cells(table, *pair)) for pair in found]


def joint_of(pair: ColumnPair, joints: Sequence[str]) -> str | None:
    """Which of a station's joints the pair is of."""
    if pair.joint:
        return pair.joint if pair.joint in joints else None
    for name in (pair.measured, pair.commanded):
        for joint in joints:
            if subject_of(joint) == subject_of(name) or f"/{joint.lower()}/" in name.lower():
                return joint
    return None


def _named(table: Table, commanded: str, measured: str) -> ColumnPair:
    joint = ""
    if "=" in measured and measured not in table.names:
        joint, measured = measured.split("=", 1)
    pair = table.find(commanded), table.find(measured)
    return ColumnPair(*pair, joint or _joint_in_cells(table, *pair))


def _is_command(name: str) -> bool:
    return bool(_COMMANDED.intersection(words_of(name)))


def _is_ros_position(name: str) -> bool:
    is_field = _ROS_PATH.match(name) and _ROS_POSITION.search(name)
    return bool(is_field) and not _NO_POSITION.intersection(words_of(name))


def _by_subject(names: Sequence[str]) -> list[tuple[str, str]]:
    others = [name for name in names if name and not _is_command(name)]
    subjects = [subject_of(name) for name in others]
    return [
        (name, others[subjects.index(subject_of(name))])
        for name in names
        if _is_command(name) and subjects.count(subject_of(name)) == 1
    ]


def _of_pid_states(names: Sequence[str]) -> list[tuple[str, str]]:
    """A JointControllerState's `command` is the effort that its PID loop gives, and no target."""
    by_words = {words_of(name): name for name in names}
    pairs = []
    for words, name in by_words.items():
        measured = by_words.get((*words[:-2], "process", "value"))
        if measured and words[-2:] == ("set", "point"):
            pairs.append((name, measured))
    return pairs


def _by_fit(table: Table, positions: Sequence[str]) -> list[tuple[str, str]]:
    """For the columns of two topics. A forward controller's commands name no joints."""
    commands = [name for name in positions if _is_command(name) or "trajectory" in words_of(name)]
    measured = [name for name in positions if name not in commands and "position" in name.lower()]
    if not 0 < len(commands) <= len(measured):
        return []
    commanded = np.array([_in_every_row(table, name) for name in commands])
    followed = np.array([_in_every_row(table, name) for name in measured])
    errors = np.array([((followed - row) ** 2).mean(axis=1) for row in commanded])
    return [(name, measured[at]) for name, at in zip(commands, order_by_fit(errors), strict=True)]


def _in_every_row(table: Table, name: str) -> np.ndarray:
    """Each topic has rows of its own, in which the others' cells are empty."""
    values = table.column(name)
    rows = np.arange(len(values), dtype=float)
    known = Signal(rows, values).known()
    return known.at(rows) if len(known.times) else np.zeros_like(rows)


def _joint_in_cells(table: Table, commanded: str, measured: str) -> str:
    """A ROS message lists its joints' names, and then numbers its arrays in that order."""
    if not table.has_header:
        return _joint_without_header(table, int(commanded) - 1, int(measured) - 1)
    if not (index := _ROS_POSITION.search(measured)):
        return ""
    for name in table.names:
        match = _ROS_NAME.fullmatch(name)
        if match and match[2] == index[2] and measured.startswith(match[1]):
            return table.first_text(name)
    return ""


def _joint_without_header(table: Table, *columns: int) -> str:
    """In `ros2 topic echo --csv`, the header's three cells come first, then names and positions."""
    names = []
    for column in table.names[3:]:
        text = table.first_text(column)
        if not text or NUMERIC.fullmatch(text):
            break
        names.append(text)
    places = (column - 3 - len(names) for column in columns)
    return next((names[place] for place in places if 0 <= place < len(names)), "")
