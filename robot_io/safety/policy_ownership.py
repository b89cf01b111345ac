"""Which of a policy's devices it holds, which others hold, and which it must take back."""

from collections.abc import Iterable

from robot_io.hal.commands import POLICY_SOURCE, STARTING_SOURCE
from robot_io.timing.clock import SECOND

_OURS = ("", POLICY_SOURCE, STARTING_SOURCE)
HANDOVER_TIME = SECOND // 4
"""For this long after the policy takes a device back, heartbeats may name the old owner."""


class PolicyOwnership:
    """The runner's view of who owns the devices that its policy commands."""

    def __init__(self, devices: Iterable[str]) -> None:
        self._devices = frozenset(devices)
        self._held: dict[str, tuple[str, int]] = {}
        """As which source the policy holds each device, and since when."""
        self._others: dict[str, str] = {}
        """The other source that owns each device."""
        self._lost: set[str] = set()
        """Devices that may have been taken over. Even when free, those must be taken back."""
        self._claiming: set[str] = set()
        """Devices that the next command takes from their owner."""
        self.releases: list[tuple[str, str]] = []
        """Each (device, source) for which the runner has yet to send a release."""

    def receive_owner(self, device: str, owner: str, now: int) -> bool:
        """Notes a heartbeat's owner. Returns whether another source has just taken the device."""
        before = self._others.pop(device, None)
        if owner in _OURS or device not in self._devices:
            return False
        self._others[device] = owner
        self._lost.add(device)
        if owner != before:
            return True
        return device in self._held and now - self._held[device][1] > HANDOVER_TIME

    def note_command(self, device: str, source: str, stamp: int) -> bool:
        """Notes a command that is about to be sent. Returns whether it must take over."""
        if device not in self._held:
            self._held[device] = (source, stamp)
        if device in self._claiming:
            self._claiming.remove(device)
            return True
        return False

    def blocker(self) -> tuple[str, str] | None:
        """A device that the policy must wait for, and its owner."""
        for device, owner in self._others.items():
            if device not in self._claiming:
                return device, owner
        return None

    def lose_all(self) -> None:
        self._lost |= self._devices

    def forget_lost(self) -> None:
        self._lost.clear()

    def claim_lost(self) -> None:
        self._claiming |= self._lost

    def claim_all(self) -> None:
        self._claiming |= self._devices

    def release(self) -> None:
        """Gives up the devices that the policy still owns."""
        for device, (source, _) in self._held.items():
            if device not in self._others:
                self.releases.append((device, source))
        self._held.clear()

    def drop(self) -> None:
        """Forgets its holds and claims, with no release. A stop of the station has voided them."""
        self._held.clear()
        self._claiming.clear()
