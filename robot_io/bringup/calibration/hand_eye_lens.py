"""A camera's lens: as it was calibrated, or as views of the board show it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import yaml

from robot_io.bringup.calibration.board import Sighting
from robot_io.bringup.calibration.transforms import pose
from robot_io.errors import InputError

_FISHEYE = "equidistant"
_MODELS = ("plumb_bob", "rational_polynomial", _FISHEYE)


@dataclass(frozen=True)
class Lens:
    """A camera matrix, and the coefficients of one of ROS's distortion models."""

    matrix: np.ndarray
    distortion: np.ndarray
    model: str = "plumb_bob"

    @classmethod
    def of(
        cls, intrinsics: np.ndarray, distortion: np.ndarray | None, model: str = "plumb_bob"
    ) -> "Lens":
        fx, fy, cx, cy = intrinsics
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)
        if distortion is None:
            return cls(matrix, np.zeros(5))
        if model not in _MODELS:
            raise InputError(
                f'The camera\'s distortion model "{model}" is not supported. Calibrate it with one '
                f"of {', '.join(_MODELS)}, or add --lens FILE.yaml to measure it."
            )
        return cls(matrix, distortion, model)

    @classmethod
    def measured(cls, sightings: Sequence[Sighting], size: tuple[int, int]) -> "Lens":
        """With two radial terms, which is all that a dozen views can fix."""
        _, matrix, distortion, _, _ = cv2.calibrateCamera(
            [sighting.points.astype(np.float32) for sighting in sightings],
            [sighting.pixels.astype(np.float32) for sighting in sightings],
            size,
            np.eye(3),
            np.zeros(5),
            flags=cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST,
        )
        return cls(matrix, distortion.ravel())

    def locate(self, sighting: Sighting) -> np.ndarray:
        """The board in the optical frame."""
        pixels = sighting.pixels
        distortion = self.distortion
        if self.model == _FISHEYE:  # solvePnP would take its four terms for plumb_bob's
            pixels = cv2.fisheye.undistortPoints(
                pixels[:, None], self.matrix, distortion, P=self.matrix
            )
            distortion = np.zeros(5)
        _, rotation, position = cv2.solvePnP(sighting.points, pixels, self.matrix, distortion)
        return pose(rotation, position)

    def project(self, board: np.ndarray, points: np.ndarray) -> np.ndarray:
        seen = points @ board[:3, :3].T + board[:3, 3]
        zero = np.zeros(3)
        project = cv2.fisheye.projectPoints if self.model == _FISHEYE else cv2.projectPoints
        return project(seen[:, None], zero, zero, self.matrix, self.distortion)[0].reshape(-1, 2)

    def camera_info(self, name: str, size: tuple[int, int]) -> str:
        """As ROS's camera_calibration writes it."""
        matrices = {
            "camera_matrix": self.matrix,
            "distortion_coefficients": self.distortion[None],
            "rectification_matrix": np.eye(3),
            "projection_matrix": np.c_[self.matrix, np.zeros(3)],
        }
        content = {
            "image_width": size[0],
            "image_height": size[1],
            "camera_name": name,
            "distortion_model": self.model,
            **{
                key: {"rows": len(m), "cols": len(m[0]), "data": m.round(6).ravel().tolist()}
                for key, m in matrices.items()
            },
        }
        return yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
