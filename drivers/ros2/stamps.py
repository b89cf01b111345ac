"""Turns another node's stamps into capture times on our clock."""

from collections.abc import Hashable
from typing import Any

from robot_io.hal import DeviceClock, clock
from robot_io.transport.ros import dds

_MOST_AHEAD = clock.SECOND // 50
_MOST_BEHIND = clock.SECOND
_MOST_LAG = clock.SECOND // 100
"""A simulator's clock is fitted anew once its samples would count as this old on arrival."""
_STEADY_AFTER = 10 * clock.SECOND
_STEADY_LATE_SAMPLES = 3
_JITTER = clock.SECOND // 1000


class Unusable(Exception):
    """A message that is no sample. It is counted under its `cause`."""

    def __init__(self, explanation: str, cause: str = "bad_messages") -> None:
        super().__init__(explanation)
        self.cause = cause


class Stamps:
    """For one publisher's clock, which may stamp several streams.

    A clock that tells the date keeps real time, so a sample that lags it is late. A simulator's
    runs at any speed, so there a lag means that the clock has lost time.
    """

    def __init__(self, how: str, simulator: dds.ClockTopic) -> None:
        self._how = how
        self._simulator = simulator
        self._clock = DeviceClock(clock.SECOND)
        self._newest: dict[Hashable, tuple[int, int]] = {}
        self._latest = 0
        self._fitted_at = 0
        self._lag = 0
        self._late_samples = 0
        self.missing = False

    def capture_time(self, header: Any, arrival: int, stream: Hashable = "") -> int:
        theirs = dds.nanoseconds(header.stamp)
        their_last, our_last = self._newest.get(stream, (0, 0))
        self.missing = not theirs and self._how != "arrival"
        if self.missing or self._how == "arrival":
            return arrival
        is_simulated = self._follows_simulator(theirs, arrival)
        if theirs == their_last:
            advice = ". The simulator may be paused" if is_simulated else ""
            raise Unusable(f"is frozen: its stamps stand still{advice}", "repeated_stamps")
        if self._how == "shared" and not is_simulated:
            ours = _shared(theirs, arrival)
        elif is_simulated or not dds.is_date(theirs):
            ours = self._at_any_speed(theirs, arrival, is_simulated)
        else:
            ours = self._clock.stamp(theirs, arrival)
        if ours <= our_last:
            raise Unusable("has stamps that go back", "late_messages")
        self._newest[stream] = theirs, ours
        return min(ours, arrival)

    def _follows_simulator(self, theirs: int, arrival: int) -> bool:
        """A real device may share the graph with a simulator, and then tells the right time."""
        simulated = self._simulator.read()
        if simulated is None:
            return False
        return abs(theirs - simulated) < abs(theirs - dds.wall_offset() - arrival)

    def _at_any_speed(self, theirs: int, arrival: int, is_simulated: bool) -> int:
        """A small computer also counts from its start. Once such a clock has long kept real time,
        samples that come late and then catch up keep their age."""
        ours = self._clock.stamp(theirs, arrival)
        is_newest = theirs > self._latest
        self._latest = theirs
        self._fitted_at = self._fitted_at or arrival
        if not is_newest:  # another stream's sample of the same instant, or one that was overtaken
            return ours
        lag = arrival - ours
        is_catching_up = lag < self._lag - _JITTER
        self._lag = lag
        self._late_samples = self._late_samples + 1 if lag > _MOST_LAG and not is_catching_up else 0
        is_steady = not is_simulated and arrival - self._fitted_at > _STEADY_AFTER
        if self._late_samples < (_STEADY_LATE_SAMPLES if is_steady else 1):
            return ours
        self._clock = DeviceClock(clock.SECOND)
        self._fitted_at = arrival
        self._lag = 0
        return self._clock.stamp(theirs, arrival)


def _shared(theirs: int, arrival: int) -> int:
    ours = theirs - dds.wall_offset()
    if not -_MOST_AHEAD < arrival - ours < _MOST_BEHIND:
        apart = abs(arrival - ours) / clock.SECOND
        raise Unusable(f"is stamped {apart:.2f} s off our clock. Remove `stamps: shared`")
    return ours
