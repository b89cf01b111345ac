"""Runs and judges one trial in lockstep."""

import functools
import math
import shutil
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.hal.imperfections import START, draw
from robot_io.ipc.episodes import act_on_episode
from robot_io.nodes.base.plan import Plan
from robot_io.runtime.lockstep import Lockstep
from robot_io.sim2real.evaluation.checks import Scene
from robot_io.sim2real.evaluation.failures import TrialLog
from robot_io.sim2real.evaluation.task import Task
from robot_io.sim2real.evaluation.trial_setup import BAGS, Bench, Result, Setup, Trial
from robot_io.timing.clock import SECOND

_PERIOD = SECOND // 50
LONGEST_START = 60 * SECOND


def run_trial(bench: Bench, trial: Trial) -> Result:
    """A failure is run again for its bag, and without its imperfections to see if they did it."""
    imperfections = bench.imperfections(trial)
    keep = bench.setup.bags
    draft = bench.bags / f".{trial.name}.part"
    shutil.rmtree(draft, ignore_errors=True)  # of an interrupted evaluation
    plan = bench.plan_for(trial.seed, imperfections, draft if keep == "all" else None)
    result = _run(plan, bench.task, trial)
    if not result.success:
        starts = {name: v for name, v in imperfections.items() if name.startswith(START)}
        if result.kind in ("", "safety-induced") and starts != imperfections:
            key = (trial.seed, repr(starts))
            if key not in bench.succeeds_unimpaired:
                plan = bench.plan_for(trial.seed, starts, None)
                bench.succeeds_unimpaired[key] = _run(plan, bench.task, trial).success
            if bench.succeeds_unimpaired[key]:
                result.kind = "domain shift"
        result.kind = result.kind or "policy"
        result.kind_from = "log"
        if keep == "failures":
            again = _run(bench.plan_for(trial.seed, imperfections, draft), bench.task, trial)
            if (again.success, again.time) != (result.success, result.time):
                result.reason += " It went otherwise when it was run again for its bag."
    if draft.is_dir():
        result.bag = keep_bag(next(draft.glob("episode_*")), bench, trial)
        shutil.rmtree(draft)
    return result


def keep_bag(episode: Path, bench: Bench, trial: Trial) -> str:
    shutil.rmtree(bench.bags / trial.name, ignore_errors=True)  # its result was never written
    episode.rename(bench.bags / trial.name)
    return f"{BAGS}/{trial.name}"


def run_elsewhere(setup: Setup, definition: dict[str, Any], trial: Trial) -> Result:
    """In another process, or on another computer."""
    bench = _bench(setup, *definition.values())
    if bench.definition != definition:
        raise InputError(
            "a worker has another task, station or policy under the same path. Give every "
            "worker the same files, and leave them unchanged while it runs."
        )
    return run_trial(bench, trial)


@functools.lru_cache(maxsize=1)
def _bench(setup: Setup, *definition: str) -> Bench:
    return Bench(setup)


def _run(plan: Plan, task: Task, trial: Trial) -> Result:
    run = Lockstep(plan)
    try:
        log = TrialLog(plan, run.bus)
        run.start()
        success, reason, time, measures = _judge(run, task, log)
        if plan.record:
            outcome = "success" if success else "failure"
            act_on_episode(run.operator, "stop", outcome=outcome, notes=f"{trial.name}: {reason}")
    finally:
        run.stop()
    return Result(
        **trial._asdict(),
        success=success,
        time=time,
        reason=reason,
        kind="" if success else log.kind(),
        stop=log.stop.cause if log.stop else "",
        interventions=dict(sorted(log.interventions.items())),
        measures=measures,
        drawn=draw(plan.station.imperfections, plan.seed),
    )


def _judge(run: Lockstep, task: Task, log: TrialLog) -> tuple[bool, str, float, dict[str, float]]:
    node: Any = run.components[run.plan.station.connections[0].node]
    deadline = run.now + LONGEST_START
    while log.began is None and not log.stop and run.now < deadline:
        run.run_until(run.now + _PERIOD)
        log.receive()
    if log.began is None:
        return False, log.stop.reason if log.stop else "The policy never started.", 0.0, {}
    scene = Scene(node._driver.model, node._driver.data)
    limit = task.file.time_limit
    hold = task.file.hold
    met_since = math.inf
    end = log.began + round(limit * SECOND)
    while True:
        run.run_until(min(run.now - run.now % _PERIOD + _PERIOD, end))
        log.receive()
        scene.time = time = (run.now - log.began) / SECOND
        found = {check: check.measure(scene) for check in (*task.success, *task.failure)}
        measures = {check.label: value for check, (value, _) in found.items()}
        if log.stop:
            return False, log.stop.reason, time, measures
        for check in (check for check in task.failure if found[check][1]):
            return False, f"It failed on {check.label}: {found[check][0]:.3g}.", time, measures
        unmet = [f"{c.label} was {found[c][0]:.3g}" for c in task.success if not found[c][1]]
        met_since = math.inf if unmet else min(met_since, time)
        if task.success and time - met_since >= hold - 1e-9:
            return True, "It succeeded.", time, measures
        if run.now >= end:
            if not unmet and (hold == math.inf or not task.success):
                return True, "It succeeded.", time, measures
            lacking = ", and ".join(unmet) or f"success had not lasted {hold:g} s"
            return False, f"At the time limit, {lacking}.", time, measures
