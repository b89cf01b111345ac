"""A summary in words and tables, for the terminal and the HTML report alike."""

import os
from pathlib import Path
from typing import Any

from robot_io.reports.html import Table

Summary = dict[str, Any]


def _figure(value: float | None, scale: float = 1) -> str:
    return "" if value is None else f"{value * scale:.1f}"


def _count(value: int | None) -> str:
    return "" if value is None else str(value)


def headline(summary: Summary) -> str:
    parts = [summary.get("station"), f"{summary['duration']:.1f} s"]
    if "frames" in summary:
        parts.append(f"{summary['frames']} frames")
    return ", ".join(filter(None, [*parts, f"{summary['bytes'] / 1e6:.1f} MB"]))


def labels(summary: Summary) -> dict[str, str]:
    found = {key.title(): summary.get(key) for key in ("task", "outcome", "notes")}
    if found["Outcome"] == "unknown":
        del found["Outcome"]
    if summary.get("trim"):
        start, end = summary["trim"]
        found["Trim"] = f"from {start:g} s to " + ("the end" if end is None else f"{end:g} s")
    return {key: text for key, text in found.items() if text}


def topic_table(summary: Summary) -> Table:
    headings = ["topic", "count", "rate, Hz", "jitter, ms", "gaps"]
    ours = "frames" in summary
    rows = []
    for name, topic in summary["topics"].items():
        row = [name, str(topic["count"]), _figure(topic["rate"]), _figure(topic["jitter"], 1000)]
        row.append(_count(topic["gaps"] if topic["rate"] else None))
        skew = _figure((topic.get("skew") or {}).get("p99"), 1000)
        rows.append([*row, *([str(topic["dropped"]), skew] if ours else [topic["type"]])])
    return [*headings, *(["drops", "skew, ms"] if ours else ["type"])], rows


def latency_lines(summary: Summary) -> list[str]:
    return [
        f"{device}: " + ", ".join(f"{k} {_figure(v, 1000)} ms" for k, v in figures.items())
        for device, figures in summary.get("latency", {}).items()
    ]


def safety_lines(summary: Summary) -> list[str]:
    timed = [(e["time"], f"{e['state']}: {e['reason']}") for e in summary.get("events", ())]
    timed += [(w["time"], f"warning: {w['text']}") for w in summary.get("warnings", ())]
    lines = [f"{time:6.2f} s  {text}" for time, text in sorted(timed, key=lambda pair: pair[0])]
    counts = summary.get("interventions", {})
    return lines + [f"{name} changed {count} joint commands" for name, count in counts.items()]


def sections(summary: Summary) -> dict[str, list[str]]:
    found = {
        "Latency, from a command's request to the driver's write": latency_lines(summary),
        "Safety events": safety_lines(summary),
    }
    return {title: lines for title, lines in found.items() if lines}


def episode_names(summaries: list[Summary]) -> list[str]:
    """With as much of their folders as tells them apart."""
    paths = [Path(summary["path"]).absolute() for summary in summaries]
    top = os.path.commonpath([path.parent for path in paths] or [Path.cwd()])
    return [str(path.relative_to(top)) for path in paths]


def episode_table(summaries: list[Summary]) -> Table:
    rows = [
        [
            name,
            _figure(summary.get("duration")),
            summary.get("task", ""),
            summary.get("outcome", ""),
            summary["verdict"],
            _first_of(summary["reasons"]),
        ]
        for name, summary in zip(episode_names(summaries), summaries, strict=True)
    ]
    return ["episode", "seconds", "task", "outcome", "verdict", "why"], rows


def _first_of(reasons: list[str]) -> str:
    if len(reasons) < 2:
        return "".join(reasons)
    return f"{reasons[0]} And {len(reasons) - 1} more."


def tally(summaries: list[Summary]) -> str:
    verdicts = [summary["verdict"] for summary in summaries]
    counts = ", ".join(f"{verdicts.count(grade)} {grade}" for grade in ("good", "fair", "poor"))
    seconds = sum(summary.get("duration", 0) for summary in summaries)
    return f"{len(summaries)} in all, {seconds:.0f} s: {counts}."
