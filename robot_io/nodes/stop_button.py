"""A normally-closed stop button, wired between TX and RX of a serial adapter."""

import contextlib
import os
import termios

import serial

from robot_io.errors import InputError
from robot_io.ipc.operator import STOP_BUTTON
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.base.safety_node import SafetyNode
from robot_io.safety.stop_button import TOKEN_SIZE, StopCircuit
from robot_io.timing.rate import Rate
from robot_io.transport.bus import Bus

PROBE_RATE = 100.0


class StopButton(SafetyNode):
    """Sends random tokens round the button's loop, and shows `StopCircuit` what comes back."""

    def __init__(self, plan: Plan, bus: Bus, now: int, restarted: bool) -> None:
        super().__init__(STOP_BUTTON, plan, bus, now)
        self._path = str(plan.station.stop_button)
        self._rate = Rate(PROBE_RATE)
        self._circuit = StopCircuit(self._path)
        self.safety.button = self._circuit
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
        super().act(now)

    def can_exit(self, now: int) -> bool:
        return self.have_ended((device.name for device in self.station.actuated), now)

    def close(self, now: int) -> None:
        if self._port:
            with contextlib.suppress(OSError):
                self._port.close()
        self._port = None

    def _open(self) -> serial.Serial:
        self._port = serial.Serial(self._path, 115200, timeout=0, exclusive=True)
        return self._port

    def _probe(self) -> None:
        token = os.urandom(TOKEN_SIZE)
        try:
            port = self._port or self._open()
            self._circuit.probe(port.read(4096), token)
            os.write(port.fileno(), token)  # pyserial's write would wait
        except (OSError, termios.error):
            self._circuit.lose()
            self.close(0)
