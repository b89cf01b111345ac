"""When a stop button asks for an e-stop: a wired one, or one on an input such as a gamepad."""

from collections import deque
from collections.abc import Sequence

from robot_io.timing.clock import SECOND

TOKEN_SIZE = 4
MOST_UNANSWERED = 6
"""At 100 probes a second, more than the 16 ms for which a USB adapter may sit on what it got."""
_KEPT_BYTES = 16 * TOKEN_SIZE
INPUT_TIMEOUT = SECOND // 2


class StopCircuit:
    """A normally-closed button's loop. Only the echo of a fresh random token shows it closed.

    So a pressed button, a cut or shorted wire, noise and a pulled adapter all count as open.
    Probes are counted, not timed, so that a stall of this process is not a press.
    """

    def __init__(self, port: str) -> None:
        self.reason = f"The stop button on {port} is pressed, or its wire is cut."
        self.is_open = False
        self.is_known = False
        self._unanswered: deque[bytes] = deque(maxlen=MOST_UNANSWERED + 1)
        self._received = b""

    def probe(self, received: bytes, token: bytes) -> None:
        """Takes what has come back since the last probe, and the token that is sent next."""
        self._received = (self._received + received)[-_KEPT_BYTES:]
        if any(sent in self._received for sent in self._unanswered):
            self._unanswered.clear()
            self.is_open = False
            self.is_known = True
        elif len(self._unanswered) >= MOST_UNANSWERED:
            self.lose()
        self._unanswered.append(token)

    def lose(self) -> None:
        """Nothing comes back, or the adapter has failed."""
        self.is_open = True
        self.is_known = True


class InputStopButton:
    """The input's silence also asks for an e-stop, since nobody could press the button then."""

    def __init__(self, index: int, stale_after: int) -> None:
        """`stale_after` is the input's own timeout, which is long if its rate is low."""
        self._index = index
        self._timeout = max(INPUT_TIMEOUT, stale_after)
        self._received_at: int | None = None

    def receive(self, buttons: Sequence[int], stamp: int, is_valid: bool) -> bool:
        """Returns whether it is down, whatever else is wrong with the sample."""
        if is_valid:
            self._received_at = stamp
        return self._index < len(buttons) and bool(buttons[self._index])

    def is_lost(self, now: int, first_due: int) -> bool:
        """`first_due` is when the input's first sample should have come."""
        last = first_due if self._received_at is None else self._received_at
        return now - last > self._timeout
