"""What the workspace and collision filters have in common: gaps that must not close."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_io.hal.samples import Vector


class Gaps(NamedTuple):
    spare: Vector
    """Metres that this device may still use up. At zero or below, it may only keep or gain."""
    rates: np.ndarray
    """[gap, joint]: how fast each opens, per unit of joint speed."""


class Barrier(ABC):
    name: str

    @abstractmethod
    def gaps(self, travel: Vector) -> Gaps:
        """As the kinematics are placed now. Those that `travel` of the joints can't close may be
        left out."""

    @abstractmethod
    def allows(self, position: Sequence[float], travel: Vector) -> bool:
        """Whether the device may be at `position`, which is `travel` away from the last `gaps`."""
