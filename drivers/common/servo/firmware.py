"""What every emulated servo has, whoever made it: a DC motor, an encoder and a profile.

Like the rest of the emulators, this shares no figure with the drivers.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

STEPS = 4096
STEPS_PER_RADIAN = STEPS / math.tau
UPDATE_PERIOD = 0.01
"""Seconds between updates of a moving servo's drive. The world closes its loop in between."""
ROOM_TEMPERATURE = 30.0
# No maker publishes these two. They let a motor bear 40% of its stall torque for ever.
_RISE_AT_STALL = 250.0  # kelvin
_THERMAL_TIME = 300.0  # seconds
_EPSILON = 1e-6


class Motor(NamedTuple):
    """A DC motor and its gears, as seen at the output shaft, in SI units."""

    torque_per_volt: float
    back_emf: float
    viscous: float
    friction: float
    armature: float
    rated_volts: float


class Drive(NamedTuple):
    """The torque at the shaft:

    clip(kp (goal - angle) + kd (speed - rate) + push, ±max_torque) - back_emf rate.

    `goal` and `speed` are in the encoder's steps, and the rest in SI units.
    """

    max_torque: float
    goal: float = 0.0
    speed: float = 0.0
    kp: float = 0.0
    kd: float = 0.0
    push: float = 0.0
    back_emf: float = 0.0


class Profile(NamedTuple):
    """A trapezoid toward a goal, in steps and seconds."""

    position: float
    goal: float
    velocity: float = 0.0

    @property
    def has_arrived(self) -> bool:
        return self.position == self.goal and not self.velocity

    def after(self, seconds: float, top_speed: float, acceleration: float) -> "Profile":
        position, goal, velocity = self
        if seconds <= 0 or self.has_arrived:
            return self
        if acceleration == math.inf:
            reach = top_speed * seconds
            return Profile(min(max(goal, position - reach), position + reach), goal)
        while seconds > 0:
            distance = abs(goal - position)
            if distance < _EPSILON and abs(velocity) < math.sqrt(2 * acceleration * _EPSILON):
                return Profile(goal, goal)
            direction = math.copysign(1, goal - position)
            speed = direction * velocity
            change, duration = _phase(distance, speed, top_speed, acceleration)
            duration = min(duration, seconds)
            position += direction * (speed + change * duration / 2) * duration
            velocity = direction * (speed + change * duration)
            seconds -= duration
        return Profile(position, goal, velocity)


def _phase(distance: float, speed: float, top: float, acceleration: float) -> tuple[float, float]:
    """The next phase's acceleration toward the goal, and its duration."""
    braking = speed * speed / (2 * acceleration)
    if speed < -_EPSILON:
        return acceleration, -speed / acceleration
    if speed > _EPSILON and braking > distance - _EPSILON / 2:
        return -acceleration, speed / acceleration
    peak = min(top, math.sqrt(acceleration * (distance + braking)))
    if abs(peak - speed) > _EPSILON:
        return math.copysign(acceleration, peak - speed), abs(peak - speed) / acceleration
    if speed > _EPSILON:
        return 0.0, (distance - braking) / speed
    return 0.0, math.inf


class Firmware(ABC):
    """One servo behind its connector. The bus tells it where its shaft is, and asks for a drive."""

    def __init__(self, motor: Motor, supply: float) -> None:
        self.motor = motor
        self.supply = supply
        self.temperature = ROOM_TEMPERATURE
        self.encoder = 0.0
        """Steps, counted on through every turn that the shaft has made."""
        self.rate = 0.0
        """Steps a second."""
        self.torque = 0.0
        """What the current in its winding exerts."""
        self.forgotten_turns = 0
        """The whole turns of `encoder` that are not in its own count."""
        self.profile: Profile = Profile(0, 0)

    @property
    @abstractmethod
    def id(self) -> int: ...

    @property
    @abstractmethod
    def baud(self) -> int: ...

    @property
    @abstractmethod
    def reply_delay(self) -> float:
        """In seconds."""

    @abstractmethod
    def encoder_at(self, reading: float) -> float:
        """Where its shaft is when it reports this, with the settings that it has now."""

    @abstractmethod
    def boot(self) -> None: ...

    @abstractmethod
    def control(self, seconds: float) -> Drive | None:
        """Runs for that long, and then applies what was written. None if its bridge is off."""

    @abstractmethod
    def trip_overload(self) -> None: ...

    @property
    def stall_torque(self) -> float:
        return self.motor.torque_per_volt * self.supply

    def warm(self, seconds: float) -> None:
        share = self.torque / (self.motor.torque_per_volt * self.motor.rated_volts)
        settled = ROOM_TEMPERATURE + _RISE_AT_STALL * share * share
        self.temperature += (self.temperature - settled) * math.expm1(-seconds / _THERMAL_TIME)
