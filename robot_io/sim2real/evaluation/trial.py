"""Runs and judges one trial in lockstep."""

import functools
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.hal.imperfections import START, draw
from robot_io.ipc.episodes import act_on_episode
from robot_io.ipc.operator import Operator
from robot_io.nodes.base.plan import Plan
from robot_io.runtime.lockstep import Lockstep
from robot_io.sim2real.evaluation.failures import TrialLog
from robot_io.sim2real.evaluation.judge import JUDGING_PERIOD, Judge, Verdict, simulator_of
from robot_io.sim2real.evaluation.task import Task
from robot_io.sim2real.evaluation.trial_setup import BAGS, Bench, Result, Setup, Trial
from robot_io.sim2real.evaluation.video import Film, save_video
from robot_io.timing.clock import SECOND

LONGEST_START = 60 * SECOND


def run_trial(bench: Bench, trial: Trial) -> Result:
    """A failure is run again for its bag, and without its imperfections to see if they did it."""
    imperfections = bench.imperfections(trial)
    keep = bench.setup.bags
    draft = bench.bags / f".{trial.name}.part"
    shutil.rmtree(draft, ignore_errors=True)  # of an interrupted evaluation
    plan = bench.plan_for(trial.seed, imperfections, draft if keep == "all" else None)
    film = Film()
    result = _run(plan, bench.task, trial, film)
    if not result.success:
        blame(bench, result, _run)
        if keep == "failures":
            plan = bench.plan_for(trial.seed, imperfections, draft)
            again = _run(plan, bench.task, trial, film)
            if (again.success, again.time) != (result.success, result.time):
                result.reason += " It went otherwise when it was run again for its bag."
    if draft.is_dir():
        result.bag = keep_bag(next(draft.glob("episode_*")), bench, trial)
        shutil.rmtree(draft)
        if not result.success:
            result.video = save_video(bench, trial, film)
    return result


def blame(bench: Bench, result: Result, run: Callable[[Plan, Task, Trial], Result]) -> None:
    """Gives a failure its kind. For that, `run` may try its seed without the imperfections."""
    trial = result.trial
    imperfections = bench.imperfections(trial)
    starts = {name: v for name, v in imperfections.items() if name.startswith(START)}
    if result.kind in ("", "safety-induced") and starts != imperfections:
        key = (trial.seed, repr(starts))
        if key not in bench.succeeds_unimpaired:
            plan = bench.plan_for(trial.seed, starts, None)
            bench.succeeds_unimpaired[key] = run(plan, bench.task, trial).success
        if bench.succeeds_unimpaired[key]:
            result.kind = "domain shift"
    result.kind = result.kind or "policy"
    result.kind_from = "log"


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


def _run(plan: Plan, task: Task, trial: Trial, film: Film | None = None) -> Result:
    run = Lockstep(plan)
    try:
        log = TrialLog(plan, run.bus)
        run.start()
        verdict = _watch(run, task, log, film if plan.record else None)
        result = result_of(plan, trial, verdict, log)
        data = simulator_of(run).data
        joints = (joint for device in plan.station.actuated for joint in device.joints)
        result.joints = [round(float(data.joint(joint).qpos[0]), 8) for joint in joints]
        if plan.record:
            end_episode(run.operator, trial, verdict)
    finally:
        run.stop()
    return result


def end_episode(operator: Operator, trial: Trial, verdict: Verdict) -> None:
    outcome = "success" if verdict.success else "failure"
    act_on_episode(operator, "stop", outcome=outcome, notes=f"{trial.name}: {verdict.reason}")


def never_started(log: TrialLog) -> Verdict:
    reason = log.stop.reason if log.stop else "The policy never started."
    return Verdict(ended=True, success=False, reason=reason, time=0.0, measures={})


def result_of(plan: Plan, trial: Trial, verdict: Verdict, log: TrialLog) -> Result:
    return Result(
        **trial._asdict(),
        success=verdict.success,
        time=verdict.time,
        reason=verdict.reason,
        kind="" if verdict.success else log.kind(),
        stop=log.stop.cause if log.stop else "",
        interventions=dict(sorted(log.interventions.items())),
        measures=verdict.measures,
        drawn=draw(plan.station.imperfections, plan.seed),
    )


def _watch(run: Lockstep, task: Task, log: TrialLog, film: Film | None) -> Verdict:
    simulator = simulator_of(run)
    launched = run.now

    def advance(until: int) -> None:
        run.run_until(until)
        log.receive()
        if film:
            film.add(simulator, (run.now - launched) / SECOND)

    while log.began is None and not log.stop and run.now < launched + LONGEST_START:
        advance(run.now + JUDGING_PERIOD)
    if log.began is None:
        return never_started(log)
    judge = Judge(task, simulator)
    end = log.began + round(task.file.time_limit * SECOND)
    while True:
        advance(min(run.now - run.now % JUDGING_PERIOD + JUDGING_PERIOD, end))
        verdict = judge.judge((run.now - log.began) / SECOND, log.stop.reason if log.stop else None)
        if verdict.ended:
            return verdict
