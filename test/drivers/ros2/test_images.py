"""The ros2 driver's camera, given messages by hand."""

import array
import math

import numpy as np
import pytest
from ros2_readers import make
from sensor_msgs import msg as sensor

from robot_io.hal import Depth, Device, DeviceError
from robot_io.timing import clock
from robot_io.transport.ros.dds import Receipt
from robot_io_drivers.ros2.images import CameraReader

MS = clock.SECOND // 1000


def image(encoding, pixels, repeats=8, **more):
    """8 by 8, with padded rows."""
    row = bytes(pixels) * repeats + b"pad"
    data = array.array("B", row * 8)
    return sensor.Image(width=8, height=8, encoding=encoding, step=len(row), data=data, **more)


@pytest.fixture
def camera():
    device = Device(name="top", kind="camera", rate=30, size=(8, 8))
    emitted = []
    return make(CameraReader, device, lambda name, sample: emitted.append(sample)), emitted


@pytest.mark.parametrize(
    "message",
    [
        image("rgb8", [255, 0, 0]),
        image("bgra8", [0, 0, 255, 9]),
        image("yuv422_yuy2", [81, 90, 81, 240], 4),
        image("uyvy", [90, 81, 240, 81], 4),
    ],
    ids=lambda message: message.encoding,
)
def test_red_is_red(camera, message):
    reader, emitted = camera
    reader._on_image(message, Receipt(clock.now()))
    assert emitted[0].image.shape == (8, 8, 3)
    assert np.abs(emitted[0].image - np.array([255, 0, 0])).max() <= 3


def test_depth_is_in_metres_and_zero_is_unknown(camera):
    reader, emitted = camera
    reader._on_depth(image("16UC1", [0x05, 0xDC, 0, 0], 4, is_bigendian=1), Receipt(clock.now()))
    assert isinstance(emitted[0], Depth) and emitted[0].depth.dtype == np.float32
    assert emitted[0].depth[3, :2] == pytest.approx([1.5, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (sensor.Image(width=2, height=1, step=2, encoding="mono8", data=b"ab"), r"size: \[2, 1\]"),
        (image("8SC2", [0]), "8SC2"),
        (image("rgb8", [0]), "too few"),
        (sensor.CompressedImage(data=array.array("B", b"\xff\xd8torn")), "damaged"),
        (sensor.CompressedImage(), "not JPEG"),
    ],
)
def test_bad_images_are_named(camera, message, complaint):
    reader, emitted = camera
    reader._on_image(message, Receipt(clock.now()))
    with pytest.raises(DeviceError, match=complaint):
        reader.read(clock.now())
    assert not emitted


def test_a_calibration_goes_with_each_image_while_it_fits(camera):
    reader, emitted = camera
    matrix = np.array([16.0, 0, 8, 0, 16, 6, 0, 0, 1])
    lens = {
        "width": 16,
        "height": 16,
        "k": matrix,
        "distortion_model": "equidistant",
        "d": [0.1] * 4,
    }
    reader._on_info(sensor.CameraInfo(binning_x=2, binning_y=2, **lens), Receipt(clock.now()))
    reader._on_image(image("bayer_rggb8", [9]), Receipt(clock.now()))
    info, shown = emitted
    assert (info.stamp, info.intrinsics.tolist()) == (shown.stamp, [8, 8, 4, 3])
    assert (info.distortion_model, info.distortion.tolist()) == ("equidistant", [0.1] * 4)
    reader._on_info(sensor.CameraInfo(**lens), Receipt(clock.now()))
    reader._on_image(image("mono8", [9]), Receipt(clock.now()))
    assert len(emitted) == 3 and "another size, 16 by 16" in reader.warning
