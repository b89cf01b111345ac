"""What follows when a driver does not take what it is told."""

from robot_io.hal.driver import Setpoint, Stop
from robot_io.safety.state import Fault
from robot_io.timing.clock import SECOND

WRITE_TIMEOUT = SECOND // 10


class Delivery:
    """A stop is tried until it gets through. Writes that keep failing are a fault."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._failing_since: int | None = None
        self.unsent_stop: Stop | None = None

    def succeeded(self) -> None:
        self._failing_since = None
        self.unsent_stop = None

    def failed(self, output: Setpoint | Stop, error: str, now: int) -> Fault | None:
        self.unsent_stop = None if isinstance(output, Setpoint) else output
        if self._failing_since is None:
            self._failing_since = now
        if now - self._failing_since < WRITE_TIMEOUT:
            return None
        return Fault("device_fault", f"{self._device} can't be commanded: {error}.", self._device)
