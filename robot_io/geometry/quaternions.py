"""The little quaternion algebra (xyzw) that control loops need; SciPy takes 0.5 s to import."""

import math

import numpy as np

from robot_io.geometry.vector import Vector

Triple = tuple[float, float, float]


def to_local(orientation: Vector, vector: Triple) -> Vector:
    """A world vector, as seen from a frame with this orientation."""
    return np.array(local_components(orientation, vector))


def local_components(orientation: Vector, vector: Triple) -> Triple:
    x, y, z, w = orientation.tolist()
    a, b, c = vector
    return (
        a + 2.0 * (b * (x * y + z * w) + c * (x * z - y * w) - a * (y * y + z * z)),
        b + 2.0 * (a * (x * y - z * w) + c * (y * z + x * w) - b * (x * x + z * z)),
        c + 2.0 * (a * (x * z + y * w) + b * (y * z - x * w) - c * (x * x + y * y)),
    )


def slerp(start: Vector, end: Vector, fraction: float) -> Vector:
    """Interpolates along the shorter arc."""
    cosine = float(start @ end)
    if cosine < 0:
        end = -end
        cosine = -cosine
    angle = math.acos(min(cosine, 1.0))
    if angle < 1e-6:
        return start
    blend = math.sin((1 - fraction) * angle) * start + math.sin(fraction * angle) * end
    return blend / math.sin(angle)


def xyzw(wxyz: Vector) -> Vector:
    """From MuJoCo's order."""
    return wxyz[[1, 2, 3, 0]]


def wxyz(orientation: Vector) -> Vector:
    """To MuJoCo's order."""
    return orientation[[3, 0, 1, 2]]
