"""`robot_io.evaluate`: what the command `evaluate` does in simulation, from Python."""

import contextlib
import json
import logging
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.files.paths import expand_path
from robot_io.policy.engines.function import FunctionEngine, supplying
from robot_io.runtime.lockstep import Lockstep
from robot_io.sim2real.evaluation import runner
from robot_io.sim2real.evaluation.envelope import runner as envelope_runner
from robot_io.sim2real.evaluation.folder import TRIALS
from robot_io.sim2real.evaluation.function_manifest import function_manifest
from robot_io.sim2real.evaluation.task import Task
from robot_io.sim2real.evaluation.trial_setup import Bench, Setup
from robot_io.sim2real.evaluation.trial_workers import run_all
from robot_io.station.resolve.load import load_station
from robot_io.timing.clock import SECOND

_BAGS = ("failures", "all", "none")
_DEFAULT_RATE = 30


def evaluate(
    task: str | os.PathLike,
    policy: str | os.PathLike | Callable[[dict[str, Any]], Any] | None = None,
    *,
    station: str | os.PathLike | None = None,
    out: str | os.PathLike | None = None,
    trials: int | None = None,
    seed: int = 0,
    conditions: Iterable[str] = (),
    bags: str | None = None,
    workers: int = 1,
    rate: float | None = None,
    observe: Iterable[str] | None = None,
    envelope: bool = False,
    quantities: Iterable[str] = (),
    fit: str | os.PathLike | None = None,
) -> dict[str, Any]:
    """Runs seeded trials of a task file in simulation, and returns what report.json holds.

    `policy` is a manifest, a packed model, or a function. A function is called `rate` times a
    second with {"arm.position": ..., "time": ..., "task": ...}, limited to what `observe` names. It
    returns every actuated joint's position, or a chunk of such rows. Its `reset()`, if it has one,
    is called before each trial. With `out`, the report, bags and videos are kept in that folder.
    `envelope` finds how much of each of the `quantities` it bears, and whether `fit` lies inside.
    """
    names = [conditions] if isinstance(conditions, str) else list(conditions)
    widened = [quantities] if isinstance(quantities, str) else list(quantities)
    if (widened or fit) and not envelope:
        raise InputError("quantities and fit are for an envelope. Add envelope=True.")
    if bags is None:
        bags = "none" if envelope else "failures"
    _check_options(trials, seed, bags, workers)
    task_file = Task(os.fspath(task))
    station = task_file.named("station", os.fspath(station) if station else None)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = expand_path(os.fspath(out)) if out else scratch / "evaluation"
        setup = Setup(str(task_file.path), station, "", str(folder), bags=bags if out else "none")
        if envelope:
            setup = setup._replace(envelope=envelope_runner.choose_condition(task_file, names))
        if callable(policy):
            if workers != 1:
                raise InputError("workers: a function runs in this process. Leave this out.")
            bench = _function_bench(policy, setup, rate, observe, scratch, stack)
        else:
            if rate is not None or observe is not None:
                raise InputError("rate and observe are for a function. A manifest has its own.")
            named = task_file.named("policy", os.fspath(policy) if policy else None)
            bench = Bench(setup._replace(policy=named))
        for note in (*task_file.notes, *bench.plan.station.notes):
            logging.getLogger("robot_io").warning(note)
        seeds = range(seed, seed + (trials or task_file.file.trials))
        run = partial(run_all, workers=workers, cluster=None)
        if envelope:
            given = os.fspath(fit) if fit else None
            report = envelope_runner.evaluate(bench, widened, seeds, given, run)
        else:
            report = runner.evaluate(bench, runner.choose_trials(bench, names, [], seeds), run)
    if not report["complete"]:  # the report so far has been saved
        raise KeyboardInterrupt
    return report


def _check_options(trials: int | None, seed: int, bags: str, workers: int) -> None:
    counts = (
        ("trials", 1 if trials is None else trials, 1),
        ("seed", seed, 0),
        ("workers", workers, 1),
    )
    for name, value, least in counts:
        if not (isinstance(value, int) and value >= least):
            raise InputError(f"{name}: {value!r} is not a whole number, {least} or more.")
    if bags not in _BAGS:
        raise InputError(f'bags: "{bags}" is not known. {suggest(bags, _BAGS)}')


def _function_bench(
    function: Callable[[dict[str, Any]], Any],
    setup: Setup,
    rate: float | None,
    observe: Iterable[str] | None,
    scratch: Path,
    stack: contextlib.ExitStack,
) -> Bench:
    earlier = Path(setup.out, TRIALS)
    if earlier.is_file() and earlier.stat().st_size:
        raise InputError(
            f"out: {setup.out} holds trials already, and nothing tells whether a function is still "
            "the same. Name a new folder."
        )
    station = load_station(setup.station)
    data = function_manifest(station, _DEFAULT_RATE if rate is None else rate, observe)
    manifest = scratch / "function.yaml"
    manifest.write_text(f"{json.dumps(data, indent=1)}\n# {uuid.uuid4()}\n")  # pooled with no other
    engine = FunctionEngine(function, {d.name: len(d.joints) for d in station.actuated})
    stack.enter_context(supplying(manifest, engine))
    bench = Bench(setup._replace(policy=str(manifest), function=engine.where))
    # Chunks are played otherwise than single steps, so one call first finds out which it gives.
    run = Lockstep(bench.plan_for(0, {}, None))
    try:
        run.start()
        run.run_until(run.now + round(SECOND / data["rate"]))
    finally:
        run.stop()
    return bench
