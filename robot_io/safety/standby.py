"""When a node needs a standby, when that gives the node up, and how it stops the devices."""

from collections.abc import Sequence

from robot_io.hal.device import Device
from robot_io.hal.driver import Driver, Stop
from robot_io.safety.fallback import last_stop
from robot_io.safety.peers import PEER_TIMEOUT
from robot_io.station.spec.station import Rules
from robot_io.timing.clock import SECOND, nanoseconds

BEAT = SECOND // 40
RESTING = b"r"
DRIVING = b"d"
LEAVING = b"l"
"""What a node tells its standby: one of the first two at each beat, and the last at its end."""
FIRST_BEATS = SECOND // BEAT
"""Until it has sent more than this many, a node that does not drive may still be starting up."""


def is_unsafe_alone(driver: type[Driver], actuated: Sequence[Rules]) -> bool:
    """Whether the death of its node would leave a device in anything but its fallback."""
    if driver.standby_after is not None:
        return bool(actuated)
    if driver.has_watchdog:
        return False
    return any(rules.fallback in ("damp", "limp") or rules.allow_rate_modes for rules in actuated)


class NodeWatch:
    """Follows one node's beats, from its start to its end."""

    def __init__(self, driver: type[Driver], actuated: Sequence[Rules]) -> None:
        self._timeout = PEER_TIMEOUT
        self._holds_by_commands = False
        if driver.standby_after is not None:
            self._timeout = nanoseconds(driver.standby_after)
            self._holds_by_commands = any(last_stop(rules) == "hold" for rules in actuated)
        self._last = b""
        self._beats = 0
        self._has_driven = False
        self._missed_beats = 0

    @property
    def has_left_devices_unattended(self) -> bool:
        """For when the node has gone: it had opened them, and has not stopped them itself."""
        return self._last in (RESTING, DRIVING)

    def receive(self, words: bytes) -> None:
        self._missed_beats = 0
        self._last = words[-1:]
        self._beats += len(words)
        if DRIVING in words:
            self._has_driven = True

    def is_frozen(self) -> bool:
        """Call it for each beat that did not come. Returns whether the node must be killed.

        Beats are counted, not timed, since a stall of the whole computer is not the node's.
        """
        self._missed_beats += 1
        may_hold = self._has_driven or self._beats > FIRST_BEATS  # it can be found holding
        needs_node = self._last == DRIVING or (may_hold and self._holds_by_commands)
        return needs_node and self._missed_beats * BEAT >= self._timeout

    def stop_for(self, device: Device, rules: Rules) -> Stop:
        """An arm that was never enabled may be holding something, and would fall."""
        if self._has_driven or device.kind == "legs":
            return last_stop(rules)
        return "hold"
