"""What a running policy must meet. Each check returns what is wrong, or an empty string."""

from collections.abc import Iterable

import numpy as np

from robot_io.hal.status import DeviceStatus
from robot_io.safety.admission import PLAUSIBLE
from robot_io.timing.clock import SECOND

RAMP_GRACE = 3 * SECOND
"""How long the safety filters may hold the robot back, once the ramp to its start is over."""


class InputFreshness:
    """Whether everything that a policy observes is fresh, and none of it frozen."""

    def __init__(self) -> None:
        self._timeouts: dict[str, float] = {}
        self._labels: dict[str, str] = {}
        self._devices: set[str] = set()
        self._frozen = ""
        self.stamps: dict[str, int] = {}
        """When each input was last captured. The reader keeps this up to date."""

    def require(self, name: str, timeout: float, label: str, device: str = "") -> None:
        """`timeout` is in nanoseconds. `label` names the input in a message."""
        self._timeouts[name] = timeout
        self._labels[name] = label
        self._devices.add(device)

    def receive_devices(self, devices: Iterable[DeviceStatus]) -> None:
        frozen = (d.problem for d in devices if d.frozen and d.name in self._devices)
        self._frozen = next(frozen, "")

    def problem(self, now: int) -> str:
        for name, timeout in self._timeouts.items():
            stamp = self.stamps.get(name)
            if stamp is None or now - stamp > timeout:
                return f"The policy has no fresh data from {self._labels[name]}."
        return self._frozen


def check_chunk(targets: np.ndarray) -> str:
    """A chunk with one wild target is refused whole, before any of it is played."""
    largest = float(np.abs(targets).max())
    return "" if largest < PLAUSIBLE else f"a chunk holds {largest:g}."


def check_wait(waited: int, timeout: float) -> str:
    """`waited` is the nanoseconds for which an inference has run, and `timeout` is in seconds."""
    return f"it gave no answer within {timeout:g} s." if waited > timeout * SECOND else ""


def check_ramp(device_astray: str, overdue: int) -> str:
    """`overdue` is the nanoseconds since the ramp should have ended."""
    if device_astray and overdue > RAMP_GRACE:
        return f"{device_astray} can't reach the starting pose. Is something in the way?"
    return ""
