"""What an FR3 checks of each joint position command. The figures are those in libfranka."""

import numpy as np

from robot_io.hal import Vector

STEP = 0.001
LOWER = np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196])
UPPER = np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196])
VELOCITY = np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])
DECELERATION = np.array([6, 2.585, 3.5, 4, 17, 5.5, 17])
VELOCITY_OFFSET = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])
"""With `DECELERATION`, it sets how fast a joint may approach the end of its range."""
_ACCELERATION = 10.0
_JERK = 5000.0
_POSITION_LIMITS = 12
_VELOCITY_LIMITS = 13
_VELOCITY_DISCONTINUITY = 14
_ACCELERATION_DISCONTINUITY = 15
_STILL = 1e-3  # rad/s: the rounding of a position that the host has as a float32


class MotionGenerator:
    """The desired state, which the robot gets from its commands by backward differences."""

    def __init__(self, position: Vector) -> None:
        self.position = np.array(position)
        self.velocity = np.zeros(7)
        self.acceleration = np.zeros(7)

    @property
    def is_at_rest(self) -> bool:
        return not (self.velocity.any() or self.acceleration.any())

    def follow(self, position: Vector) -> set[int]:
        """Takes the command, or else returns the numbers of the errors with which it refuses."""
        velocity = (position - self.position) / STEP
        acceleration = (velocity - self.velocity) / STEP
        jerk = (acceleration - self.acceleration) / STEP
        room = np.where(velocity > 0, UPPER - position, position - LOWER)
        approach = np.sqrt(2 * DECELERATION * np.maximum(room, 0)) - VELOCITY_OFFSET
        within = {
            _POSITION_LIMITS: (position >= LOWER) & (position <= UPPER),
            _VELOCITY_LIMITS: np.abs(velocity) <= approach.clip(_STILL, VELOCITY),
            _VELOCITY_DISCONTINUITY: np.abs(acceleration) <= _ACCELERATION,
            _ACCELERATION_DISCONTINUITY: np.abs(jerk) <= _JERK,
        }
        errors = {error for error, joints in within.items() if not joints.all()}
        if not errors:
            self.position = position
            self.velocity = velocity
            self.acceleration = acceleration
        return errors

    def coast(self) -> None:
        """For a step whose command was lost, it keeps its acceleration."""
        self.velocity = self.velocity + self.acceleration * STEP
        self.position = self.position + self.velocity * STEP
