"""Whether a device's data can be used: it arrives, it is finite, and it is not frozen."""

import math

from msgspec.structs import astuple
from numpy import ndarray

from robot_io import kernel
from robot_io.hal.device import Device
from robot_io.hal.samples import CameraInfo, Depth, Image, Sample
from robot_io.timing.clock import SECOND, nanoseconds


def stale_after(device: Device) -> int:
    """The age, from capture, past which a device's newest sample is not to be trusted."""
    return nanoseconds(max(0.25, 3 / device.sample_rate) + device.latency)


class Health:
    """One device's newest usable sample, and what is wrong with its data."""

    def __init__(self, device: Device, frozen_after: float) -> None:
        self.device = device
        self._frozen_after = frozen_after
        self._timeout = stale_after(device)
        self.latest: Sample | None = None
        self.error = ""
        """Why the last read failed, if it did."""
        self._content: list[list[float]] | bytes = b""
        self._changed_at = 0

    def accept(self, sample: Sample, raw: Sample | None = None) -> bool:
        """False for a sample that must not be published. `raw` is what it was made from."""
        if type(sample) is CameraInfo or type(sample) is Depth:
            return True
        reading = raw or sample
        if type(sample) is not Image and not math.isfinite(kernel.total(astuple(reading))):
            self.error = "it gave a value that is not finite"
            return False
        if self._frozen_after < math.inf:
            content = _content(reading)
            if content != self._content:
                self._changed_at = sample.stamp
                self._content = content
        self.latest = sample
        self.error = ""
        return True

    @property
    def is_frozen(self) -> bool:
        latest = self.latest
        return latest is not None and latest.stamp - self._changed_at > self._frozen_after * SECOND

    def problem(self, now: int) -> str:
        if self.latest is None:
            return self._silence("yet")
        if now - self.latest.stamp > self._timeout:
            return self._silence(f"for over {self._timeout // 1_000_000} ms")
        if self.is_frozen:
            repeated = f"it has repeated one sample for over {self._frozen_after:g} s"
            return f"{self.device.name} is frozen: {repeated}."
        return ""

    def _silence(self, length: str) -> str:
        cause = f": {self.error}" if self.error else ""
        return f"{self.device.name} has sent no data {length}{cause}."


def _content(sample: Sample) -> list[list[float]] | bytes:
    """What stays the same in a frozen device's samples."""
    if type(sample) is Image:
        return sample.image[::8, ::8].tobytes()
    return [value.tolist() for value in astuple(sample) if isinstance(value, ndarray)]
