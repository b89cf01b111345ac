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
_MOST_WANDER = clock.SECOND // 200
_LONGEST_STALL = clock.SECOND


class Unusable(Exception):
    """A message that is no sample. It is counted under its `cause`."""

    def __init__(self, explanation: str, cause: str = "bad_messages") -> None:
        super().__init__(explanation)
        self.cause = cause


class Pace:
    """Tells whether a clock keeps real time: for long, its promptest samples are equally prompt."""

    def __init__(self) -> None:
        self.is_real_time = False
        self._offset = 0
        self._since = 0
        self._prompt_at: int | None = None

    def note(self, theirs: int, sent: int) -> None:
        lateness = sent - theirs - self._offset
        has_lost_time = self._prompt_at is None or sent - self._prompt_at > _LONGEST_STALL
        if has_lost_time or lateness < -_MOST_WANDER:
            self._offset = sent - theirs
            self._since = sent
            self._prompt_at = sent
        elif lateness <= _MOST_WANDER:
            self._prompt_at = sent
            if sent - self._since > _STEADY_AFTER:
                self.is_real_time = True


class Stamps:
    """For one publisher's clock, which may stamp several streams.

    A clock that tells the date keeps real time, so a sample that lags it is late. A simulator's
    runs at any speed, so there only the time since DDS sent a sample counts as its age.
    """

    def __init__(self, how: str, simulator: dds.ClockTopic) -> None:
        self._how = how
        self._simulator = simulator
        self._clock = DeviceClock(clock.SECOND)
        self._newest: dict[Hashable, tuple[int, int]] = {}
        self._latest = 0
        self._publishers_clock = DeviceClock(clock.SECOND)
        self._pace = Pace()
        self.missing = False

    def capture_time(self, header: Any, receipt: dds.Receipt, stream: Hashable = "") -> int:
        arrival = receipt.arrival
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
            ours = self._at_any_speed(theirs, self._sent_at(receipt), is_simulated)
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

    def _sent_at(self, receipt: dds.Receipt) -> int:
        """On our clock. It is before the arrival by as much as the network has held it up."""
        if not receipt.published:
            return receipt.arrival
        return self._publishers_clock.stamp(receipt.published, receipt.arrival)

    def _at_any_speed(self, theirs: int, sent: int, is_simulated: bool) -> int:
        """A microcontroller also counts from its start, and its samples may be held up before DDS
        sends them. So without /clock, a clock that has long kept real time is held to that."""
        ours = self._clock.stamp(theirs, sent)
        is_newest = theirs > self._latest
        self._latest = theirs
        if not is_newest:  # another stream's sample of the same instant, or one that was overtaken
            return ours
        self._pace.note(theirs, sent)
        if sent - ours <= _MOST_LAG or (self._pace.is_real_time and not is_simulated):
            return ours
        self._clock = DeviceClock(clock.SECOND)
        return self._clock.stamp(theirs, sent)


def _shared(theirs: int, arrival: int) -> int:
    ours = theirs - dds.wall_offset()
    if not -_MOST_AHEAD < arrival - ours < _MOST_BEHIND:
        apart = abs(arrival - ours) / clock.SECOND
        raise Unusable(f"is stamped {apart:.2f} s off our clock. Remove `stamps: shared`")
    return ours
