"""An evaluation's figures, and the words for them."""

import itertools
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from robot_io.runtime.planning.releases import real_movers
from robot_io.sim2real.evaluation.failures import KINDS
from robot_io.sim2real.evaluation.statistics import SIGNIFICANT, Tally, fisher, wilson
from robot_io.sim2real.evaluation.trial_setup import Bench, Result

Row = dict[str, Any]


def summarise(bench: Bench, results: Sequence[Result]) -> Row:
    """It does not depend on the order of the results, nor on where they were made."""
    task = bench.task
    station = bench.plan.station
    names = [*task.conditions, *bench.quantities]
    results = sorted(
        results, key=lambda r: (r.value is not None, names.index(r.condition), r.value or 0, r.seed)
    )
    groups = itertools.groupby(results, lambda result: (result.condition, result.value))
    rows = [_row(list(group), task.file.threshold) for _, group in groups]
    by_condition = itertools.groupby(rows, lambda row: row["condition"])
    return {
        "task": task.name,
        "station": station.name,
        "policy": bench.plan.metadata["policy"],
        "policy_sha256": bench.plan.metadata["policy_sha256"],
        "backend": bench.backend,
        "judge": "operator" if bench.attended else "checks",
        "real": bool(real_movers(station)),
        "stage": station.stage.name or None,
        "threshold": task.file.threshold,
        "conditions": rows,
        "ignored": [
            f"{name}: {note}"
            for name in dict.fromkeys(row["condition"] for row in rows)
            for note in bench.ignored.get(name, ())
        ],
        "parameter": bench.setup.parameter or None,
        "sweeps": {name: _sweep(list(own)) for name, own in by_condition if bench.setup.parameter},
        "failed": [
            {
                "trial": r.trial.name,
                "time": r.time,
                "kind": r.kind,
                "reason": r.reason,
                "bag": r.bag,
                "video": r.video,
            }
            for r in results
            if not r.success
        ],
    }


def _row(results: list[Result], threshold: float) -> Row:
    tally = Tally(sum(result.success for result in results), len(results))
    labels = dict.fromkeys(label for result in results for label in result.measures)
    failed = [result.time for result in results if not result.success]
    return {
        "condition": results[0].condition,
        "value": results[0].value,
        **tally._asdict(),
        "rate": tally.rate,
        "interval": list(wilson(tally)),
        "meets_threshold": tally.rate >= threshold,
        "identical": len(results) > 1
        and bool(labels)
        and all(_course(result) == _course(results[0]) for result in results),
        "failures": {kind: sum(result.kind == kind for result in results) for kind in KINDS},
        "failed_after": fmean(failed) if failed else None,
        "safety_stops": dict(Counter(result.stop for result in results if result.stop)),
        "interventions": dict(sum((Counter(r.interventions) for r in results), Counter())),
        "measures": {n: fmean(r.measures[n] for r in results if n in r.measures) for n in labels},
    }


def _course(result: Result) -> tuple:
    return result.time, result.measures, result.drawn, result.interventions


def _sweep(rows: list[Row]) -> Row:
    """A turn of the rate has the p-value of that step alone."""
    turns = [
        {"of": key, "from": a["value"], "to": b["value"], "values": [a[key], b[key]]}
        | ({"p_value": fisher(_tally(a), _tally(b))} if key == "rate" else {})
        for key in ("rate", "failed_after")
        for a, b in _against_the_trend([row for row in rows if row[key] is not None], key)
    ]
    return {
        "meets_at": [row["value"] for row in rows if row["meets_threshold"]],
        "fails_at": [row["value"] for row in rows if not row["meets_threshold"]],
        "monotonic": not turns,
        "turns": turns,
    }


def _against_the_trend(rows: list[Row], key: str) -> list[tuple[Row, Row]]:
    steps = [(a, b) for a, b in itertools.pairwise(rows) if a[key] != b[key]]
    if not steps:
        return []
    trend = (rows[-1][key] - rows[0][key]) or (steps[0][1][key] - steps[0][0][key])
    return [(a, b) for a, b in steps if (b[key] - a[key]) * trend < 0]


