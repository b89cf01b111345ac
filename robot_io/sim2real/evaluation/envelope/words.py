"""An envelope's table and findings, for the terminal and the page."""

from pathlib import Path

from robot_io.sim2real.evaluation.envelope.identified import RANDOMISED
from robot_io.sim2real.evaluation.statistics import Tally, wilson
from robot_io.sim2real.evaluation.summary import Row

_PLACES = {True: "inside", False: "outside", None: "at or past the edge"}


def table(report: Row) -> tuple[list[str], list[list[str]]]:
    rows = []
    for name, quantity in report["envelope"]["quantities"].items():
        if quantity["not_tried"]:
            rows.append([name, f"not tried: {quantity['not_tried']}", "", ""])
        for direction in ("less", "more"):
            if quantity[direction]:
                label = f"{name}, {direction} ({quantity['unit']})"
                rows.append([label, *_cells(report, name, quantity[direction])])
    return ["quantity", "bears", "fails at", "with 95% confidence"], rows


def findings(report: Row) -> list[str]:
    lines = []
    if report["conditions"]:
        lines += _of_the_searches(report)
    if report["envelope"]["identified"]:
        lines += _of_the_robot(report)
    elif report["complete"]:
        lines.append("To see whether your robot lies inside, give `identify`'s folder as --fit.")
    if not report["complete"]:
        lines.append("Some trials are missing. Run the same command again to go on.")
    return lines


def _cells(report: Row, name: str, edge: Row) -> list[str]:
    neutral = report["envelope"]["quantities"][name]["neutral"]
    rows = {row["value"]: row for row in report["conditions"] if row["condition"] == name}
    rows[neutral] = report["conditions"][0]

    def tried(value: float) -> str:
        return f"{value:g} ({_tally(rows[value])})"

    if not edge["felt"]:
        return [f"not felt, even at {edge['bears']:g}", "", ""]
    bears = tried(edge["bears"])
    if edge["capped"]:
        bears += ", the search's cap"
    if not edge["complete"]:
        bears += " so far"
    sure = [
        f"{verb} {edge[key]:g}"
        for verb, key in (("bears", "surely_bears"), ("fails at", "surely_fails_at"))
        if edge[key] is not None
    ]
    fails = "" if edge["fails_at"] is None else tried(edge["fails_at"])
    return [bears, fails, ", ".join(sure) or "nothing"]


def _of_the_searches(report: Row) -> list[str]:
    base = report["conditions"][0]
    threshold = report["threshold"]
    begins = f"With nothing added, {base['condition']} succeeds in {_tally(base)}."
    if not base["meets_threshold"]:
        return [f"{begins} That misses the threshold, so there is no envelope around this station."]
    lines = [f"{begins} Each quantity was widened alone; together, less of each may be borne."]
    trials = base["trials"]
    best = wilson(Tally(trials, trials))[0]
    if best < threshold:
        lines.append(
            f"Even {trials}/{trials} allows a rate of {best:.2f}, so these trials can't show that "
            f"a value is borne. {_trials_to_show(threshold)}"
        )
    if base["identical"]:
        lines.append("The trials were all alike, so the confidence means nothing. Vary `start`.")
    edges = [q[way] for q in report["envelope"]["quantities"].values() for way in ("less", "more")]
    if any(edge and not edge["felt"] for edge in edges):
        lines.append("Not felt: every trial ended just as without it, so this task can't test it.")
    if any(edge and edge["felt"] and edge["capped"] for edge in edges):
        lines.append("At the search's cap, no edge was found: the policy may bear more.")
    return lines


def _trials_to_show(threshold: float) -> str:
    if threshold == 1:
        return "No number can, for a threshold of 1."
    # With no failure, Wilson's interval starts at n / (n + z²).
    z_squared = 1 / wilson(Tally(1, 1))[0] - 1
    return f"That takes --trials {int(z_squared * threshold / (1 - threshold)) + 1} or more."


def _of_the_robot(report: Row) -> list[str]:
    robot = report["envelope"]["identified"]
    row = robot["trials"]
    verdict = {
        True: f"The identified robot, {robot['fit']}, lies inside.",
        False: f"The identified robot, {robot['fit']}, does not lie inside.",
        None: f"The searches can't tell whether the identified robot, {robot['fit']}, lies inside.",
    }
    lines = [verdict[robot["inside"]]]
    for name, place in robot["quantities"].items():
        low, high = place["range"]
        unit = report["envelope"]["quantities"][name]["unit"]
        lines.append(f"Its {name} is {low:+g} to {high:+g} {unit}: {_PLACES[place['inside']]}.")
    lines += [
        f"Its {name} was not searched. Add --quantity {name}." for name in robot["unsearched"]
    ]
    low, high = row["interval"]
    meets = "meets" if row["meets_threshold"] else "misses"
    but = ", but the interval includes it" if low < report["threshold"] < high else ""
    lines.append(
        f"On that robot, with all of its fit and ranges at once, the policy succeeds in "
        f"{_tally(row)} ({low:.2f} to {high:.2f}). That {meets} the threshold{but}. See "
        f"{robot['report']}."
    )
    if row["meets_threshold"] and not report["conditions"][0]["meets_threshold"]:
        station = Path(robot["fit"], RANDOMISED)
        lines.append(f"For the envelope around that robot, give --station {station}.")
    lines.append("`identify` measures no mass, contact friction or camera error.")
    return lines


def _tally(row: Row) -> str:
    return f"{row['successes']}/{row['trials']}"
