"""Turns another node's stamps into capture times on our clock."""

from collections.abc import Hashable
from typing import Any

from robot_io.hal import DeviceClock, clock

_MOST_AHEAD = clock.SECOND // 50
_MOST_BEHIND = clock.SECOND


def wall_offset() -> int:
    """A thread that is interrupted between the two clocks reads too little, but hardly twice."""
    return max(clock.wall_offset(), clock.wall_offset())


class Unusable(Exception):
    """A message that is no sample. `cause` is the word under which it is counted."""

    def __init__(self, explanation: str, cause: str = "bad_messages") -> None:
        super().__init__(explanation)
        self.cause = cause


class Stamps:
    """For one publisher's clock, which may stamp several streams."""

    def __init__(self, how: str) -> None:
        self._how = how
        self._clock = DeviceClock(clock.SECOND)
        self._newest: dict[Hashable, tuple[int, int]] = {}
        self.missing = False

    def capture_time(self, header: Any, arrival: int, stream: Hashable = "") -> int:
        theirs = header.stamp.sec * clock.SECOND + header.stamp.nanosec
        their_last, our_last = self._newest.get(stream, (0, 0))
        self.missing = not theirs and self._how != "arrival"
        if self.missing or self._how == "arrival":
            return arrival
        if theirs == their_last:
            raise Unusable("is frozen: its stamps stand still", "repeated_stamps")
        if self._how == "fitted":
            ours = self._clock.stamp(theirs, arrival)
        else:
            ours = theirs - wall_offset()
            if not -_MOST_AHEAD < arrival - ours < _MOST_BEHIND:
                apart = abs(arrival - ours) / clock.SECOND
                raise Unusable(f"is stamped {apart:.2f} s off our clock. Remove `stamps: shared`")
        if ours <= our_last:
            raise Unusable("has stamps that go back", "late_messages")
        self._newest[stream] = theirs, ours
        return min(ours, arrival)
