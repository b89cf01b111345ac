"""Statistics of any number of durations, in constant memory."""

import math
from collections import Counter

_STEP = math.log(1.005)
GAP = 1.8
"""An interval this many times the median is a gap: one missing sample makes one."""


class Durations:
    """Nanoseconds in, seconds out. Quantiles are within 0.5%."""

    def __init__(self) -> None:
        self.count = 0
        self.longest = 0
        self._sum = 0
        self._squares = 0
        self._bins: Counter[int] = Counter()

    def add(self, duration: int) -> None:
        self.count += 1
        self.longest = max(self.longest, duration)
        self._sum += duration
        self._squares += duration * duration
        self._bins[round(math.log(duration) / _STEP) if duration > 0 else -1] += 1

    @property
    def rate(self) -> float | None:
        """Where these are the intervals between samples."""
        return self.count * 1e9 / self._sum if self._sum > 0 else None

    @property
    def deviation(self) -> float | None:
        spread = self.count * self._squares - self._sum**2
        return math.sqrt(spread) / self.count / 1e9 if self.count else None

    @property
    def gaps(self) -> int:
        limit = GAP * self.quantile(0.5) if self.count else 0
        return sum(n for index, n in self._bins.items() if _seconds(index) > limit > 0)

    def quantile(self, fraction: float) -> float:
        left = fraction * self.count
        for index in sorted(self._bins):
            left -= self._bins[index]
            if left <= 0:
                return min(_seconds(index), self.longest / 1e9)
        return math.nan

    def summary(self) -> dict[str, float] | None:
        figures = {"p50": self.quantile(0.5), "p99": self.quantile(0.99), "max": self.longest / 1e9}
        return figures if self.count else None


def _seconds(index: int) -> float:
    return math.exp(index * _STEP) / 1e9 if index >= 0 else 0.0
