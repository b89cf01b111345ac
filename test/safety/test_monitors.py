import math

import numpy as np
import pytest
from rig import ARM, MS, array, state_at

from robot_io.hal import Device, Imu, Wrench
from robot_io.safety.monitors import monitors_for
from robot_io.station.spec.station import Rules

SENSOR = Device(name="ft", kind="force_torque", rate=100)
IMU = Device(name="imu", kind="imu", rate=100)


def wrench(force=0, torque=0, at=0, saturated=False):
    forces = array([0, force, 0])
    return Wrench(stamp=at * MS, force=forces, torque=array([torque, 0, 0]), saturated=saturated)


def test_a_devices_own_fault_stops_it_and_refuses_an_enable():
    monitor, _ = monitors_for(ARM, Rules())
    assert monitor.check(state_at([0, 0, 0])) == ""
    faulty = state_at([0, 0, 0], fault="overload")
    assert (
        monitor.check(faulty) == monitor.refuses_enable(faulty) == "arm reports a fault: overload."
    )


def test_three_hot_samples_in_a_row_stop_it_and_one_refuses_an_enable():
    _, monitor = monitors_for(ARM, Rules(temperature=70))
    readings = (71, 71, 70, 71, 71, 71)
    samples = [state_at([0, 0, 0], temperature=array([20, degrees, 20])) for degrees in readings]
    hot = "arm: b is at 71 °C; the limit is 70."
    assert [monitor.check(sample) for sample in samples] == [""] * 5 + [hot]
    assert monitor.refuses_enable(samples[0]) == hot
    assert monitor.check(state_at([0, 0, 0])) == ""


def test_force_and_torque_each_have_their_limit_and_refuse_no_enable():
    _, force, torque = monitors_for(SENSOR, Rules(force=40, torque=2))
    assert force.check(wrench(-40, 9)) == torque.check(wrench(99, 2)) == ""
    assert force.check(wrench(-40.1)).startswith("ft feels a force of 40.1 N; the limit is 40.")
    assert torque.check(wrench(0, 2.1)).startswith("ft feels a torque of 2.1 N m; the limit is 2.")
    assert force.refuses_enable(wrench(99)) == ""


@pytest.mark.parametrize(
    ("felt", "allowed"),
    [
        ([], 70),  # a quarter of the limit more than at the enable
        ([(65, 5100)], 70),
        ([(58, 5100)], 68),
        ([(0, 5100)], 66),  # it comes down by the limit in a second
        ([(0, 5100), (0, 5200)], 62),
        ([(0, 9000)], 40),
    ],
)
def test_enabled_in_contact_it_may_ease_off_but_not_push_on(felt, allowed):
    _, monitor, _ = monitors_for(SENSOR, Rules(force=40))
    monitor.arm(wrench(60, at=5000))
    for force, at in felt:
        assert monitor.check(wrench(force, at=at)) == ""
    assert monitor.check(wrench(allowed + 0.01)) and not monitor.check(wrench(allowed - 0.01))


def test_a_saturated_sensor_is_a_fault_however_little_it_shows():
    monitor, *_ = monitors_for(SENSOR, Rules())
    assert monitor.check(wrench()) == ""
    assert "ft is saturated" in monitor.check(wrench(saturated=True))


def rolled(angle, heading=0):
    """An Imu that is rolled about x, and then turned about the world's z."""
    x, w = math.sin(angle / 2), math.cos(angle / 2)
    z, c = math.sin(heading / 2), math.cos(heading / 2)
    orientation = np.array([c * x, z * x, z * w, c * w])
    return Imu(stamp=1, orientation=orientation, angular_velocity=None, linear_acceleration=None)


@pytest.mark.parametrize(("roll", "tilt"), [(0.9, None), (-1.1, "1.10"), (3, "3.00")])
def test_tilt_counts_from_the_attitude_at_home_and_ignores_heading(roll, tilt):
    (monitor,) = monitors_for(IMU, Rules(tilt=1, up=(0, 0, -1)))
    reason = f"imu is tilted by {tilt} rad; the limit is 1." if tilt else ""
    assert monitor.check(rolled(math.pi + roll, heading=2)) == reason


def test_upside_down_is_half_a_turn_even_if_rounding_says_more():
    (monitor,) = monitors_for(IMU, Rules(tilt=math.pi, up=(0, 0, -1.0001)))
    assert monitor.check(rolled(0)) == ""


def test_a_sensor_with_no_limit_has_no_monitor():
    assert monitors_for(IMU, Rules()) == []
