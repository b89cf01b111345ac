"""Reads the YAML file that ROS's camera_calibration writes."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from robot_io.hal import CameraInfo, DeviceError, InputError, read_text

_MAX_BYTES = 1 << 16
_MAX_BRACKETS = 100
_TOO_LARGE = "it is too large or too deeply nested for a camera_info file"


def read_camera_info(path: Path, size: tuple[int, int]) -> tuple[CameraInfo, str]:
    """For images of this size, with a note if it had to be scaled.

    Images are published raw, so this is the camera matrix K, and not the projection P.
    """
    try:
        file = _load(path)
        (width,) = _numbers(file, "image_width", 1)
        (height,) = _numbers(file, "image_height", 1)
        fx, skew, cx, zero, fy, cy, *last_row = _numbers(file, "camera_matrix", 9)
        if min(fx, fy, width, height) <= 0 or [skew, zero, *last_row] != [0, 0, 0, 0, 1]:
            raise ValueError(
                "it needs a size above zero, and a camera_matrix of the form "
                "[fx, 0, cx, 0, fy, cy, 0, 0, 1]. Calibrate the camera again"
            )
        model, distortion = _distortion(file)
        sizes = f"is for {width:g}x{height:g}, and the camera's size is {size[0]}x{size[1]}"
        scale = size[0] / width
        if not math.isclose(scale, size[1] / height, rel_tol=1e-3):
            raise ValueError(f"it {sizes}, which has another shape. Calibrate at that size")
    except InputError as error:  # it names the file already
        raise DeviceError(str(error).removesuffix(".")) from None
    except ValueError as error:
        raise DeviceError(f"{path}: {error}") from None
    corner = np.array([0, 0, 0.5, 0.5])  # a pixel's coordinates are those of its centre
    info = CameraInfo(
        stamp=0,
        width=size[0],
        height=size[1],
        intrinsics=(np.array([fx, fy, cx, cy]) + corner) * scale - corner,
        distortion=distortion,
        distortion_model=model,
    )
    note = f"{path.name} {sizes}. It is scaled, which is wrong if the camera crops."
    return info, "" if scale == 1 else note


def _load(path: Path) -> dict[str, Any]:
    if path.exists() and not path.is_file():
        raise ValueError("this is not a file. Name the camera's YAML file")
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        raise
    except OSError as error:
        raise ValueError(error.strerror) from None
    if size > _MAX_BYTES:
        raise ValueError(_TOO_LARGE)
    text = read_text(path).replace("\xa0", " ")
    if text.count("[") + text.count("{") > _MAX_BRACKETS:
        raise ValueError(_TOO_LARGE)
    try:
        # OpenCV's first line is not YAML. BaseLoader makes only text, lists and mappings.
        content = yaml.load(text.removeprefix("%YAML:1.0"), _Loader)
    except RecursionError:
        raise ValueError(_TOO_LARGE) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}" if mark else "it"
        raise ValueError(
            f"{place} is not YAML. Check its brackets, and indent with spaces"
        ) from None
    return content if isinstance(content, dict) else {}


class _Loader(yaml.BaseLoader):
    """Refuses a repeated key, as when one calibration is pasted under another."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise ValueError("a key is there twice. Keep one calibration in the file")
        return mapping


def _numbers(file: dict[str, Any], key: str, *counts: int) -> list[float]:
    if key not in file:
        raise ValueError(f"it has no {key}. Give the YAML file that ROS's camera_calibration wrote")
    given = file[key].get("data") if isinstance(file[key], dict) else file[key]
    try:
        numbers = [float(word) for word in (given if isinstance(given, list) else [given])]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in counts or not all(abs(number) < 1e6 for number in numbers):
        wanted = " or ".join(map(str, counts))
        raise ValueError(f"{key} must hold {wanted} finite number(s), with points for decimals")
    return numbers


def _distortion(file: dict[str, Any]) -> tuple[str, np.ndarray]:
    """The model's name, and its coefficients."""
    model = file.get("distortion_model", "plumb_bob")
    if model == "equidistant":
        return model, np.array(_numbers(file, "distortion_coefficients", 4))
    if model not in ("plumb_bob", "rational_polynomial"):
        raise ValueError(
            "its distortion_model is not supported. Calibrate with plumb_bob, "
            "rational_polynomial or equidistant"
        )
    terms = _numbers(file, "distortion_coefficients", 5, 4, 8, 12, 14)
    if any(terms[5:]):
        return "rational_polynomial", np.array(terms)
    return "plumb_bob", np.array([*terms, 0.0][:5])
