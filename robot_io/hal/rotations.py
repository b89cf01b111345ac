"""The little quaternion algebra (xyzw) that control loops need; SciPy takes 0.5 s to import."""

import math

import numpy as np

from robot_io.hal.samples import Vector


def to_local(orientation: Vector, vector: tuple[float, float, float]) -> Vector:
    """A world vector, as seen from a frame with this orientation."""
    x, y, z, w = orientation.tolist()
    transposed = (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
    )
    return np.dot(transposed, vector)


def slerp(start: Vector, end: Vector, fraction: float) -> Vector:
    """Interpolates along the shorter arc."""
    cosine = float(start @ end)
    if cosine < 0:
        end, cosine = -end, -cosine
    angle = math.acos(min(cosine, 1.0))
    if angle < 1e-6:
        return start
    blend = math.sin((1 - fraction) * angle) * start + math.sin(fraction * angle) * end
    return blend / math.sin(angle)


def xyzw(wxyz: Vector) -> Vector:
    """From MuJoCo's order."""
    return wxyz[[1, 2, 3, 0]]