def _tally(row: Row) -> Tally:
    return Tally(row["successes"], row["trials"])


def headline(report: Row) -> list[str]:
    stage = f", stage {report['stage']}" if report["stage"] else ""
    if report["backend"] != "sim":
        stage += f", judged by the {report['judge']}"
    model = report["policy_sha256"] or "none, since it is not a model file"
    return [
        f"{report['station']} on {report['backend']}{stage}. Threshold {report['threshold']:g}.",
        f"Policy {report['policy']}, SHA-256 {model}.",
    ]


def table(report: Row) -> tuple[list[str], list[list[str]]]:
    def counts(values: dict[str, int]) -> str:
        return ", ".join(f"{name} {count}" for name, count in values.items() if count)

    labels = dict.fromkeys(label for row in report["conditions"] for label in row["measures"])
    varied = "value" if "envelope" in report else report["parameter"]
    rows = [
        {
            "condition": row["condition"],
            **({varied: "" if row["value"] is None else f"{row['value']:g}"} if varied else {}),
            "successes": f"{row['successes']}/{row['trials']}",
            "95% interval": "{:.3f} to {:.3f}".format(*row["interval"]),
            "failures": counts(row["failures"]),
            "failed after": "" if row["failed_after"] is None else f"{row['failed_after']:.2f} s",
            "safety stops": counts(row["safety_stops"]),
            "filter interventions": counts(row["interventions"]),
            **{n: f"{row['measures'][n]:.3g}" if n in row["measures"] else "" for n in labels},
        }
        for row in report["conditions"]
    ]
    return list(rows[0]) if rows else [], [list(row.values()) for row in rows]


def findings(report: Row) -> list[str]:
    lines = list(report["ignored"])
    for name, sweep in report["sweeps"].items():
        meets = _listed(sweep["meets_at"])
        fails = _listed(sweep["fails_at"])
        lines.append(f"{name}: it meets the threshold at {meets}, and misses it at {fails}.")
        for key, what in (("rate", "success rate"), ("failed_after", "time to failure")):
            if turns := "; ".join(_turn(turn) for turn in sweep["turns"] if turn["of"] == key):
                lines.append(f"{name}: the {what} is not monotonic: {turns}.")
    if any(row["identical"] for row in report["conditions"]):
        lines.append("Some trials were all alike, so their interval means nothing. Vary `start`.")
    if report["sweeps"] and any(row["trials"] == 1 for row in report["conditions"]):
        lines.append("Near where a policy breaks, one trial is luck. Vary `start`, and add more.")
    if not report["parameter"]:
        for row in report["conditions"]:
            verdict = "meets" if row["meets_threshold"] else "misses"
            in_doubt = row["interval"][0] < report["threshold"] < row["interval"][1]
            but = ", but the interval includes it" if in_doubt else ""
            lines.append(f"{row['condition']} {verdict} the threshold{but}.")
    if report["released"] is not None:
        stage = "at stage full" if report["released"] else "constrained"
        lines.append(f"From now on this policy starts {stage} on this station.")
    elif report["real"] and report["stage"] == "constrained" and report["policy_sha256"]:
        lines.append("To lift the constraints, each condition needs all of the task's `trials`.")
    if not report["complete"]:
        lines.append("Some trials are missing. Run the same command again to go on.")
    return lines


def _listed(values: Sequence[float]) -> str:
    return ", ".join(f"{value:g}" for value in values) or "no value"


def _turn(turn: Row) -> str:
    before, after = turn["values"]
    if turn["of"] != "rate":
        return f"{before:.2f} s at {turn['from']:g}, {after:.2f} s at {turn['to']:g}"
    chance = "" if turn["p_value"] < SIGNIFICANT else ", which may be chance"
    step = f"{before:.0%} at {turn['from']:g}, {after:.0%} at {turn['to']:g}"
    return f"{step} (p = {turn['p_value']:.2g}{chance})"
