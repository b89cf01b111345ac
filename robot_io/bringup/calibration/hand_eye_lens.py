"""A camera's lens: as it was calibrated, or as views of the board show it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import yaml

from robot_io.bringup.calibration.board import Sighting
from robot_io.geometry.transforms import pose


@dataclass(frozen=True)
class Lens:
    matrix: np.ndarray
    distortion: np.ndarray

    @classmethod
    def of(cls, intrinsics: np.ndarray, distortion: np.ndarray | None) -> "Lens":
        fx, fy, cx, cy = intrinsics
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)
        return cls(matrix, np.zeros(5) if distortion is None else distortion)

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
        _, rotation, position = cv2.solvePnP(
            sighting.points, sighting.pixels, self.matrix, self.distortion
        )
        return pose(rotation, position)

    def project(self, board: np.ndarray, points: np.ndarray) -> np.ndarray:
        seen = points @ board[:3, :3].T + board[:3, 3]
        zero = np.zeros(3)
        return cv2.projectPoints(seen, zero, zero, self.matrix, self.distortion)[0].reshape(-1, 2)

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
            "distortion_model": "plumb_bob",
            **{
                key: {"rows": len(m), "cols": len(m[0]), "data": m.round(6).ravel().tolist()}
                for key, m in matrices.items()
            },
        }
        return yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
