"""Which joint each of the hand's six channels moves, and by how much."""

import re
from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np

from robot_io.hal import Device, DeviceError, suggest
from robot_io_drivers.inspire.protocol import OPEN

Finger = Literal["little", "ring", "middle", "index", "thumb_bend", "thumb_rotation"]
CHANNELS: tuple[Finger, ...] = get_args(Finger)
_USUAL_NAMES = {
    "little": "little|pinky",
    "thumb_bend": "thumb.*(bend|pitch|2)",
    "thumb_rotation": "thumb.*(rot|yaw|1)",
}


class Fingers:
    """Converts between channels and joints. A joint is open at the lower end of its range."""

    def __init__(self, device: Device, given: Mapping[Finger, str]) -> None:
        self.joints = [given.get(finger) or _guess(finger, device) for finger in CHANNELS]
        """The joints' names, by channel."""
        for joint in self.joints:
            if joint not in device.joints:
                problem = f'{device.name} has no joint "{joint}"'
                raise DeviceError(f"`fingers`: {problem}. {suggest(joint, device.joints)}")
        if sorted(self.joints) != sorted(device.joints):
            raise DeviceError("it has six motors; list six joints, and give each finger its own")
        self._indices = [device.joints.index(joint) for joint in self.joints]
        self._channels = np.argsort(self._indices)
        lower, upper = np.array([(joint.lower, joint.upper) for joint in device.model_joints]).T
        if not np.isfinite(upper - lower).all():
            raise DeviceError("each of its joints needs a range in the model, from open to closed")
        self._closed = upper
        self.per_count = (upper - lower) / OPEN

    def by_joint(self, by_channel: object) -> np.ndarray:
        return np.array(by_channel, float)[self._channels]

    def by_channel(self, by_joint: np.ndarray) -> np.ndarray:
        return by_joint[self._indices]

    def positions(self, angles: object) -> np.ndarray:
        return self._closed - self.by_joint(angles) * self.per_count

    def angles(self, positions: np.ndarray) -> np.ndarray:
        counts = (self._closed - positions) / self.per_count
        return self.by_channel(counts).round().clip(0, OPEN).astype(int)


def _guess(finger: Finger, device: Device) -> str:
    pattern = _USUAL_NAMES.get(finger, finger)
    found = [joint for joint in device.joints if re.search(pattern, joint.lower())]
    if len(found) != 1:
        raise DeviceError(
            f"the names don't tell which joint is {finger}; add `fingers: {{{finger}: JOINT}}`"
        )
    return found[0]
