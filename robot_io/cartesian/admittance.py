"""Lets the tool give way to a wrench, as a mass on a spring and a damper would."""

import math

import numpy as np

from robot_io.geometry.poses import shortened, sizes
from robot_io.geometry.vector import Vector
from robot_io.station.spec.teleop import ToolRules

DEAD_BAND = np.array([0.1, 0.01])  # N and N m
FARTHEST_TURN = 0.5  # radians
# A force that reverses this hard and this soon is ringing.
_SWING = 1.0  # N
_SWING_TIME = 0.4  # seconds
_MOST_DAMPING_GAIN = 64.0
_RECOVERY_TIME = 10.0  # seconds


class Admittance:
    """M a + D v + K offset = wrench + press, with no spring along the press.

    So a press comes to rest where the world pushes back just as hard. No one damping suits every
    surface: it doubles whenever the contact rings, and eases back slowly.
    """

    def __init__(self, rules: ToolRules, period: float) -> None:
        self._period = period
        self._reach = np.array([rules.travel, FARTHEST_TURN])
        turns = rules.turn_stiffness < math.inf
        turn_mobility = 1 / rules.turn_damping if turns else 0.0
        self._mobility = np.repeat([1 / rules.damping, turn_mobility], 3)
        self._stiffness = np.repeat([rules.stiffness, rules.turn_stiffness if turns else 0], 3)
        self._response = 1 - math.exp(-period * rules.damping / rules.mass)
        self._pressing = rules.damping / rules.press_damping
        self.reset()

    def reset(self) -> None:
        self.offset = np.zeros(6)
        self._velocity = np.zeros(6)
        self._along = np.zeros(6)
        self._swing = np.zeros(3)
        self._damping_gain = 1.0
        self._since_swing = math.inf

    def step(self, wrench: Vector, press: Vector) -> None:
        """`wrench` is the world's force and torque on the tool, and `press` the force to exert."""
        self._along[:3] = press / (math.hypot(*press) or 1)
        stretch = self.offset - self._along * (self._along @ self.offset)
        load = wrench.copy()
        load[:3] += press
        self._detect_ringing(load[:3])
        load -= shortened(load, DEAD_BAND)
        mobility = self._mobility / self._damping_gain
        if press.any():
            mobility[:3] *= self._pressing
        # Implicit in the spring, which is then stable however stiff it is.
        mobility = mobility / (1 + mobility * self._stiffness * self._period)
        wanted = mobility * (load - self._stiffness * stretch)
        self._velocity += self._response * (wanted - self._velocity)
        self.offset = shortened(self.offset + self._velocity * self._period, self._reach)

    def give_up(self, excess: Vector) -> Vector:
        """Takes the part of a blocked motion that is the press's doing, and returns the rest."""
        depth = min(float(self._along @ excess), float(self._along @ self.offset))
        own = self._along * max(depth, 0)
        self.offset = self.offset - own
        return excess - own

    @property
    def speeds(self) -> Vector:
        return sizes(self._velocity)

    def _detect_ringing(self, force: Vector) -> None:
        self._since_swing += self._period
        self._damping_gain = max(self._damping_gain * (1 - self._period / _RECOVERY_TIME), 1)
        if math.hypot(*force) > _SWING:
            if force @ self._swing < 0:
                if self._since_swing < _SWING_TIME:
                    self._damping_gain = min(2 * self._damping_gain, _MOST_DAMPING_GAIN)
                self._since_swing = 0
            self._swing = force.copy()
