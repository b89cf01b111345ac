"""An ideal pinhole camera, and how a recorded image is resampled to it."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from robot_io.errors import InputError
from robot_io.hal.extras import require
from robot_io.hal.samples import CameraInfo

_MOST_PIXELS = 640 * 480
_LONGEST_SIDE = 1024
_FISHEYE = "equidistant"
_MODELS = ("plumb_bob", "rational_polynomial", _FISHEYE)


class Pinhole(NamedTuple):
    """Its pixels are square, and its axis is in the middle. x is right, y down and z forward."""

    width: int
    height: int
    focal: float

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.width - 1, self.height - 1], np.float32) / 2

    @property
    def fovy(self) -> float:
        return 2 * math.atan(self.height / 2 / self.focal)

    def project(self, points: np.ndarray) -> np.ndarray:
        return points[..., :2] * (self.focal / np.maximum(points[..., 2:], 1e-4)) + self.centre

    def unproject(self, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        return np.column_stack([(pixels - self.centre) * (depth[:, None] / self.focal), depth])

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        x = pixels[..., 0]
        y = pixels[..., 1]
        return (x >= 0) & (x <= self.width - 1) & (y >= 0) & (y <= self.height - 1)

    def resized(self, scale: float, field: float = 1.0) -> "Pinhole":
        """With `scale` times the resolution, over `field` times the width and height."""
        width = round(self.width * scale * field)
        height = round(self.height * scale * field)
        return Pinhole(width, height, self.focal * scale)


class Correction(NamedTuple):
    """How a lens with no calibration differs from the pinhole that it was taken for."""

    zoom: float
    """A factor on the focal length."""
    x: float
    """The shift of the image's centre, in that pinhole's focal lengths."""
    y: float
    radial: float
    """As `plumb_bob`'s first term, in the same unit."""


class Lens:
    """Takes out a camera's distortion, and shrinks a large image.

    Without a calibration, it goes by the station's field of view.
    """

    def __init__(self, size: tuple[int, int], info: CameraInfo | None, fovy: float) -> None:
        width, height = size
        self.is_calibrated = False
        focal = height / 2 / math.tan(fovy / 2)
        intrinsics = np.array([focal, focal, (width - 1) / 2, (height - 1) / 2])
        if info and info.intrinsics[0] > 0 and (info.width, info.height) == size:
            self.is_calibrated = True
            intrinsics = np.asarray(info.intrinsics, float)
        shrink = min(math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(size), 1)
        self.pinhole = Pinhole(width, height, float(intrinsics[1])).resized(shrink)
        self._size = self.pinhole[:2]
        scale = np.divide(self._size, size)
        rows, columns = np.indices(self._size[::-1])
        ideal = np.stack([columns, rows], axis=-1)
        rays = (ideal - self.pinhole.centre) / self.pinhole.focal
        if self.is_calibrated and info and info.distortion is not None and info.distortion.any():
            if info.distortion_model == "plumb_bob" and not info.distortion[1:].any():
                rays *= 1 + info.distortion[0] * (rays**2).sum(-1, keepdims=True)
            else:
                rays = _distorted(self.pinhole, info.distortion, info.distortion_model)
        source = (rays * intrinsics[:2] + intrinsics[2:] + 0.5) * scale - 0.5
        self.covered = self.pinhole.contains(source.round(1))
        """Which of the pinhole's pixels the camera sees."""
        self._source = (
            None if np.abs(source - ideal).max() < 0.01 else source.T[::-1].swapaxes(1, 2)
        )

    def corrected(self, correction: Correction) -> "Lens":
        """For images that this lens has resampled."""
        width, height, focal = self.pinhole
        centre = self.pinhole.centre + focal * np.array([correction.x, correction.y])
        intrinsics = np.array([focal * correction.zoom, focal * correction.zoom, *centre])
        distortion = np.array([correction.radial * correction.zoom**2, 0, 0, 0, 0])
        info = CameraInfo(
            stamp=0, width=width, height=height, intrinsics=intrinsics, distortion=distortion
        )
        return Lens((width, height), info, self.pinhole.fovy)

    def colour(self, image: np.ndarray) -> np.ndarray:
        image = np.asarray(Image.fromarray(image).resize(self._size, Image.Resampling.LANCZOS))
        if self._source is None:
            return image
        return np.dstack([self._resampled(band, 1) for band in image.transpose(2, 0, 1)])

    def depth(self, depth: np.ndarray) -> np.ndarray:
        depth = np.asarray(Image.fromarray(depth).resize(self._size, Image.Resampling.NEAREST))
        if self._source is not None:
            depth = self._resampled(depth, 0)
        return np.where(self.covered & np.isfinite(depth) & (depth > 0), depth, np.nan)

    def _resampled(self, band: np.ndarray, order: int) -> np.ndarray:
        return ndimage.map_coordinates(band, self._source, order=order, mode="nearest")


def _distorted(pinhole: Pinhole, distortion: np.ndarray, model: str) -> np.ndarray:
    """Where the lens puts each of the pinhole's pixels, in units of its own focal length."""
    if model not in _MODELS:
        known = ", ".join(_MODELS)
        raise InputError(f'the distortion model "{model}" is not supported. Use one of {known}.')
    require("cv2", "opencv-python-headless", "Aligning a camera that has distortion")
    import cv2

    ideal = np.diag([pinhole.focal, pinhole.focal, 1])
    ideal[:2, 2] = pinhole.centre
    make_maps = (cv2.fisheye if model == _FISHEYE else cv2).initUndistortRectifyMap
    terms = np.asarray(distortion, float)
    return np.dstack(make_maps(np.eye(3), terms, np.eye(3), ideal, pinhole[:2], cv2.CV_32FC1))
