"""Trials in real time on emulators, which the task's checks judge from their world's truth."""

import contextlib
import shutil
from collections.abc import Generator, Sequence
from pathlib import Path

import mujoco
import numpy as np

from robot_io.emulation.layout import Layout
from robot_io.emulation.remote import FOLDER
from robot_io.errors import StationError
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.runtime.sessions import Supervised
from robot_io.sim2real.evaluation.failures import TrialLog
from robot_io.sim2real.evaluation.judge import Judge, Verdict
from robot_io.sim2real.evaluation.task import Task
from robot_io.sim2real.evaluation.trial import (
    LONGEST_START,
    blame,
    end_episode,
    keep_bag,
    never_started,
    result_of,
)
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Trial
from robot_io.sim2real.evaluation.video import Film, save_video
from robot_io.timing.clock import SECOND, now, sleep

_PERIOD = 0.02  # seconds
_LONGEST_SILENCE = 5 * SECOND


class Truth:
    """A copy of an emulated world, which `update` brings up to date."""

    def __init__(self, folder: Path) -> None:
        self._state = Layout.load(folder).map_state(folder)
        self.model = mujoco.MjModel.from_binary_path(str(folder / "model.mjb"))
        self.data = mujoco.MjData(self.model)
        mujoco.mj_resetDataKeyframe(self.model, self.data, 0)

    def update(self) -> int:
        """Returns the time that the world has reached."""
        state = self._state
        data = self.data
        stamp = int(state["stamp"].view(np.int64)[0])
        if now() - stamp > _LONGEST_SILENCE:
            raise StationError("The emulated world has stopped. Run the same command to go on.")
        data.qpos = state["qpos"]
        data.qvel = state["qvel"]
        mujoco.mj_forward(self.model, data)
        data.qfrc_actuator = state["effort"]
        data.sensordata = state["sensors"]
        return stamp


def run_emulated(bench: Bench, trials: Sequence[Trial]) -> Generator[Result, None, None]:
    """Each trial has a launch of its own, so it starts as drawn, and owes nothing to the last."""
    for trial in trials:
        yield _run_trial(bench, trial)


def _run_trial(bench: Bench, trial: Trial) -> Result:
    """Real time does not repeat itself, so a trial is recorded in case it fails."""
    keep = bench.setup.bags
    draft = bench.bags / f".{trial.name}.part"
    shutil.rmtree(draft, ignore_errors=True)  # of an interrupted evaluation
    plan = bench.plan_for(trial.seed, bench.imperfections(trial), None if keep == "none" else draft)
    film = Film()
    result = _run(plan, bench.task, trial, film)
    if not result.success:
        blame(bench, result, _run)
    episode = next(draft.glob("episode_*"), None)
    if episode and (keep == "all" or not result.success):
        result.bag = keep_bag(episode, bench, trial)
        if not result.success:
            result.video = save_video(bench, trial, film)
    shutil.rmtree(draft, ignore_errors=True)
    return result


def _run(plan: Plan, task: Task, trial: Trial, film: Film | None = None) -> Result:
    with contextlib.closing(Supervised(plan)) as session:
        log = TrialLog(plan, session.bus)
        session.begin(lambda: True)
        truth = Truth(RunFolder.find_one(plan.namespace).path / FOLDER)
        log.clear(now())
        session.operator.enable()  # a refusal is no fault of the policy's, and so no trial
        verdict = _watch(truth, task, log, film if plan.record else None)
        if plan.record:
            end_episode(session.operator, trial, verdict)
    return result_of(plan, trial, verdict, log)


def _watch(truth: Truth, task: Task, log: TrialLog, film: Film | None) -> Verdict:
    enabled = now()

    def advance(seconds: float) -> int:
        sleep(seconds)
        reached = truth.update()
        log.receive()
        if film:
            film.add(truth, (reached - enabled) / SECOND)
        return reached

    while log.began is None and not log.stop and now() < enabled + LONGEST_START:
        advance(_PERIOD / 4)
    if log.began is None:
        return never_started(log)
    judge = Judge(task, truth)
    limit = task.file.time_limit
    while True:
        elapsed = (advance(_PERIOD) - log.began) / SECOND
        time = min(max(round(elapsed, 3), 0.0), limit)
        verdict = judge.judge(time, log.stop.reason if log.stop else None)
        if verdict.ended:
            return verdict
