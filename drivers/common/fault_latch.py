"""Keeps a device's complaint until an operator's reset, even if the device forgets it."""

from robot_io.hal import clock

_SETTLING = clock.SECOND // 2


class FaultLatch:
    def __init__(self) -> None:
        self.fault = ""
        self._cleared_at = -clock.NEVER

    def note(self, complaint: str, stamp: int) -> str:
        """Just after a reset, the device may still repeat what it is about to forget."""
        if not self.fault or stamp < self._cleared_at + _SETTLING:
            self.fault = complaint
        return self.fault

    def trip(self, complaint: str) -> None:
        """For what the device itself does not repeat."""
        self.fault = self.fault or complaint
        self._cleared_at = -clock.NEVER

    def clear(self) -> None:
        if self.fault:
            self.fault = ""
            self._cleared_at = clock.now()
