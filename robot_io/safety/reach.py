"""A tool's target in a schedule. What a solver makes of it is filtered like any joint target."""

import math
from abc import ABC, abstractmethod

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ToolCommand
from robot_io.safety.admission import PLAUSIBLE, Drop, Target, check_period, timeout_for
from robot_io.station.spec.station import Rules


class ToolSolver(ABC):
    """Turns an arm's tool commands into joint positions."""

    problem = ""
    """Why the arm must stop, once the solver can't go on."""

    def take_problem(self) -> str:
        problem = self.problem
        self.problem = ""
        return problem

    @abstractmethod
    def prepare(self, command: ToolCommand) -> None:
        """Raises Drop if it can't follow this command."""

    @abstractmethod
    def aim(self, command: ToolCommand, afresh: bool) -> None:
        """`afresh` unless it goes on from the command before."""

    @abstractmethod
    def step(self, now: int) -> tuple[Vector, bool]:
        """This tick's joint positions, and whether they are the last."""

    @abstractmethod
    def distance_to_goal(self) -> tuple[float, float]:
        """From the measured tool to what was commanded: metres, and radians if that was given."""


class Reach:
    """One accepted tool command."""

    def __init__(
        self, command: ToolCommand, solver: ToolSolver | None, rules: Rules, now: int
    ) -> None:
        if solver is None:
            raise Drop("mode_refused", "only an arm takes a target for its tool")
        _check(command)
        solver.prepare(command)
        self._command = command
        self._solver = solver
        self.stamp = command.stamp or now
        self.source = command.source
        self.timeout = timeout_for(command.period, rules) if command.is_stream else None

    def begin(self, afresh: bool) -> None:
        self._solver.aim(self._command, afresh)

    def sample(self, now: int) -> Target:
        position, last = self._solver.step(now)
        return Target(
            self.stamp,
            self.source,
            "position",
            timeout=self.timeout,
            dense=not last,
            position=position,
            presses=self._command.yields,
        )


def _check(command: ToolCommand) -> None:
    for name, size in (("position", 3), ("orientation", 4), ("force", 3)):
        values = getattr(command, name)
        if values is None:
            continue
        if values.shape != (size,):
            raise Drop("bad_shape", f"{name} has {values.size} values, not {size}")
        largest = float(np.abs(values).max())
        if not largest < PLAUSIBLE:  # true of NaN too
            raise Drop("bad_value", f"{name} holds {largest:g}")
    if command.orientation is not None and abs(math.hypot(*command.orientation) - 1) > 0.1:
        raise Drop("bad_value", "orientation is not a unit quaternion x, y, z, w")
    if command.relative_to not in ("", "target", "measured"):
        raise Drop("bad_shape", "relative_to must be empty, target or measured")
    if command.frame not in ("", "world", "tool"):
        raise Drop("bad_shape", "frame must be world or tool")
    check_period(command.period)
