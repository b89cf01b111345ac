"""A normally-closed stop button, wired between TX and RX of a serial adapter."""

import contextlib
import os
import termios

import serial

from robot_io.errors import InputError
from robot_io.ipc.operator import STOP_BUTTON
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.base.safety_node import SafetyNode
from robot_io.safety.state import Fault
from robot_io.timing.rate import Rate
from robot_io.transport.bus import Bus

PROBE_RATE = 100.0
MOST_UNANSWERED = 6
"""More than the 16 ms for which a USB adapter may sit on what it has received."""
_TOKEN = 4


class StopButton(SafetyNode):
    """Only the echo of a fresh random token shows a closed loop. So a pressed button, a cut or
    shorted wire, noise and a pulled adapter all count as pressed."""

    def __init__(self, plan: Plan, bus: Bus, now: int, restarted: bool) -> None:
        super().__init__(STOP_BUTTON, plan, bus, now)
        self._path = str(plan.station.stop_button)
        self._rate = Rate(PROBE_RATE)
        self._unanswered: list[bytes] = []
        self._received = b""
        self._decided = False
        self._port: serial.Serial | None = None
        try:
            self._open()
        except OSError as error:
            if not restarted:
                raise InputError(
                    f"stop_button: {error.strerror or error}. Is it plugged in?"
                ) from None

    @property
    def deadline(self) -> int:
        return min(super().deadline, self._rate.deadline)

    def act(self, now: int) -> None:
        if self._rate.due(now):
            self._probe()
        if self.safety.button_pressed and self.safety.machine.state != "estopped":
            reason = f"The stop button on {self._path} is pressed, or its wire is cut."
            self.safety.stop(Fault("estop", reason), now, "estopped")
        super().act(now)

    def unready_to_move(self, now: int) -> str:
        return "" if self._decided else "The stop button has not been read yet."

    def unready(self, now: int) -> str:
        return self.unready_to_move(now) or super().unready(now)

    def can_exit(self, now: int) -> bool:
        return self.outlasted((device.name for device in self.station.actuated), now)

    def close(self, now: int) -> None:
        if self._port:
            with contextlib.suppress(OSError):
                self._port.close()
        self._port = None

    def _open(self) -> serial.Serial:
        self._port = serial.Serial(self._path, 115200, timeout=0, exclusive=True)
        return self._port

    def _probe(self) -> None:
        # Probes are counted, not timed, so that a stall of this process is not a press.
        try:
            port = self._port or self._open()
            self._received = (self._received + port.read(4096))[-16 * _TOKEN :]
            if any(token in self._received for token in self._unanswered):
                self._unanswered = []
                self._decided = True
                self.safety.button_pressed = False
            elif len(self._unanswered) >= MOST_UNANSWERED:
                self._decided = True
                self.safety.button_pressed = True
            self._unanswered = [*self._unanswered[-MOST_UNANSWERED:], os.urandom(_TOKEN)]
            os.write(port.fileno(), self._unanswered[-1])  # pyserial's write would wait
        except (OSError, termios.error):
            self._decided = True
            self.safety.button_pressed = True
            self.close(0)
