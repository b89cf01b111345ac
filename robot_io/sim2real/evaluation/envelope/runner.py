"""Runs the trials that an envelope's searches ask for, and reports on them."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.runtime.launcher import say
from robot_io.sim2real.evaluation import folder as evaluation_folder
from robot_io.sim2real.evaluation import runner
from robot_io.sim2real.evaluation.envelope import identified
from robot_io.sim2real.evaluation.envelope.search import HALVINGS, Edge, Outcome, find_edge
from robot_io.sim2real.evaluation.page import PAGE
from robot_io.sim2real.evaluation.summary import Row, summarise
from robot_io.sim2real.evaluation.task import MOST_TRIALS, Task
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Trial

Level = tuple[str, float | None]
"""A quantity and its value, or the condition that all of them start from."""
_UNFELT = 1e-6  # in SI units; the solver leaves traces below this


def choose_condition(task: Task, conditions: Sequence[str]) -> str:
    if len(set(conditions)) > 1:
        raise InputError("--envelope: it starts from one --condition. Give each its own --out.")
    name = conditions[0] if conditions else task.conditions[0]
    if name not in task.conditions:
        hint = suggest(name, task.conditions)
        raise InputError(f'--condition: the task has no "{name}". {hint}')
    return name


def evaluate(
    bench: Bench, names: Sequence[str], seeds: range, fit: str | None, run: runner.Runner
) -> Row:
    """`names` are the quantities, or empty for all. An interrupted envelope is reported too."""
    envelope = _Envelope(bench, names, seeds)
    fit_folder = identified.find_fit(fit, bench.plan.station)
    folder = Path(bench.setup.out)
    with evaluation_folder.claim(folder, bench.definition) as results:
        envelope.results = results
        robot = identified.identified_bench(bench, fit_folder) if fit_folder else None
        if results:
            say(f"{len(results)} trials are in {folder} already.")
        runner.save(folder, envelope.report() | {"complete": False, "ended": False})
        on_robot = None
        with contextlib.suppress(KeyboardInterrupt):
            while levels := envelope.next_levels():
                envelope.try_levels(levels, run)
            if robot:
                say(f"On the robot that {fit_folder} describes:")
                trials = [Trial(bench.setup.envelope, None, seed) for seed in seeds]
                on_robot = runner.evaluate(robot, trials, run)
        report = envelope.report()
        if robot and on_robot and on_robot["complete"]:
            place = envelope.place(robot, on_robot["conditions"][0])
            report["envelope"]["identified"] = {"fit": str(fit_folder), **place}
        elif robot:
            report["complete"] = False
        runner.save(folder, report)
    return report


class _Envelope:
    """The searches, as far as the results take them. Every value is tried on the same seeds."""

    def __init__(self, bench: Bench, names: Sequence[str], seeds: range) -> None:
        for name in names:
            if name not in bench.quantities:
                hint = suggest(name, bench.quantities)
                raise InputError(f'--quantity: there is no "{name}". {hint}')
        self._bench = bench
        self._seeds = seeds
        self._base: Level = (bench.setup.envelope, None)
        self._quantities = {n: q for n, q in bench.quantities.items() if n in names or not names}
        self.results: dict[Trial, Result] = {}
        present = [quantity for quantity in self._quantities.values() if not quantity.absent]
        most = 1 + sum(len(q.less) + len(q.more) + 2 * HALVINGS for q in present)
        if most * len(seeds) > MOST_TRIALS:
            raise InputError(
                f"--envelope: this could take more than the limit of {MOST_TRIALS} trials. Ask for "
                f"{MOST_TRIALS // most} at each value, or fewer."
            )

    def next_levels(self) -> list[Level]:
        if not self._at(self._base):
            return [self._base]
        edges = self._edges()
        return [(name, edge.next) for (name, _), edge in edges.items() if edge.next is not None]

    def try_levels(self, levels: list[Level], run: runner.Runner) -> None:
        trials = [Trial(*level, seed) for level in levels for seed in self._seeds]
        missing = [trial for trial in trials if trial not in self.results]
        left = Counter((trial.condition, trial.value) for trial in missing)
        with contextlib.closing(run(self._bench, missing)) as new:
            for result in new:
                evaluation_folder.add(Path(self._bench.setup.out), result)
                self.results[result.trial] = result
                level = (result.condition, result.value)
                left[level] -= 1
                if not left[level]:
                    successes = sum(each.success for each in self._at(level))
                    value = "" if result.value is None else f" {result.value:g}"
                    say(f"{result.condition}{value}: {successes}/{len(self._seeds)}")

    def report(self) -> Row:
        edges = self._edges()
        levels = [self._base, *((name, v) for (name, _), edge in edges.items() for v in edge.tried)]
        report = summarise(self._bench, [result for level in levels for result in self._at(level)])
        rows = {(row["condition"], row["value"]): row for row in report["conditions"]}
        quantities = {}
        for name, quantity in self._quantities.items():
            quantities[name] = {
                "unit": quantity.unit,
                "neutral": quantity.neutral,
                "not_tried": quantity.absent or None,
                "less": self._describe(name, edges.get((name, "less")), rows),
                "more": self._describe(name, edges.get((name, "more")), rows),
            }
        envelope = {"trials": len(self._seeds), "quantities": quantities, "identified": None}
        return report | {"envelope": envelope, "complete": not self.next_levels(), "released": None}

    def place(self, robot: Bench, row: Row) -> Row:
        """Where the identified robot lies, and how the policy did on it."""
        edges = self._edges()
        places: dict[str, Row] = {}
        for name, quantity in self._quantities.items():
            less = edges.get((name, "less"))
            more = edges.get((name, "more"))
            if more and (offset := identified.offset_of(quantity, self._bench, robot)):
                inside = identified.is_inside(offset, less, more)
                places[name] = {"range": list(offset), "inside": inside}
        verdicts = [place["inside"] for place in places.values()] or [None]
        unsearched = [
            name
            for name, quantity in self._bench.quantities.items()
            if name not in self._quantities and identified.offset_of(quantity, self._bench, robot)
        ]
        if unsearched:
            verdicts.append(None)
        return {
            "unsearched": unsearched,
            "inside": identified.all_of([*verdicts, row["meets_threshold"]]),
            "quantities": places,
            "trials": row,
            "report": str(Path(robot.setup.out, PAGE).relative_to(self._bench.setup.out)),
        }

    def _at(self, level: Level) -> list[Result]:
        """Empty until every seed has been tried there."""
        trials = [Trial(*level, seed) for seed in self._seeds]
        if all(trial in self.results for trial in trials):
            return [self.results[trial] for trial in trials]
        return []

    def _outcome(self, results: list[Result]) -> Outcome:
        if sum(r.success for r in results) / len(results) < self._bench.task.file.threshold:
            return "misses"
        return "unchanged" if all(map(_end_alike, results, self._at(self._base))) else "meets"

    def _edges(self) -> dict[tuple[str, str], Edge]:
        """By quantity and direction. A policy that misses the threshold as it is has none."""
        base = self._at(self._base)
        if not base or self._outcome(base) == "misses":
            return {}
        outcomes: dict[str, dict[float, Outcome]] = {name: {} for name in self._quantities}
        for name, value in {(trial.condition, trial.value) for trial in self.results}:
            if name in outcomes and value is not None and (results := self._at((name, value))):
                outcomes[name][value] = self._outcome(results)
        return {
            (name, direction): find_edge(quantity.neutral, steps, outcomes[name])
            for name, quantity in self._quantities.items()
            for direction, steps in (("less", quantity.less), ("more", quantity.more))
            if steps and not quantity.absent
        }

    def _describe(self, name: str, edge: Edge | None, rows: dict[Level, Row]) -> Row | None:
        if edge is None:
            return None
        threshold = self._bench.task.file.threshold
        neutral = self._quantities[name].neutral
        outwards = sorted(edge.tried, key=lambda value: abs(value - neutral))
        intervals = {neutral: rows[self._base]["interval"]}
        intervals |= {value: rows[name, value]["interval"] for value in outwards}
        surely_bears = None
        for value, (low, _) in intervals.items():
            if low < threshold:
                break
            surely_bears = value
        misses = (value for value, (_, high) in intervals.items() if high < threshold)
        return {
            "bears": edge.bears,
            "fails_at": edge.fails_at,
            "surely_bears": surely_bears,
            "surely_fails_at": next(misses, None),
            "felt": edge.felt,
            "capped": edge.next is None and edge.fails_at is None,
            "complete": edge.next is None,
        }


def _end_alike(a: Result, b: Result) -> bool:
    ends = [[r.success, r.time, *r.joints, *r.measures.values()] for r in (a, b)]
    return len(ends[0]) == len(ends[1]) and np.allclose(ends[0], ends[1], rtol=0, atol=_UNFELT)
