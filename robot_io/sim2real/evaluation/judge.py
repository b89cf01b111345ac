"""Decides from the simulator's truth whether an attempt at a task has ended, and how."""

import math
from typing import Any, NamedTuple, Protocol

from robot_io.errors import InputError
from robot_io.hal.simulator import Simulator
from robot_io.nodes.device.node import DeviceNode
from robot_io.runtime.lockstep import Lockstep
from robot_io.sim2real.evaluation.checks import Scene
from robot_io.sim2real.evaluation.task import Task
from robot_io.timing.clock import SECOND

JUDGING_PERIOD = SECOND // 50
_ROUNDING = 1e-9  # seconds


class World(Protocol):
    """MuJoCo's model and data: the simulator's, or a copy of an emulated world's."""

    model: Any
    data: Any


class Verdict(NamedTuple):
    """Where an attempt stands."""

    ended: bool
    success: bool
    reason: str
    time: float
    measures: dict[str, float]
    """Each check's value."""
    timed_out: bool = False
    """It failed only because the time limit came."""


class Judge:
    """Follows one attempt, from the scene as it is when the judge is made."""

    def __init__(self, task: Task, world: World) -> None:
        self._task = task
        self._scene = Scene(world.model, world.data)
        self._met_since = math.inf

    def judge(self, time: float, stop: str | None = None) -> Verdict:
        """`time` is in seconds from the start. `stop` is the reason of a safety stop, if any."""
        task = self._task
        hold = task.file.hold
        self._scene.time = time
        values = {}
        is_met = {}
        for check in (*task.success, *task.failure):
            values[check], is_met[check] = check.measure(self._scene)
        measures = {check.label: value for check, value in values.items()}
        if stop is not None:
            return Verdict(True, False, stop, time, measures)
        for check in task.failure:
            if is_met[check]:
                reason = f"It failed on {check.label}: {values[check]:.3g}."
                return Verdict(True, False, reason, time, measures)
        unmet = [f"{c.label} was {values[c]:.3g}" for c in task.success if not is_met[c]]
        self._met_since = math.inf if unmet else min(self._met_since, time)
        is_over = time >= task.file.time_limit - _ROUNDING
        has_held = task.success and time - self._met_since >= hold - _ROUNDING
        has_lasted = is_over and not unmet and (hold == math.inf or not task.success)
        if has_held or has_lasted:
            return Verdict(True, True, "It succeeded.", time, measures)
        if is_over:
            lacking = ", and ".join(unmet) or f"success had not lasted {hold:g} s"
            return Verdict(True, False, f"At the time limit, {lacking}.", time, measures, True)
        return Verdict(False, False, "", time, measures)


def simulator_of(run: Lockstep) -> Simulator:
    for node in run.components.values():
        if isinstance(node, DeviceNode) and node.simulator:
            return node.simulator
    raise InputError("a task file's checks need a simulated device, and this station has none.")
