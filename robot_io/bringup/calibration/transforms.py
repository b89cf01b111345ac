"""Rigid transforms, as 4x4 matrices."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

MOUNT_TO_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


def pose(rotation: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The rotation is a matrix or a rotation vector."""
    if rotation.size == 3:
        rotation = Rotation.from_rotvec(rotation.flatten()).as_matrix()
    matrix = np.eye(4)
    matrix[:3, :3] = rotation.reshape(3, 3)
    matrix[:3, 3] = position.ravel()
    return matrix


def rotation_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The rotation vector from one to the other, in the frame that both are given in."""
    return Rotation.from_matrix(second[:3, :3] @ first[:3, :3].T).as_rotvec()


def separation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle and the distance between two poses, in radians and metres."""
    return np.linalg.norm([rotation_between(first, second), second[:3, 3] - first[:3, 3]], axis=1)


def rpy(matrix: np.ndarray) -> list[float]:
    """Roll, pitch and yaw, as in URDF."""
    with warnings.catch_warnings():
        # A camera that looks straight down is in gimbal lock. Its angles are right, if not unique.
        warnings.filterwarnings("ignore", "Gimbal lock")
        return Rotation.from_matrix(matrix[:3, :3].copy()).as_euler("xyz").tolist()
