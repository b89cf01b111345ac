"""Another computer's monotonic clock, followed through round trips."""

from bisect import bisect_right
from collections import deque
from itertools import combinations
from statistics import median

from robot_io.timing.clock import SECOND

_MIN_TRIPS = 5
_MAX_TRIPS = 100
"""The first offset waits this many trips for a quick one, since an error is slow to correct."""
_QUICK_TRIP = SECOND // 100
_JUMP = SECOND // 500
_MAX_STEP = SECOND // 4000  # less than any device's period, so stamps keep their order
_MAX_DRIFT = 1e-3  # NTP may slew each of the two by half of this
_RECENT = 4 * SECOND

_Bounds = deque[tuple[int, int]]


class PeerClock:
    """Estimates the offset, which is the peer's time minus ours.

    The trip there bounds it from above, and the trip back from below, so each second's tightest
    bounds are kept. Their trend is the drift, and the offset is midway between them. An uneven
    route can't make it more wrong than `uncertainty`.
    """

    drift: float
    uncertainty: int
    trips: int

    def __init__(self) -> None:
        self._reset()

    @property
    def known(self) -> bool:
        return bool(self._offsets)

    @property
    def offset(self) -> int:
        return self._offsets[-1]

    def note(self, asked: int, received: int, answered: int, now: int) -> None:
        """Adds a round trip. `received` and `answered` are by the peer's clock."""
        upper = received - asked
        lower = answered - now
        if self.trips:
            low, high = self._bounds(now)
            if lower > high + _JUMP or upper < low - _JUMP:  # one of the two has been suspended
                self._reset()
        self.trips += 1
        if not self._uppers or now // SECOND != self._uppers[-1][0] // SECOND:
            self._fit_drift()
            self._uppers.append((now, upper))
            self._lowers.append((now, lower))
        if upper < self._at(now, self._uppers[-1]):
            self._uppers[-1] = now, upper
        if lower > self._at(now, self._lowers[-1]):
            self._lowers[-1] = now, lower

    def advance(self, now: int) -> None:
        """Moves the offset toward the estimate. Call it often, also while nothing arrives."""
        if self.trips < _MIN_TRIPS:
            return
        low, high = self._bounds(now)
        best = (low + high) // 2
        offset = best
        if self.known:
            offset = self.offset + max(-_MAX_STEP, min(best - self.offset, _MAX_STEP))
        elif high - low > _QUICK_TRIP and self.trips < _MAX_TRIPS:
            return
        self.uncertainty = abs(high - low) // 2 + abs(best - offset)
        self._starts.append(now + offset)
        self._offsets.append(offset)

    def to_local(self, time: int) -> int:
        """Uses the offset in force then, so equal stamps stay equal however late they come."""
        if time >= self._starts[-1]:
            return time - self.offset
        return time - self._offsets[max(bisect_right(self._starts, time) - 1, 0)]

    def _reset(self) -> None:
        self.drift = 0.0
        self.uncertainty = 0
        self.trips = 0
        self._uppers: _Bounds = deque(maxlen=16)
        self._lowers: _Bounds = deque(maxlen=16)
        self._starts: deque[int] = deque(maxlen=256)
        self._offsets: deque[int] = deque(maxlen=256)

    def _at(self, now: int, bound: tuple[int, int]) -> int:
        return bound[1] + round(self.drift * (now - bound[0]))

    def _bounds(self, now: int) -> tuple[int, int]:
        oldest = self._uppers[-1][0] - _RECENT
        return (
            max(self._at(now, bound) for bound in self._lowers if bound[0] > oldest),
            min(self._at(now, bound) for bound in self._uppers if bound[0] > oldest),
        )

    def _fit_drift(self) -> None:
        """The median slope, which a few congested seconds do not move."""
        slopes = [
            (b[1] - a[1]) / (b[0] - a[0])
            for bounds in (self._uppers, self._lowers)
            for a, b in combinations(bounds, 2)
            if b[0] - a[0] > _RECENT
        ]
        if len(slopes) >= 6:
            self.drift = max(-_MAX_DRIFT, min(median(slopes), _MAX_DRIFT))
