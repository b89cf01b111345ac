"""What a training has come to, as JSON and as a page."""

import json
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.files.atomic import write_whole
from robot_io.hal.imperfections import START
from robot_io.learning.trainer import Trainer
from robot_io.reports import pages
from robot_io.reports.html import save_page
from robot_io.reports.plots import Plot

PAGE = "report.html"
REPORT = "report.json"
_MOST_ROWS = 20
_ENDINGS = {
    "solved": "It has learned the task.",
    "steps": "It has taken its --steps.",
    "minutes": "It has used its --minutes.",
    "interrupted": "It was interrupted. Run the same command to go on.",
    "running": "It is still training, or it was killed.",
}


def make_report(trainer: Trainer, ending: str) -> dict[str, Any]:
    problem = trainer.problem
    progress = trainer.progress
    reached = trainer.ranges.current()
    keys = ("steps", "cpu_seconds", "reward", "success_rate")
    return {
        "task": problem.task.name,
        "station": problem.station.name,
        "ending": ending,
        "steps": progress.steps,
        "episodes": progress.episodes,
        "simulations": progress.simulations,
        "cpu_seconds": round(progress.seconds, 1),
        "success_rate": progress.rate(len(progress.recent)),
        "trials": len(progress.recent),
        "threshold": problem.task.file.threshold,
        "rate": problem.rate,
        "moves": [device.name for device in problem.devices],
        "observes": list(problem.places),
        "ranges": {
            name: {"given": [v.low, v.high], "reached": [reached[name].low, reached[name].high]}
            for name, v in trainer.ranges.given.items()
            if not name.startswith(START)
        },
        "curve": [dict(zip(keys, point, strict=True)) for point in progress.curve],
        "notes": list(problem.notes),
    }


def headline(report: dict[str, Any]) -> list[str]:
    rate = report["success_rate"]
    lines = [
        f"{report['steps']:,} steps in {report['cpu_seconds']:.0f} s of CPU. "
        + _ENDINGS[report["ending"]]
    ]
    if rate is None:
        lines.append("No trial has ended yet.")
    else:
        lines.append(f"The policy succeeded in {rate:.0%} of its last {report['trials']} trials.")
    if (rate or 0) < report["threshold"] and report["ending"] in ("steps", "minutes"):
        lines.append(
            f"That is under the task's threshold of {report['threshold']:.0%}. "
            f"To go on, run it again with more --{report['ending']}."
        )
    ranges = report["ranges"].values()
    if ranges:
        widened = sum(each["given"] != each["reached"] for each in ranges)
        lines.append(f"It widened {widened} of the station's {len(ranges)} ranges.")
    return lines


def write_report(folder: Path, report: dict[str, Any], more: str = "") -> None:
    """`more` is HTML for the end of the page."""
    write_whole(folder / REPORT, json.dumps(report, indent=2).encode())
    curve = report["curve"]
    setup = (
        f"On {report['station']}, it moves {', '.join(report['moves'])} at {report['rate']:g} Hz. "
        f"It observes {', '.join(['the joints', *report['observes']])}."
    )
    plots = [_plot(curve, "Success", "success_rate"), _plot(curve, "Reward a step", "reward")]
    body = [
        f"<h1>{escape(report['task'])}</h1>",
        pages.paragraphs([*headline(report), setup, *report["notes"]]),
        "<h3>Learning curve, over the CPU's time</h3>",
        pages.grid(plots),
        _curve_table(curve),
    ]
    if report["ranges"]:
        rows = (
            [name, *(" to ".join(map(pages.number, each[key])) for key in ("given", "reached"))]
            for name, each in report["ranges"].items()
        )
        body += ["<h3>Ranges</h3>", pages.table(["imperfection", "given", "reached"], rows)]
    save_page(folder / PAGE, report["task"], "".join([*body, more]))


def _plot(curve: list[dict[str, Any]], title: str, key: str) -> str:
    plot = Plot(title, "", [""], from_zero=key == "success_rate")
    for point in curve:
        if point[key] is not None:
            plot.add(point["cpu_seconds"], [""], [point[key]])
    return plot.html(curve[-1]["cpu_seconds"]) if curve else ""


def _curve_table(curve: list[dict[str, Any]]) -> str:
    rows = []
    for index in np.linspace(0, len(curve) - 1, min(len(curve), _MOST_ROWS)):
        steps, seconds, reward, rate = curve[round(index)].values()
        success = "" if rate is None else f"{rate:.0%}"
        rows.append([f"{steps:,}", f"{seconds:.0f}", pages.number(reward), success])
    return pages.table(["steps", "CPU seconds", "reward a step", "success"], rows)
