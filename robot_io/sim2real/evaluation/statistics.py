"""Statistics of success rates. Intervals are 95%, and tests are two-sided."""

import math
from typing import NamedTuple

from scipy import stats

SIGNIFICANT = 0.05
POWER = 0.8


class Tally(NamedTuple):
    """How many of some trials succeeded."""

    successes: int
    trials: int

    @property
    def rate(self) -> float:
        return self.successes / self.trials


def wilson(tally: Tally) -> tuple[float, float]:
    """Wilson's interval for the rate."""
    test = stats.binomtest(tally.successes, tally.trials)
    low, high = test.proportion_ci(1 - SIGNIFICANT, method="wilson")
    return float(low), float(high)


def difference(a: Tally, b: Tally) -> tuple[float, float]:
    """Newcombe's interval for a's rate minus b's, from their Wilson intervals."""
    a_low, a_high = wilson(a)
    b_low, b_high = wilson(b)
    gap = a.rate - b.rate
    return (
        gap - math.hypot(a.rate - a_low, b_high - b.rate),
        gap + math.hypot(a_high - a.rate, b.rate - b_low),
    )


def fisher(a: Tally, b: Tally) -> float:
    """The p-value of Fisher's exact test that the two rates are equal."""
    table = [[tally.successes, tally.trials - tally.successes] for tally in (a, b)]
    return float(stats.fisher_exact(table).pvalue)


def trials_needed(a: float, b: float) -> int | None:
    """How many trials of each tell these rates apart with `POWER`: Fleiss's corrected formula."""
    gap = abs(a - b)
    if not gap:
        return None
    mean = (a + b) / 2
    if_equal = stats.norm.ppf(1 - SIGNIFICANT / 2) * math.sqrt(2 * mean * (1 - mean))
    if_apart = stats.norm.ppf(POWER) * math.sqrt(a * (1 - a) + b * (1 - b))
    plain = ((if_equal + if_apart) / gap) ** 2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)
