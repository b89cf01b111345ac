"""Rigid transforms, as 4x4 matrices."""

import math

import cv2
import numpy as np

MOUNT_TO_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


def pose(rotation: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The rotation is a matrix or a rotation vector."""
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(rotation)[0] if rotation.size == 3 else rotation.reshape(3, 3)
    matrix[:3, 3] = position.ravel()
    return matrix


def turn(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The rotation vector from one to the other, in the frame that both are given in."""
    return cv2.Rodrigues(second[:3, :3] @ first[:3, :3].T)[0].ravel()


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Radians and metres."""
    return np.linalg.norm([turn(first, second), second[:3, 3] - first[:3, 3]], axis=1)


def rpy(matrix: np.ndarray) -> tuple[float, float, float]:
    """Roll is taken from what yaw leaves, which holds for a camera that looks straight down."""
    yaw = math.atan2(matrix[1, 0], matrix[0, 0])
    rest = pose(np.array([0, 0, -yaw]), np.zeros(3)) @ matrix
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw
