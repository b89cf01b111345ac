"""Tells a loop that can't keep its rate from one that stalled once."""

from collections import deque

from robot_io.timing.clock import SECOND

WINDOW = 2 * SECOND
MOST_LOST = WINDOW // 2
LONGEST_STALL = SECOND // 2
FEWEST_STALLS = 5


class Deadlines:
    """The recent stalls of one loop."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._stalls: deque[tuple[int, int]] = deque()

    def note(self, missed: int, now: int) -> str:
        """Told how many ticks were skipped before this one; says what is wrong, if anything."""
        if not missed:
            return ""
        stall = missed * self._period
        if stall > LONGEST_STALL and missed > 2:
            return f"stalled for {stall // 1_000_000} ms"
        self._stalls.append((now, stall))
        while self._stalls[0][0] < now - WINDOW:
            self._stalls.popleft()
        lost = sum(length for _, length in self._stalls)
        if len(self._stalls) >= FEWEST_STALLS and lost >= MOST_LOST:
            return f"missed {lost // self._period} ticks in {WINDOW // SECOND} s"
        return ""
