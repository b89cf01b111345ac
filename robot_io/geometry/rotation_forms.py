"""The forms in which models write a rotation. Inside, it is a 3x3 matrix."""

import math

import mujoco
import numpy as np

from robot_io.geometry.quaternions import xyzw
from robot_io.geometry.vector import Vector

SIZES = {
    "quaternion": 4,
    "quaternion_wxyz": 4,
    "rotation_vector": 3,
    "euler": 3,
    "matrix": 9,
    "6d": 6,
    "6d_rows": 6,
}

JUMPING = ("quaternion", "quaternion_wxyz", "rotation_vector", "euler")
"""The forms for which `to_form` jumps at half a turn."""


def pose_size(part: str, form: str) -> int:
    """How many numbers a pose's `position`, its `rotation` or `both` take."""
    return {"position": 3, "rotation": SIZES[form], "both": 3 + SIZES[form]}[part]


def to_form(matrix: np.ndarray, form: str) -> Vector:
    """A quaternion's w is never negative. Euler angles are roll, pitch and yaw, as in URDF."""
    if form in ("matrix", "6d", "6d_rows"):
        return (matrix.T if form == "6d" else matrix).ravel()[: SIZES[form]]
    if form == "euler":
        level = math.hypot(matrix[0, 0], matrix[1, 0])
        pitch = math.atan2(-matrix[2, 0], level)
        if level < 1e-9:  # roll and yaw turn about one axis
            return np.array([math.atan2(-matrix[1, 2], matrix[1, 1]), pitch, 0])
        roll = math.atan2(matrix[2, 1], matrix[2, 2])
        yaw = math.atan2(matrix[1, 0], matrix[0, 0])
        return np.array([roll, pitch, yaw])
    quat = np.empty(4)
    vector = np.empty(3)
    mujoco.mju_mat2Quat(quat, matrix.flatten())
    quat *= math.copysign(1, quat[0])
    if form == "rotation_vector":
        mujoco.mju_quat2Vel(vector, quat, 1)
        return vector
    return xyzw(quat) if form == "quaternion" else quat


def nearest_form(matrix: np.ndarray, form: str, near: Vector) -> Vector:
    """Of the ways to write this rotation in this form, the one that is nearest to `near`.

    Given each time the result before, it follows a rotation with no jump. A quaternion's w may then
    be negative, and angles may pass ±π.
    """
    values = to_form(matrix, form)
    if form in ("quaternion", "quaternion_wxyz"):
        return values if values @ near >= 0 else -values
    if form == "rotation_vector":
        angle = np.linalg.norm(values)
        direction = values if angle > 1e-9 else near  # no turn is a whole turn about any axis
        if not direction.any():
            return values
        axis = _unit(direction)
        return values + axis * math.tau * round((axis @ near - angle) / math.tau)
    if form == "euler":
        roll, pitch, yaw = values
        if math.cos(pitch) < 1e-9:  # only the sum or difference of roll and yaw is fixed
            yaw = near[2]
            roll += math.copysign(1, pitch) * yaw
        both = np.array([[roll, pitch, yaw], [roll + math.pi, math.pi - pitch, yaw + math.pi]])
        both += math.tau * np.round((near - both) / math.tau)
        return both[np.linalg.norm(both - near, axis=1).argmin()]
    return values


def from_form(values: Vector, form: str) -> np.ndarray:
    """The nearest rotation, since a model's output is never quite one. NaN if there is none."""
    with np.errstate(all="ignore"):
        if form in ("matrix", "6d", "6d_rows"):
            first = _unit(values[:3])
            second = _unit(values[3:6] - first @ values[3:6] * first)
            rows = np.array([first, second, np.cross(first, second)])
            return rows.T if form == "6d" else rows
        quat = np.empty(4)
        matrix = np.empty(9)
        if form == "euler":
            mujoco.mju_euler2Quat(quat, np.array(values, float), "XYZ")
        elif form == "rotation_vector":
            half = np.linalg.norm(values) / 2
            quat[:] = np.cos(half), *(np.sinc(half / np.pi) * values / 2)
        else:
            quat[:] = _unit(np.roll(values, 1) if form == "quaternion" else values)
    mujoco.mju_quat2Mat(matrix, quat)
    return matrix.reshape(3, 3)


def _unit(vector: Vector) -> Vector:
    return vector / np.linalg.norm(vector)
