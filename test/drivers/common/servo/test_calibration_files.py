"""No part of a calibration is dropped without a word."""

import json

import pytest

from robot_io.errors import DeviceError, InputError
from robot_io_drivers.common.servo.calibration import read_calibration
from robot_io_drivers.uvc.camera_info import read_camera_info


def test_a_misspelt_zero_is_refused(write):
    motor = {"id": 1, "drive_mode": 0, "homing_offset": 0, "range_min": 10, "range_max": 4000}
    with pytest.raises(InputError, match=r'wrist.zreo: unknown key. Did you mean "zero"'):
        read_calibration(write("a.json", json.dumps({"wrist": motor | {"zreo": 100}})))


def test_a_repeated_key_of_a_cameras_calibration_is_refused(write):
    with pytest.raises(DeviceError, match="a key is there twice"):
        read_camera_info(write("a.yaml", "image_width: 640\nimage_width: 1280\n"), (640, 480))
