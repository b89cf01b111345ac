"""Finds the cameras that are plugged in, and takes a labelled image with each."""

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.files.atomic import whole_file
from robot_io.hal import Connection, Device, DeviceError, Image, Sample
from robot_io.hal.registry import load_driver
from robot_io.timing import clock
from robot_io_drivers.common.camera import WrongSize
from robot_io_drivers.realsense import sdk
from robot_io_drivers.uvc import v4l2

DEV = Path("/dev")
_SETTLING = 0.7  # seconds, for automatic exposure


@dataclass(frozen=True)
class FoundCamera:
    """A camera that is plugged in. `problem` says why it can't be used, if it can't."""

    driver: str
    name: str
    options: dict[str, Any]
    """A station's `hardware` block, with `driver`."""
    problem: str = ""

    @property
    def address(self) -> str:
        return self.options.get("serial") or self.options.get("port", "")


def find_cameras() -> list[FoundCamera]:
    """A RealSense is also several webcams to Linux; it is listed once, under its own driver."""
    webcams = list(_webcams())
    problem = "pyrealsense2 does not find it. Install librealsense's udev rules, and replug it."
    try:
        found = list(_realsenses())
    except RuntimeError as error:
        found = []
        problem = f"{str(error).rstrip('.')}."
    realsense_nodes = [webcam for webcam in webcams if "RealSense" in webcam.name]
    if realsense_nodes and not found:
        found = [
            FoundCamera("realsense", realsense_nodes[0].name, {"driver": "realsense"}, problem)
        ]
    return found + [webcam for webcam in webcams if webcam not in realsense_nodes]


def save_image(camera: FoundCamera, folder: Path) -> Path:
    """Saves an image under a new name. Raises DeviceError if there is none."""
    if camera.problem:
        raise DeviceError(camera.problem)
    try:
        pixels = _take_image(camera, (640, 480))
    except WrongSize as error:
        pixels = _take_image(camera, error.nearest)
    image = _labelled(pixels, [f"{camera.driver}: {camera.name}", camera.address])
    stem = re.sub(r"[^A-Za-z0-9.]+", "-", f"{camera.driver}-{Path(camera.address).name}")[:120]
    path = folder / f"{stem}.png"
    number = 1
    while os.path.lexists(path):
        number += 1
        path = folder / f"{stem}_{number}.png"
    try:
        with whole_file(path) as draft:
            image.save(draft)
    except InputError as error:
        raise DeviceError(str(error).removesuffix(".")) from None
    return path


def _webcams() -> Iterator[FoundCamera]:
    for node in sorted(DEV.glob("video[0-9]*"), key=lambda node: (len(node.name), node.name)):
        port = v4l2.stable_path(node)
        options = {"driver": "uvc", "port": str(port)}
        try:
            name, formats = v4l2.describe(node)
        except OSError as error:
            if not re.search(r"-index[1-9]\d*$", port.name):  # a camera's further nodes
                yield FoundCamera("uvc", node.name, options, f"{node} {v4l2.explain(error)}.")
            continue
        if formats:
            raw_only = {} if "mjpeg" in formats else {"format": formats[0]}
            yield FoundCamera("uvc", name, options | raw_only)


def _realsenses() -> Iterator[FoundCamera]:
    for camera in sdk.cameras(sdk.new_context()):
        options = {"driver": "realsense", "serial": sdk.camera_attribute(camera, "serial_number")}
        yield FoundCamera("realsense", sdk.camera_attribute(camera, "name"), options)


def _take_image(camera: FoundCamera, size: tuple[int, int]) -> np.ndarray:
    kind = load_driver(camera.driver)
    newest = deque[np.ndarray](maxlen=1)

    def keep(device: str, sample: Sample) -> None:
        if isinstance(sample, Image):
            newest.append(sample.image)

    options = {key: value for key, value in camera.options.items() if key != "driver"}
    connection = Connection(
        devices=(Device(name="camera", kind="camera", rate=30, size=size),),
        options={"camera": kind.Options(**options, allow_repeats=True)},
        emit=keep,
        model=lambda: None,
    )
    driver = kind(connection)
    driver.open()  # which waits for the first image
    try:
        clock.sleep(_SETTLING)
    finally:
        driver.close()
    return newest[0]


def _labelled(pixels: np.ndarray, lines: list[str]) -> Any:
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.load_default(16)
    height, width, _ = pixels.shape
    lines = ["".join(filter(str.isprintable, line)) for line in lines]
    width = max(width, *(round(font.getlength(line)) + 16 for line in lines))
    image = Image.new("RGB", (width, height + 52))
    image.paste(Image.fromarray(pixels))
    ImageDraw.Draw(image).multiline_text((8, height + 6), "\n".join(lines), "white", font)
    return image
