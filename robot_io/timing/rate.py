"""Ticks on a grid of absolute deadlines."""

from robot_io.timing.clock import SECOND


class Rate:
    """A loop's ticks. After a stall it skips the missed ticks and counts them.

    The grid starts at time zero, so loops whose rates divide each other tick together, also in
    different processes.
    """

    def __init__(self, hertz: float, early: float = 0.0) -> None:
        """`early` moves the grid forward by that share of a period."""
        self._shift = round(early * SECOND / hertz)
        self._millihertz = round(hertz * 1000)
        self.period = round(SECOND / hertz)
        self._is_whole = self.period * self._millihertz == 1000 * SECOND
        self.deadline = 0
        self.tick = 0
        """The time for which the latest tick was planned."""
        self.missed = 0
        self._index: int | None = None

    def due(self, now: int) -> bool:
        """Whether a tick is due; if so, it is taken."""
        if now < self.deadline:
            return False
        if self._index is not None and self._is_whole and now < self.deadline + self.period:
            self._index += 1  # as below, without the long division
            self.tick = self.deadline
            self.deadline += self.period
            return True
        index = (now + self._shift) * self._millihertz // (1000 * SECOND)
        if self._index is not None:
            self.missed += index - self._index - 1
        self._index = index
        self.tick = self._time_of(index)
        self.deadline = self._time_of(index + 1)
        return True

    def restart(self, now: int) -> None:
        """Waits for the first grid point from `now` on, and counts nothing as missed till then."""
        index = (now + self._shift) * self._millihertz // (1000 * SECOND)
        self.deadline = now if self._time_of(index) == now else self._time_of(index + 1)
        self._index = None

    def _time_of(self, index: int) -> int:
        return -(-index * 1000 * SECOND // self._millihertz) - self._shift
