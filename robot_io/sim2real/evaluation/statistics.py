"""Statistics of success rates. Intervals are 95%, and tests two-sided."""

import math
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)
_Z_POWER = NormalDist().inv_cdf(0.8)
SIGNIFICANT = 0.05


class Tally(NamedTuple):
    successes: int
    trials: int

    @property
    def rate(self) -> float:
        return self.successes / self.trials


def wilson(tally: Tally) -> tuple[float, float]:
    hits, count = tally
    centre = (hits + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    return centre - half if hits else 0.0, centre + half if hits < count else 1.0


def difference(a: Tally, b: Tally) -> tuple[float, float]:
    """Newcombe's interval for a's rate minus b's, from their Wilson intervals."""
    (a_low, a_high) = wilson(a)
    (b_low, b_high) = wilson(b)
    gap = a.rate - b.rate
    return (
        gap - math.hypot(a.rate - a_low, b_high - b.rate),
        gap + math.hypot(a_high - a.rate, b.rate - b_low),
    )


def fisher(a: Tally, b: Tally) -> float:
    """The chance, at equal rates, of a split of the successes that is no likelier than this one."""
    total = a.successes + b.successes

    def log_weight(hits: int) -> float:
        cells = (hits, a.trials - hits, total - hits, b.trials - total + hits)
        return -math.fsum(math.lgamma(cell + 1) for cell in cells)

    logs = [log_weight(hits) for hits in range(max(total - b.trials, 0), min(total, a.trials) + 1)]
    peak, seen = max(logs), log_weight(a.successes) + 1e-7  # rounding must not break a tie
    as_rare = math.fsum(math.exp(log - peak) for log in logs if log <= seen)
    return as_rare / math.fsum(math.exp(log - peak) for log in logs)


def trials_needed(a: float, b: float) -> int | None:
    """Of each, for an 80% chance of telling these rates apart: Fleiss's corrected formula."""
    if not (gap := abs(a - b)):
        return None
    mean = (a + b) / 2
    spread = Z * math.sqrt(2 * mean * (1 - mean)) + _Z_POWER * math.sqrt(a * (1 - a) + b * (1 - b))
    plain = (spread / gap) ** 2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)
