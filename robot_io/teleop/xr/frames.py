"""Puts a webxr input's frames together from its streams."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from robot_io.geometry.poses import Placement
from robot_io.hal.samples import Joy
from robot_io.transport import headset_streams
from robot_io.transport.bus import Bus

_KEPT = 64  # samples that wait for the rest of their frame


class Frame(NamedTuple):
    """One instant. The poses are None if it is not tracked."""

    joy: Joy
    head: Placement | None = None
    pose: Placement | None = None
    fingers: np.ndarray | None = None
    """The positions of WebXR's 25 joints, for a tracked hand."""


class FrameReader:
    """Joins samples by their stamps."""

    def __init__(self, name: str, bus: Bus) -> None:
        streams = headset_streams.tracked(name)
        self._joy = bus.subscriber(streams.joy)
        self._readers = [bus.subscriber(s) for s in (streams.head, streams.pose, streams.fingers)]
        self._samples: list[dict[int, Any]] = [{} for _ in self._readers]
        self._waiting: deque[Joy] = deque(maxlen=_KEPT)

    def receive(self) -> list[Frame]:
        """In order. A frame that lacks a pose is skipped once a later one is whole."""
        self._waiting.extend(self._joy.receive())
        for reader, samples in zip(self._readers, self._samples, strict=True):
            samples.update((sample.stamp, sample) for sample in reader.receive())
        frames = [frame for frame in map(self._frame, self._waiting) if frame]
        while frames and self._waiting and self._waiting[0].stamp <= frames[-1].joy.stamp:
            self._waiting.popleft()
        for samples in self._samples:
            while len(samples) > _KEPT:
                del samples[next(iter(samples))]
        return frames

    def _frame(self, joy: Joy) -> Frame | None:
        if not joy.buttons[headset_streams.TRACKED]:
            return Frame(joy)
        head, pose, hand = (samples.get(joy.stamp) for samples in self._samples)
        if head is None or pose is None:
            return None
        return Frame(
            joy,
            Placement(head.position, head.orientation),
            Placement(pose.position, pose.orientation),
            np.array([joint.translation for joint in hand.transforms]) if hand else None,
        )
