"""The controller gives the wrench at the flange, but in the axes of the base."""

import math
from collections.abc import Sequence

import numpy as np

_TWISTS = (1, 0, 0, 1, -1, 0)  # quarter turns; the same for every size of arm


def flange_axes(position: Sequence[float]) -> np.ndarray:
    """The rotation from the flange's frame (ROS's tool0) to the controller's base."""
    rotation = np.eye(3)
    for angle, twist in zip(position, _TWISTS, strict=True):
        c = math.cos(angle)
        s = math.sin(angle)
        straight = 1 - abs(twist)
        link = ((c, -s * straight, s * twist), (s, c * straight, -c * twist), (0, twist, straight))
        rotation = rotation @ link
    return rotation
