"""Turns a tracked pose into steps for a tool, and tells a hand's motion from a tracker's slip."""

import math

import numpy as np

from robot_io.geometry.poses import Placement, quaternion, rotate, shortened, sizes
from robot_io.geometry.vector import Vector

# Each is a pair: for positions in metres, and for orientations in radians.
_NOISE = np.array([0.02, 0.3])
_ACCELERATION = np.array([30.0, 200.0])
_LARGEST_STEP = np.array([0.15, 1.0])
_TOP_SPEED = np.array([1.0, 4.0])
_LEAST_SPEED = np.array([0.03, 0.2])
_MOST_BACKLOG = np.array([0.1, 0.5])

_SMOOTHING = 0.03  # seconds over which a step is passed on
_CATCHING_UP = 1.5  # times the hand's own speed
_SPEED_MEMORY = 0.3  # seconds


def heading(head: Placement) -> Vector:
    """The level orientation of where the operator faces.

    It goes by the line between the ears, which stays level when they look down.
    """
    left = rotate(head.orientation, np.array([0.0, 1, 0]))
    return quaternion(np.array([0, 0, math.atan2(-left[0], left[1])]))


class LeapDetector:
    """A step is a leap if a hand could have made it neither from rest nor at its last speed."""

    def __init__(self) -> None:
        self._velocity = np.zeros(6)

    def is_leap(self, step: Vector, seconds: float) -> bool:
        surprise = np.minimum(sizes(step), sizes(step - self._velocity * seconds))
        allowed = _NOISE + _ACCELERATION * seconds**2 / 2
        has_leapt = bool((surprise > allowed).any() or (sizes(step) > _LARGEST_STEP).any())
        self._velocity = np.zeros(6) if has_leapt else step / seconds
        return has_leapt


class Pacer:
    """Passes steps on at about the speed at which they were made, however they arrive."""

    def __init__(self) -> None:
        self._pending = np.zeros(6)
        self._speeds = np.zeros(2)

    def add(self, step: Vector, seconds: float) -> None:
        self._pending = shortened(self._pending + step, _MOST_BACKLOG)
        remembered = self._speeds * math.exp(-seconds / _SPEED_MEMORY)
        self._speeds = np.maximum(sizes(step) / seconds, remembered)

    def take(self, seconds: float) -> Vector:
        speeds = np.clip(_CATCHING_UP * self._speeds, _LEAST_SPEED, _TOP_SPEED)
        part = shortened(self._pending * min(seconds / _SMOOTHING, 1), speeds * seconds)
        self._pending = self._pending - part
        return part
