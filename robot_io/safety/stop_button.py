"""Tells whether a normally-closed stop button's loop is closed."""

from collections import deque

TOKEN_SIZE = 4
MOST_UNANSWERED = 6
"""At 100 probes a second, more than the 16 ms for which a USB adapter may sit on what it got."""
_KEPT_BYTES = 16 * TOKEN_SIZE


class StopCircuit:
    """Only the echo of a fresh random token shows a closed loop.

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
