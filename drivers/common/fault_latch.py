"""Keeps a device's fault until an operator's reset, even if the device forgets it."""

from robot_io.hal import clock

_SETTLING = clock.SECOND // 2


class FaultLatch:
    """Holds the first fault since the last reset. An empty `fault` means none."""

    def __init__(self) -> None:
        self.fault = ""
        self._cleared_at = -clock.NEVER

    def note(self, fault: str, stamp: int) -> str:
        """Takes what the device reports at `stamp`, and returns the latched fault.

        Nothing latches just after a reset, when the device may still repeat its old fault.
        """
        if not self.fault or stamp < self._cleared_at + _SETTLING:
            self.fault = fault
        return self.fault

    def trip(self, fault: str) -> None:
        """Latches a fault that the device itself does not report."""
        self.fault = self.fault or fault
        self._cleared_at = -clock.NEVER

    def clear(self) -> None:
        if self.fault:
            self.fault = ""
            self._cleared_at = clock.now()
