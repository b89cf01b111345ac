"""Keeps a source's commands in order, although they reach a device on several streams."""

from collections.abc import Sequence
from operator import attrgetter

from robot_io.hal.commands import Command
from robot_io.timing.clock import SECOND

LONGEST_DELAY = SECOND
"""A command that seems older than this comes from a clock that was set back, and is obeyed."""
_MOST_SOURCES = 64


class CommandOrder:
    """Joint commands, tool commands and trajectories have a stream each, and so can overtake one
    another. A step that arrived after its source's release would claim the device again, and then
    go stale.
    """

    def __init__(self) -> None:
        self._newest: dict[str, Command] = {}

    def merge(self, commands: Sequence[Command]) -> Sequence[Command]:
        """In the order in which they were issued, less those that a later one has overtaken."""
        if len(commands) > 1:
            commands = sorted(commands, key=attrgetter("issued"))
        return [command for command in commands if self._admits(command)]

    def _admits(self, command: Command) -> bool:
        newest = self._newest.get(command.source)
        if newest is not None and _has_overtaken(newest, command):
            return False
        if newest is None and len(self._newest) >= _MOST_SOURCES:
            self._newest.clear()
        self._newest[command.source] = command
        return True


def _has_overtaken(newest: Command, command: Command) -> bool:
    if type(newest) is type(command):  # each stream keeps its own order
        return False
    return command.issued != 0 and 0 < newest.issued - command.issued < LONGEST_DELAY
