"""Counts what the filters change, for the status and the bag."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from robot_io import kernel
from robot_io.hal.device import Device
from robot_io.hal.status import Intervention

_NOTICEABLE = 1e-9


class Interventions:
    """One device's filter interventions since the last heartbeat."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._changes: dict[str, kernel.Changes] = defaultdict(
            partial(kernel.Changes, len(device.joints), _NOTICEABLE)
        )
        self.filters: dict[str, None] = {}
        """Those that have acted since this was last cleared, in order."""

    def report(self, name: str, requested: Sequence[float], sent: Sequence[float]) -> None:
        if requested != sent and self._changes[name].add(requested, sent):
            self.filters[name] = None

    def take(self) -> list[Intervention]:
        device = self._device
        taken = [
            Intervention(device.name, name, device.joints[joint], requested, sent, count)
            for name, changes in self._changes.items()
            for joint, requested, sent, count in changes.rows()
        ]
        self._changes.clear()
        return taken
