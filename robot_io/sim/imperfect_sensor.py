"""Makes one device's true samples late, noisy, biased, coarse or lost."""

import threading
from collections import deque
from collections.abc import Iterable, Mapping

import numpy as np
from msgspec.structs import replace

from robot_io.geometry.poses import product, quaternion
from robot_io.hal import Sample

_EFFECTS = ("noise", "bias", "drift", "resolution")


class ImperfectSensor:
    """A camera's samples come from the rendering thread, hence the lock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[Sample] = deque()
        self._captured: int | None = None
        self._due: int | None = None
        self._last_due = 0

    def set(self, values: Mapping[str, float], random: np.random.Generator) -> None:
        """`values` are named from the device on, such as `noise.position`."""
        fields: dict[str, dict[str, list[float]]] = {}
        for name, value in values.items():
            effect, field, *_ = (*name.split("."), "")
            if effect in _EFFECTS:
                fields.setdefault(field, {}).setdefault(effect, []).append(value)
        with self._lock:
            self._values = values
            self._random = random
            self._fields = {
                f: {e: np.array(v) for e, v in own.items()} for f, own in fields.items()
            }
            self._began: int | None = None

    def pass_on(self, samples: Iterable[Sample], now: int) -> list[Sample]:
        """Those that have arrived by `now`, stamped on arrival as by a driver that can't tell."""
        with self._lock:
            for sample in samples:
                if (
                    sample.stamp != self._captured
                ):  # an image and its depth are late or lost together
                    self._due = self._arrival(sample.stamp)
                    self._captured = sample.stamp
                if self._due is not None:
                    self._waiting.append(replace(self._distort(sample), stamp=self._due))
            arrived = []
            while self._waiting and self._waiting[0].stamp <= now:
                arrived.append(self._waiting.popleft())
            return arrived

    def _arrival(self, stamp: int) -> int | None:
        if self._captured is None:  # the first sample shows the world before the start
            self._last_due = stamp
            return stamp
        values = self._values
        chance, share = self._random.random(2)
        if chance < values.get("dropped", 0):
            return None
        delay = values.get("sensing_delay", 0) + share * values.get("sensing_jitter", 0)
        self._last_due = max(stamp + round(delay * 1e9), self._last_due + 1)
        return self._last_due

    def _distort(self, sample: Sample) -> Sample:
        if self._began is None:
            self._began = sample.stamp
        seconds = (sample.stamp - self._began) / 1e9
        changes = {}
        for field, effects in self._fields.items():
            true = getattr(sample, field, None)
            if true is None:
                continue
            shape = (3,) if field == "orientation" else true.shape
            error = np.zeros(shape) + effects.get("bias", 0) + effects.get("drift", 0) * seconds
            if "noise" in effects:
                error += effects["noise"] * self._random.standard_normal(shape)
            # An orientation's error is a rotation vector, in the sensor's own frame.
            value = product(true, quaternion(error)) if field == "orientation" else true + error
            if step := effects.get("resolution", [0])[0]:
                value = np.round(value / step) * step
            if field == "orientation":
                value = value / np.linalg.norm(value) if value.any() else true
            elif field == "image":
                value = np.rint(value).clip(0, 255)
            changes[field] = value.astype(true.dtype)
        return replace(sample, **changes)
