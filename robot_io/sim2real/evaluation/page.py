"""The pages of `evaluate` and `compare`."""

import base64
import contextlib
from html import escape
from pathlib import Path

from robot_io.reports.html import save_page
from robot_io.reports.pages import grid, paragraphs, table
from robot_io.sim2real.evaluation import comparison, summary
from robot_io.sim2real.evaluation.envelope import words
from robot_io.sim2real.evaluation.summary import Row
from robot_io.sim2real.evaluation.trial_setup import VIDEOS

PAGE = "report.html"
_MOST_FAILURES = 500
_MOST_VIDEO_BYTES = 64 << 20
_WIDTH = 560
_HEIGHT = 190
_LEFT = 48
_TOP = 8
_BOTTOM = 22


def save_report(folder: Path, report: Row) -> None:
    failed = report["failed"][:_MOST_FAILURES]
    body = f"<h1>{escape(report['task'])}</h1>{paragraphs(summary.headline(report))}"
    if "envelope" in report:
        body += f"<h3>Envelope</h3>{table(*words.table(report))}<br>"
        body += paragraphs(words.findings(report))
        figures = _by_quantity(report)
    else:
        body += paragraphs(summary.findings(report))
        figures = _by_condition(report)
    body += f"<h3>Success</h3>{grid(figures)}{table(*summary.table(report))}"
    if failed:
        cells = [
            (f["trial"], f"{f['time']:.2f} s", f["kind"], f["reason"], f["bag"]) for f in failed
        ]
        body += f"<h3>Failures <small>{len(failed)} of {len(report['failed'])}</small></h3>"
        body += table(("trial", "after", "kind", "reason", "bag"), cells)
        body += f"<br>{grid(_videos(folder, failed))}"
    save_page(folder / PAGE, report["task"], body)


def save_comparison(path: Path, result: Row) -> None:
    sides = [result[key] | {"side": key.upper(), "meets_threshold": True} for key in ("a", "b")]
    body = f"<h1>{escape(result['a']['name'])} <small>against</small> "
    body += f"{escape(result['b']['name'])}</h1>{paragraphs(comparison.in_words(result))}"
    body += f"<h3>Success</h3>{grid([_rates('Of A and B', sides, 'side', None)])}"
    save_page(path, "Comparison", body + table(*comparison.table(result)))


def _by_condition(report: Row) -> list[str]:
    rows = report["conditions"]
    figures = []
    for name in report["sweeps"]:
        own = [row for row in rows if row["condition"] == name]
        title = f"{name}, by {report['parameter']}"
        figures.append(_rates(title, own, "value", report["threshold"]))
    return figures or [_rates("By condition", rows, "condition", report["threshold"])]


def _by_quantity(report: Row) -> list[str]:
    figures = []
    for name, quantity in report["envelope"]["quantities"].items():
        if own := [row for row in report["conditions"][1:] if row["condition"] == name]:
            own.append(report["conditions"][0] | {"value": quantity["neutral"]})
            own.sort(key=lambda row: row["value"])
            title = f"{name} ({quantity['unit']})"
            figures.append(_rates(title, own, "value", report["threshold"]))
    return figures


def _videos(folder: Path, failed: list[Row]) -> list[str]:
    """They are inside the page, so that it can be sent on alone. Past a size, they are named."""
    figures = []
    room = _MOST_VIDEO_BYTES
    for failure in failed:
        if not failure["video"]:
            continue
        with contextlib.suppress(OSError):  # the user has deleted it
            file = folder / VIDEOS / Path(failure["video"]).name
            room -= file.stat().st_size
            video = f"<p>See {escape(failure['video'])}.</p>"
            if room >= 0:
                source = f"data:video/mp4;base64,{base64.b64encode(file.read_bytes()).decode()}"
                video = f'<video controls muted width="100%" src="{source}"></video>'
            caption = f"{escape(failure['trial'])} <small>{escape(failure['reason'])}</small>"
            figures.append(f"<figure>{video}<figcaption>{caption}</figcaption></figure>")
    return figures


def _rates(title: str, rows: list[Row], label: str, threshold: float | None) -> str:
    """Each rate with its interval, evenly spaced, and the threshold as a dashed line."""

    def y(rate: float) -> str:
        return f"{_TOP + (1 - rate) * (_HEIGHT - _TOP - _BOTTOM):.1f}"

    parts = [
        f'<path class="grid" d="M{_LEFT} {y(rate)}H{_WIDTH}"/>'
        f'<text x="{_LEFT - 6}" y="{y(rate)}" dy="4" text-anchor="end">{rate:.0%}</text>'
        for rate in (0, 0.5, 1)
    ]
    if threshold is not None:
        parts.append(
            f'<path stroke="#b45309" stroke-dasharray="4" d="M{_LEFT} {y(threshold)}H{_WIDTH}"/>'
        )
    for index, row in enumerate(rows):
        x = _LEFT + (index + 0.5) / len(rows) * (_WIDTH - _LEFT)
        low, high = row["interval"]
        colour = "#15803d" if row["meets_threshold"] else "#dc2626"
        parts.append(
            f'<path stroke="{colour}" d="M{x:.1f} {y(low)}V{y(high)}"/>'
            f'<circle fill="{colour}" cx="{x:.1f}" cy="{y(row["rate"])}" r="4"/>'
        )
        if index % (len(rows) // 13 + 1) == 0:
            text = escape(str(row[label]))
            parts.append(f'<text x="{x:.1f}" y="{_HEIGHT - 3}" text-anchor="middle">{text}</text>')
    return (
        f"<figure><figcaption>{escape(title)} <small>with 95% intervals</small></figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(parts)}</svg></figure>'
    )
