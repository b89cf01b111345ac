import numpy as np
import pytest
from rig import arm, state_at

from robot_io.hal import Depth, Image, Imu, JointState, Joy, Wrench
from robot_io.safety.sample_checks import malformed


def joints(**arrays):
    return JointState(stamp=0, name=("a", "b", "c"), **{"position": np.zeros(3), **arrays})


def imu(*lengths):
    orientation, rates, accelerations = map(np.zeros, lengths)
    return Imu(
        stamp=0, orientation=orientation, angular_velocity=rates, linear_acceleration=accelerations
    )


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        (state_at([0, 0, 0]), ""),
        (state_at([0, 0]), "whose position"),
        (joints(position=[0.0, 0.0, 0.0]), "whose position"),
        (joints(position=None), "whose position"),
        (joints(velocity=np.zeros(1)), "whose velocity"),
        (joints(effort=np.array([0, None, 0])), "whose effort"),
        (joints(target=np.zeros((3, 1))), "whose target"),
        (joints(temperature=np.zeros(3, complex)), "whose temperature"),
        (joints(temperature=np.zeros(3, bool)), "whose temperature"),
        (joints(velocity=np.zeros(6, np.float32)[::2], temperature=np.zeros(3, int)), ""),
        (JointState(stamp=0, name=("b", "a", "c"), position=np.zeros(3)), "other joints"),
        (imu(4, 3, 3), ""),
        (imu(3, 3, 3), "4, 3 and 3"),
        (Image(stamp=0, image=np.zeros((2, 4, 3), np.uint8)), ""),
        (Image(stamp=0, image=np.zeros((4, 2, 3), np.uint8)), "(4, 2, 3), not uint8 (2, 4, 3)"),
        (Depth(stamp=0, depth=np.zeros((2, 4), np.float32)), ""),
        (Depth(stamp=0, depth=np.zeros((2, 4))), "a float64 image"),
        (Wrench(stamp=0, force=np.zeros(3), torque=np.zeros(3)), ""),
        (Joy(stamp=0, axes=np.zeros(1), buttons=()), "a Joy, which"),
    ],
)
def test_a_sample_must_have_its_devices_form(sample, words):
    found = malformed(sample, arm(size=(4, 2)), {JointState, Imu, Image, Depth, Wrench})
    assert words in found and bool(found) == bool(words)
