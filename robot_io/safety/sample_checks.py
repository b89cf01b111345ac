"""Refuses a driver's sample that does not have the form that its device declares."""

from collections.abc import Container
from operator import attrgetter

import numpy as np

from robot_io import kernel
from robot_io.hal.device import Device
from robot_io.hal.samples import Depth, Image, Imu, JointState, Sample

_JOINT_ARRAYS = ("position", "velocity", "effort", "target", "temperature")
_arrays_of = attrgetter(*_JOINT_ARRAYS)


def malformed(sample: Sample, device: Device, measured: Container[type]) -> str:
    """What is wrong with it, if anything. `measured` has the types that the device gives."""
    if type(sample) not in measured:
        return f"a {type(sample).__name__}, which a {device.kind} does not measure"
    if type(sample) is JointState:
        if tuple(sample.name) != device.joints:
            return "other joints than the device's, or in another order"
        return _wrong_joint_array(sample, len(device.joints))
    elif type(sample) is Imu:
        arrays = (sample.orientation, sample.angular_velocity, sample.linear_acceleration)
        if tuple(map(len, arrays)) != (4, 3, 3):
            return "an Imu whose arrays do not have 4, 3 and 3 values"
    elif type(sample) is Image:
        width, height = device.size
        return _wrong_pixels(sample.image, np.uint8, (height, width, 3))
    elif type(sample) is Depth:
        width, height = device.size
        return _wrong_pixels(sample.depth, np.float32, (height, width))
    return ""


def _wrong_joint_array(state: JointState, joints: int) -> str:
    wrong = 0 if state.position is None else kernel.first_misshapen(_arrays_of(state), joints)
    if wrong == len(_JOINT_ARRAYS):
        return ""
    name = _JOINT_ARRAYS[wrong]
    return f"a JointState whose {name} is not a NumPy array with one number for each joint"


def _wrong_pixels(pixels: np.ndarray, dtype: type, shape: tuple[int, ...]) -> str:
    if pixels.shape == shape and pixels.dtype == dtype:
        return ""
    return f"a {pixels.dtype} image of shape {pixels.shape}, not {dtype.__name__} {shape}"
