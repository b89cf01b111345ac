"""The parts of the reports of `identify` and `gap`, in the style of the one of `inspect`."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np

from robot_io.reports.html import table_html
from robot_io.reports.plots import Plot

MOST_PLOTS = 60
_MOST_POINTS = 700


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return table_html(([escape(heading) for heading in headings], [list(row) for row in rows]))


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def plot(title: str, unit: str, times: np.ndarray, lines: Mapping[str, np.ndarray]) -> str:
    figure = Plot(title, unit, list(lines))
    names = list(lines)
    rows = np.column_stack([times - times[0], *lines.values()])
    for time, *values in rows[:: len(rows) // _MOST_POINTS + 1].tolist():
        figure.add(time, names, values)
    return figure.html(float(rows[-1, 0]))


def grid(figures: Iterable[str]) -> str:
    return f'<div class="plots">{"".join(figures)}</div>'
