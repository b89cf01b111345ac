"""Line plots as SVG, of any number of samples in constant memory."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

_COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#9333ea", "#0891b2", "#db2777", "#a16207", "#64748b")
_COLUMNS = 512
_WIDTH = 560
_HEIGHT = 190
_LEFT = 48
_RIGHT = 14
_TOP = 8
_BOTTOM = 22


class Plot:
    """Keeps each column's least and greatest value, so that no spike is lost."""

    def __init__(
        self, title: str, unit: str, names: Sequence[str], from_zero: bool = False
    ) -> None:
        self._title = title
        self._unit = unit
        self._names = list(names)
        self._from_zero = from_zero
        self._low = np.full((_COLUMNS, len(names)), np.nan)
        self._high = self._low.copy()
        self._step = 1e-9

    def add(self, time: float, names: Sequence[str], values: Sequence[float] | np.ndarray) -> None:
        if time < 0 or sorted(names) != sorted(self._names):
            return
        while time >= self._step * _COLUMNS:
            self._step *= 2
            for bounds, merge in ((self._low, np.fmin), (self._high, np.fmax)):
                bounds[: _COLUMNS // 2] = merge(bounds[::2], bounds[1::2])
                bounds[_COLUMNS // 2 :] = np.nan
        column = int(time / self._step)
        ordered = [values[names.index(n)] for n in self._names]
        self._low[column] = np.fmin(self._low[column], ordered)
        self._high[column] = np.fmax(self._high[column], ordered)

    def html(self, duration: float) -> str:
        used = np.flatnonzero(np.isfinite(self._low + self._high).all(axis=1))
        if len(used) < 2:
            return ""
        low = 0 if self._from_zero else self._low[used].min()
        high = self._high[used].max()
        margin = max(high - low, abs(high) * 1e-3, 1e-9) * 0.08
        if not self._from_zero:
            low -= margin
        high += margin
        end = max(duration, used[-1] * self._step)

        def x(time: float) -> str:
            return f"{_LEFT + time / end * (_WIDTH - _LEFT - _RIGHT):.1f}"

        def y(value: float) -> str:
            return f"{_TOP + (high - value) / (high - low) * (_HEIGHT - _TOP - _BOTTOM):.1f}"

        parts = [
            f'<path class="grid" d="M{_LEFT} {y(v)}H{_WIDTH - _RIGHT}"/>'
            f'<text x="{_LEFT - 6}" y="{y(v)}" dy="4" text-anchor="end">{v:.5g}</text>'
            for v in _ticks(low, high)
        ] + [
            f'<text x="{x(t)}" y="{_HEIGHT - 5}" text-anchor="middle">{t:.5g} s</text>'
            for t in _ticks(0, end)
        ]
        legend = []
        for index, name in enumerate(self._names):
            colour = _COLOURS[index % len(_COLOURS)]
            points = dict.fromkeys(
                f"{x(column * self._step)},{y(bounds[column, index])}"
                for column in used
                for bounds in (self._low, self._high)
            )
            parts.append(f'<polyline stroke="{colour}" points="{" ".join(points)}"/>')
            if name:
                legend.append(f'<span><i style="background:{colour}"></i>{escape(name)}</span>')
        return (
            f"<figure><figcaption>{escape(self._title)} <small>{self._unit}</small></figcaption>"
            f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(parts)}</svg>'
            f'<div class="legend">{"".join(legend)}</div></figure>'
        )


def _ticks(low: float, high: float) -> list[float]:
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= (high - low) / 6)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
