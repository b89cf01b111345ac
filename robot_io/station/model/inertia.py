"""Replaces inertias that no real body can have."""

import math

import numpy as np

from robot_io.station.model.repairs import Repairs

_DENSITY = 1000.0  # kg/m³
_SMALLEST = 1e-13  # kg m²; MuJoCo takes less for zero
_IMPOSSIBLE = "these links have an inertia that no body can have, and get a ball's: {names}."


def mended_moment(mass: float, tensor: np.ndarray, link: str, repairs: Repairs) -> float | None:
    """The moment to use about every axis in place of `tensor`, or None if that is sound."""
    moments = np.linalg.eigvalsh(tensor) if np.isfinite(tensor).all() else np.zeros(3)
    if moments[0] > _SMALLEST and moments[0] + moments[1] >= moments[2] * (1 - 1e-9):
        return None
    repairs.add(_IMPOSSIBLE, link)
    mean = float(np.abs(moments).mean())
    if mean > _SMALLEST:
        return mean
    radius = (mass / _DENSITY * 3 / (4 * math.pi)) ** (1 / 3)
    return max(0.4 * mass * radius**2, 10 * _SMALLEST)
