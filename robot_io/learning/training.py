"""One run of `robot-io train`: from the folder's checkpoint, if it has one, to a limit."""

import hashlib
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from robot_io.learning import folder as folders
from robot_io.learning.export import export
from robot_io.learning.networks import Actor
from robot_io.learning.problem import Problem
from robot_io.learning.report import make_report, write_report
from robot_io.learning.trainer import Progress, Trainer
from robot_io.runtime.planning.releases import fingerprint

_SAVE_EVERY = 30.0  # seconds
_CLOSING = 3.0  # seconds of CPU, which are kept for the last window and the saving
_CURVE_TRIALS = 20
_MOST_POINTS = 1000

Afterwards = Callable[[Actor], tuple[dict[str, Any], str]]
"""Given the trained actor, it returns keys for the report, and HTML for its page."""


class Options(NamedTuple):
    """The limits count all runs in a folder together."""

    seed: int = 0
    widen: bool = True
    steps: int | None = None
    """With this, it goes on after it has learned the task."""
    minutes: float = math.inf
    spent: float = 0.0
    """Seconds of CPU that this run took to start. They count towards `minutes`."""


def train(
    problem: Problem,
    folder: Path,
    options: Options,
    watch: Callable[[Progress], bool] = lambda progress: True,
    afterwards: Afterwards | None = None,
) -> dict[str, Any]:
    """Returns the report. `watch` is called as it goes, and interrupts it by returning False."""
    began = time.process_time() - options.spent
    with folders.claim(folder, _definition(problem, options)):
        trainer = Trainer(problem, options.seed, options.widen)
        if saved := folders.load(folder, trainer.state):
            trainer.resume(*saved)
        progress = trainer.progress
        began -= progress.seconds
        progress.seconds = time.process_time() - began
        saved_at = time.monotonic()
        while not (ending := _ending(progress, options, problem.task.file.threshold)):
            if not watch(progress):
                ending = "interrupted"
                break
            trainer.advance()
            progress.seconds = time.process_time() - began
            _extend_curve(progress)
            if time.monotonic() > saved_at + _SAVE_EVERY:
                _save(trainer, folder, "running")
                saved_at = time.monotonic()
        report = _save(trainer, folder, ending)
        if afterwards and progress.steps and ending != "interrupted":
            keys, html = afterwards(trainer.actor)
            report |= keys
            write_report(folder, report, html)
        return report


def _definition(problem: Problem, options: Options) -> dict[str, Any]:
    """A training can go on if this is the same."""
    model = problem.station.model()
    compiled = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, compiled)
    return {
        "task": fingerprint([problem.task.path]),
        "station": fingerprint(problem.station.files),
        "model": hashlib.sha256(compiled.tobytes()).hexdigest(),
        "--seed": options.seed,
        "--rate": problem.rate,
        "--widen": options.widen,
    }


def _ending(progress: Progress, options: Options, threshold: float) -> str:
    if options.steps is None and progress.is_solved(threshold):
        return "solved"
    if options.steps is not None and progress.steps >= options.steps:
        return "steps"
    return "minutes" if progress.seconds + _CLOSING >= 60 * options.minutes else ""


def _extend_curve(progress: Progress) -> None:
    """A long training keeps fewer of its points."""
    point = progress.steps, progress.seconds, progress.reward, progress.rate(_CURVE_TRIALS)
    curve = progress.curve
    if len(curve) > 1 and curve[-1][0] - curve[-2][0] < progress.steps / _MOST_POINTS:
        curve.pop()
    curve.append(point)


def _save(trainer: Trainer, folder: Path, ending: str) -> dict[str, Any]:
    folders.save(folder, trainer.state, trainer.progress)
    if trainer.progress.steps:  # until then its weights are random
        export(trainer.actor, trainer.problem, folders.trained_policy(folder))
    report = make_report(trainer, ending)
    write_report(folder, report)
    return report
