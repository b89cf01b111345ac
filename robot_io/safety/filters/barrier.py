"""What the workspace and collision filters have in common: gaps that must not close."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_io.geometry.vector import Vector

_HAIR = 1e-4  # m


class Gaps(NamedTuple):
    spare: Vector
    """Metres that this device may still use up. At zero or below, it may only keep or gain."""
    rates: np.ndarray
    """[gap, joint]: how fast each opens, per unit of joint speed."""

    def first_closed(self, velocity: Vector) -> int:
        """The gap that this joint velocity would use up soonest."""
        return int(np.argmin(self.rates @ velocity / (np.maximum(self.spare, 0) + _HAIR)))


class Barrier(ABC):
    """A filter that steers by the model's geometry."""

    name: str

    @abstractmethod
    def gaps(self, travel: Vector) -> Gaps:
        """As the kinematics are placed now. Those that `travel` of the joints can't close may be
        left out."""

    @abstractmethod
    def allows(self, position: Sequence[float], travel: Vector) -> bool:
        """Whether the device may be at `position`, which is `travel` away from the last `gaps`."""

    @abstractmethod
    def describe(self, gap: int) -> str:
        """What lies beyond one of the last `gaps`, as a clause for people."""

    def speed_scale(self, velocity: Vector) -> float:
        """What to multiply the joint velocity by, to be slow enough at the last `gaps`."""
        return 1.0
