"""Whether two success rates differ, by how much, and what it would take to know."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from robot_io.errors import InputError, suggest
from robot_io.files.paths import expand_path
from robot_io.files.text import read_text
from robot_io.sim2real.evaluation import statistics
from robot_io.sim2real.evaluation.statistics import SIGNIFICANT, Tally

MOST_TRIALS = 1_000_000
_LARGEST_REPORT = 64 << 20


class _Row(msgspec.Struct):
    """What a comparison reads of one condition."""

    condition: str
    value: float | None
    successes: int
    trials: int
    identical: bool = False


class _Report(msgspec.Struct):
    """What a comparison reads of report.json."""

    task: str
    policy_sha256: str
    backend: str
    real: bool
    stage: str | None
    conditions: list[_Row]
    complete: bool = True
    ended: bool = True


def compare(first: str, second: str) -> dict[str, Any]:
    a, about_a = _read(first)
    b, about_b = _read(second)
    p_value = statistics.fisher(a, b)
    gap = a.rate - b.rate
    # A tally does not say where it is from: it is from the other world, and A is the simulator's.
    a_is_real = about_a.get("real", not about_b.get("real", True))
    b_is_real = about_b.get("real", not a_is_real)
    drop = None
    if a_is_real != b_is_real:
        drop = -gap if a_is_real else gap
    return {
        "a": {**about_a, **_figures(a)},
        "b": {**about_b, **_figures(b)},
        "p_value": p_value,
        "significant": p_value < SIGNIFICANT,
        "difference": gap,
        "difference_interval": list(statistics.difference(a, b)),
        "drop": drop,
        "trials_needed": statistics.trials_needed(a.rate, b.rate),
    }


def table(result: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    rows = []
    for key in ("a", "b"):
        side = result[key]
        rows.append(
            [
                f"{key.upper()}: {side['name']}",
                side.get("condition", ""),
                f"{side['successes']}/{side['trials']}",
                f"{side['rate']:.3f}",
                "{:.3f} to {:.3f}".format(*side["interval"]),
            ]
        )
    return ["", "condition", "successes", "rate", "95% interval"], rows


def in_words(result: dict[str, Any]) -> list[str]:
    a = result["a"]
    b = result["b"]
    low, high = result["difference_interval"]
    better = "A" if result["difference"] > 0 else "B"
    verdict = f"{better} is better" if result["significant"] else "This does not tell them apart"
    lines = [
        f"{verdict}: p = {result['p_value']:.3g}, by Fisher's exact test.",
        f"A minus B is {result['difference']:.3f}, with a 95% interval of {low:.3f} to {high:.3f}.",
    ]
    if result["drop"] is not None:
        real = "A" if a.get("real", not b.get("real", True)) else "B"
        supposing = "From" if "real" in a and "real" in b else f"If {real} is the real one: from"
        way = "rises" if result["drop"] < 0 else "drops"
        points = 100 * abs(result["drop"])
        lines.append(f"{supposing} sim to real, it {way} by {points:.1f} points.")
        if len({side["policy_sha256"] for side in (a, b) if "policy_sha256" in side}) > 1:
            lines.append("Their models differ, so that is not the simulator's doing alone.")
    if needed := result["trials_needed"]:
        lines.append(f"At these rates, {needed} trials of each have an 80% chance of settling it.")
    for key in ("task", "stage"):
        if key in a and key in b and a[key] != b[key]:
            lines.append(f"Their {key}s differ: {a[key] or 'none'} and {b[key] or 'none'}.")
    for name, side in (("A", a), ("B", b)):
        if side.get("identical"):
            lines.append(f"{name}'s trials were all alike, so p means nothing. Vary `start`.")
        if not side.get("complete", True):
            lines.append(f"{name}'s evaluation was interrupted, and lacks some of its trials.")
    return lines


def _figures(tally: Tally) -> dict[str, Any]:
    return {**tally._asdict(), "rate": tally.rate, "interval": list(statistics.wilson(tally))}


def _read(given: str) -> tuple[Tally, dict[str, Any]]:
    """`40/50`, `FOLDER`, `FOLDER:CONDITION` or `FOLDER:CONDITION=VALUE`."""
    about: dict[str, Any] = {"name": given}
    if match := re.fullmatch(r"\s*([0-9]{1,20})\s*/\s*([0-9]{1,20})\s*", given):
        tally = Tally(*map(int, match.groups()))
    else:
        folder = given
        name = ""
        if ":" in given and not os.path.isdir(expand_path(given)):
            folder, _, name = given.rpartition(":")
        report = _report(expand_path(folder))
        if not report.ended:
            raise InputError(
                f"{folder}: this evaluation is running or was killed, so its report lacks some of "
                "its trials. Run its command again to finish it, or give a tally such as 40/50."
            )
        row = _choose(report.conditions, name, given)
        tally = Tally(row.successes, row.trials)
        about |= msgspec.structs.asdict(report) | {"condition": row.condition, "value": row.value}
        about["identical"] = row.identical
        del about["conditions"], about["ended"]
    if not (0 <= tally.successes <= tally.trials and 0 < tally.trials <= MOST_TRIALS):
        raise InputError(
            f"{given}: write successes/trials, such as 40/50, with 1 to {MOST_TRIALS} trials and "
            "no more successes than that."
        )
    return tally, about


def _report(folder: Path) -> _Report:
    path = folder / "report.json"
    if not os.path.isfile(path):
        raise InputError(
            f"{folder} is neither a tally, such as 40/50, nor a folder that `robot-io evaluate` "
            "has written its report in."
        )
    try:
        return msgspec.json.decode(read_text(path, _LARGEST_REPORT), type=_Report)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{path} is no report of `robot-io evaluate`: {error}.") from None


def _choose(rows: list[_Row], name: str, given: str) -> _Row:
    """With no name, the task's first condition."""
    by_name = {r.condition + ("" if r.value is None else f"={r.value:g}"): r for r in rows}
    if not rows:
        raise InputError(f"{given} holds no trials yet.")
    if not name and (rows[0].value is None or len(rows) == 1):
        return rows[0]
    if name not in by_name:
        raise InputError(f"{given}: name a row, as in FOLDER:ROW. {suggest(name, by_name)}")
    return by_name[name]
