"""What the workspace and collision filters have in common: gaps that must not close."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_io.geometry.vector import Vector

_SMALLEST_GAP = 1e-4  # m; it keeps the time to close a gap above zero


class Gaps(NamedTuple):
    """Distances to obstacles, linearised in the device's joints."""

    spare: Vector
    """Metres that this device may still use up. At zero or below, it may only keep or gain."""
    rates: np.ndarray
    """[gap, joint]: how fast each opens, per unit of joint speed."""

    def first_closed(self, velocity: Vector) -> int:
        """The gap that this joint velocity would use up soonest."""
        return int(np.argmin(self.rates @ velocity / (np.maximum(self.spare, 0) + _SMALLEST_GAP)))


class Barrier(ABC):
    """A filter that steers by the model's geometry. On each tick, `survey` comes first."""

    name: str

    @abstractmethod
    def survey(self, travel: Vector) -> None:
        """Takes in the kinematics as they are placed now. No joint will go beyond `travel`."""

    @abstractmethod
    def gaps(self, velocity: Vector, spread: Vector, horizon: float) -> Gaps:
        """It may leave out those that no velocity within ± `spread` closes within the horizon."""

    @abstractmethod
    def allows(self, position: Sequence[float] | Vector) -> bool:
        """Whether the device may go on to `position`."""

    @abstractmethod
    def describe(self, gap: int) -> str:
        """What lies beyond one of the last `gaps`, as a clause for people."""

    def speed_scale(self, velocity: Vector) -> float:
        """What to multiply the joint velocity by, to be slow enough."""
        return 1.0
