"""Runs the trials that a folder still lacks, and reports on all of them."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.files.atomic import write_whole
from robot_io.runtime.launcher import say
from robot_io.runtime.planning import releases
from robot_io.sim2real.evaluation import folder as evaluation_folder
from robot_io.sim2real.evaluation.page import save_report
from robot_io.sim2real.evaluation.summary import summarise
from robot_io.sim2real.evaluation.task import MOST_TRIALS
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Trial

Runner = Callable[[Bench, Sequence[Trial]], Generator[Result, None, None]]


def choose_trials(
    bench: Bench, conditions: Sequence[str], values: Sequence[float], seeds: range
) -> list[Trial]:
    """Seed by seed, so that an interrupted evaluation has tried every condition alike."""
    known = bench.task.conditions
    for name in conditions:
        if name not in known:
            raise InputError(f'--condition: the task has no "{name}". {suggest(name, known)}')
    chosen = dict.fromkeys(conditions or (known[:1] if bench.attended else known))
    if len(chosen) * max(len(values), 1) * len(seeds) > MOST_TRIALS:
        raise InputError(f"this is more than the limit of {MOST_TRIALS} trials. Ask for fewer.")
    for value in values:
        bench.imperfections(Trial(known[0], value, 0))
    swept: Sequence[float | None] = values or [None]
    return [Trial(name, value, seed) for seed in seeds for name in chosen for value in swept]


def evaluate(bench: Bench, trials: Sequence[Trial], run: Runner) -> dict[str, Any]:
    """An interrupted evaluation is reported too, as not `complete`."""
    folder = Path(bench.setup.out)
    with evaluation_folder.claim(folder, bench.definition) as results:
        before = len(results)
        evaluation_folder.count_unjudged(folder, results)
        missing = [trial for trial in trials if trial not in results]
        if done := len(trials) - len(missing):
            say(f"{done} of {len(trials)} trials are in {folder} already.")
        if missing:  # or a kill would leave the last report, which says that it is complete
            unfinished = {"complete": False, "ended": False, "released": None}
            save(folder, summarise(bench, list(results.values())) | unfinished)
        with contextlib.suppress(KeyboardInterrupt), contextlib.closing(run(bench, missing)) as new:
            for count, result in enumerate(new, done + 1):
                evaluation_folder.add(folder, result)
                results[result.trial] = result
                verdict = "success" if result.success else f"failure ({result.kind})"
                say(f"[{count}/{len(trials)}] {result.trial.name}: {verdict}. {result.reason}")
        evaluation_folder.count_unjudged(folder, results)
        report = summarise(bench, list(results.values()))
        report["complete"] = all(trial in results for trial in trials)
        report["released"] = _release(bench, report, [*trials, *results], len(results) > before)
        save(folder, report)
    return report


def save(folder: Path, report: dict[str, Any]) -> None:
    save_report(folder, report)
    write_whole(folder / evaluation_folder.REPORT, json.dumps(report, indent=2).encode())


def _release(
    bench: Bench, report: dict[str, Any], planned: Sequence[Trial], has_new_trials: bool
) -> bool | None:
    """Whether the policy starts `full` from now on; None if this evaluation can't decide that."""
    station = bench.plan.station
    file = bench.task.file
    if not (releases.real_movers(station) and station.stage.constrained):
        return None
    rows = report["conditions"]
    counts = Counter(trial.condition for trial in set(planned))
    due = [max(counts[row["condition"]], file.trials) for row in rows]
    # Giving up does not save it from a failure that is certain, nor does stopping while ahead pass.
    failed = any(
        (count - row["trials"] + row["successes"]) / count < file.threshold
        for row, count in zip(rows, due, strict=True)
    )
    is_whole = report["complete"] and due == [row["trials"] for row in rows]
    if not (bench.policy.model_path and (failed or is_whole)):
        return None
    # Showing an old pass again must not undo a later failure.
    results = releases.fingerprint([Path(bench.setup.out, evaluation_folder.TRIALS)])
    if has_new_trials or all(
        v.get("results") != results for v in releases.verdicts(bench.identity)
    ):
        releases.record(
            "failed" if failed else "passed",
            bench.identity,
            policy=bench.plan.policy,
            station=station.files[0],
            evaluation=bench.setup.out,
            results=results,
        )
    return releases.is_released(bench.identity)
