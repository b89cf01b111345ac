"""Counts what the filters change, for the status and the bag."""

from collections.abc import Sequence

from robot_io.hal.device import Device
from robot_io.hal.status import Intervention

_NOTICEABLE = 1e-9


class Interventions:
    """One device's filter interventions since the last heartbeat."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._latest: dict[tuple[str, int], tuple[float, float, int]] = {}
        self.filters: dict[str, None] = {}
        """Those that have acted since this was last cleared, in order."""

    def report(self, name: str, requested: Sequence[float], sent: Sequence[float]) -> None:
        if requested == sent:
            return
        for joint, (wanted, made) in enumerate(zip(requested, sent, strict=True)):
            if abs(wanted - made) > _NOTICEABLE:
                earlier = self._latest.get((name, joint))
                self._latest[name, joint] = wanted, made, earlier[2] + 1 if earlier else 1
                self.filters[name] = None

    def take(self) -> list[Intervention]:
        latest = self._latest
        self._latest = {}
        return [
            Intervention(self._device.name, name, self._device.joints[joint], *values)
            for (name, joint), values in latest.items()
        ]
