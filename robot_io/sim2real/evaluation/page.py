"""An evaluation's report as a page."""

from html import escape
from pathlib import Path

from robot_io.reports.html import save_page
from robot_io.reports.pages import grid, paragraphs, table
from robot_io.sim2real.evaluation import summary
from robot_io.sim2real.evaluation.summary import Row

PAGE = "report.html"
_MOST_FAILURES = 500
_WIDTH = 560
_HEIGHT = 190
_LEFT = 48
_TOP = 8
_BOTTOM = 22


def save_report(folder: Path, report: Row) -> None:
    rows = report["conditions"]
    failed = report["failed"][:_MOST_FAILURES]
    figures = []
    for name in report["sweeps"]:
        own = [row for row in rows if row["condition"] == name]
        title = f"{name}, by {report['parameter']}"
        figures.append(_rates(title, own, "value", report["threshold"]))
    if not figures:
        figures.append(_rates("By condition", rows, "condition", report["threshold"]))
    body = f"<h1>{escape(report['task'])}</h1>"
    body += paragraphs([*summary.headline(report), *summary.findings(report)])
    body += f"<h3>Success</h3>{grid(figures)}{table(*summary.table(report))}"
    if failed:
        cells = [
            (f["trial"], f"{f['time']:.2f} s", f["kind"], f["reason"], f["bag"]) for f in failed
        ]
        body += f"<h3>Failures <small>{len(failed)} of {len(report['failed'])}</small></h3>"
        body += table(("trial", "after", "kind", "reason", "bag"), cells)
    save_page(folder / PAGE, report["task"], body)


def _rates(title: str, rows: list[Row], label: str, threshold: float) -> str:
    """Each rate with its interval, evenly spaced, and the threshold as a dashed line."""

    def y(rate: float) -> str:
        return f"{_TOP + (1 - rate) * (_HEIGHT - _TOP - _BOTTOM):.1f}"

    parts = [
        f'<path class="grid" d="M{_LEFT} {y(rate)}H{_WIDTH}"/>'
        f'<text x="{_LEFT - 6}" y="{y(rate)}" dy="4" text-anchor="end">{rate:.0%}</text>'
        for rate in (0, 0.5, 1)
    ]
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
