"""How gently franky must plan, for an FR3 never to stop with a reflex. In radians and seconds."""

import numpy as np
from numpy.typing import ArrayLike

from robot_io.hal import Vector

ACCELERATION = 4.0
JERK = 750.0
"""The robot allows 10 and 5,000. But franky starts each new plan from a velocity that libfranka's
filter has delayed, which is a jerk of about 850 times the acceleration, and more at a lost packet.
"""
USUAL_VELOCITY = 1.0
_CATCHING_UP = 1.1  # of the station's velocity limit
_OVERSHOOT = 0.01
_FASTEST = 0.9 * np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])
# From libfranka: near an end, the speed may be at most sqrt(gain * distance) - offset.
_ENDS = np.array(
    [
        (-2.7501, 2.7501),
        (-1.7918, 1.7918),
        (-2.9065, 2.9065),
        (-3.0481, -0.1458),
        (-2.8101, 2.8101),
        (0.54092, 4.5205),
        (-3.0196, 3.0196),
    ]
)
_GAIN = np.array([12, 5.17, 7, 8, 34, 11, 34])
_OFFSET = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])


def planned_velocity(velocity_limit: ArrayLike) -> Vector:
    return np.minimum(np.multiply(velocity_limit, _CATCHING_UP), _FASTEST)


def safe_ranges(velocity_limit: ArrayLike) -> Vector:
    """Each joint's lowest and highest goal that it can brake for within the robot's speed limit."""
    speeds = np.linspace(0, planned_velocity(velocity_limit), 50)
    shortfall = (speeds + _OFFSET) ** 2 / _GAIN - speeds**2 / (2 * ACCELERATION)
    margin = shortfall.max(axis=0) + _OVERSHOOT
    return (_ENDS + np.outer(margin, (1, -1))).round(3)
