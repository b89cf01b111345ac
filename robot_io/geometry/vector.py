"""The type of joint values, positions and the like."""

from typing import TypeAlias

import numpy as np

Vector: TypeAlias = np.ndarray
"""A one-dimensional array of float64."""
