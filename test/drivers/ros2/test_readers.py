"""The ros2 driver's readers, given messages by hand."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from ros2_readers import ARM, feed, make
from scipy.spatial.transform import Rotation
from sensor_msgs import msg as sensor

from robot_io.hal import Device, DeviceError, ModelJoint
from robot_io.timing import clock
from robot_io_drivers.ros2 import readers

MS = clock.SECOND // 1000


def stamped(message, nanoseconds):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, clock.SECOND)
    return message


def joints(stamp, **positions):
    return stamped(sensor.JointState(name=list(positions), position=positions.values()), stamp)


def test_joints_are_renamed_and_scaled():
    renamed = {"a": "x", "b": {"name": "y", "scale": -2, "offset": 1}}
    message = joints(MS, other=9.0, y=0.0, x=0.25)
    message.velocity = [9.0, 4.0, 1.0]
    message.effort = [math.nan] * 3
    (state,) = feed(make(readers.JointReader, ARM, joints=renamed), message, clock.SECOND)
    assert (state.position.tolist(), state.velocity.tolist()) == ([0.25, 0.5], [1, -2])
    assert state.effort is None


def test_joints_from_two_publishers_are_as_old_as_the_older():
    reader = make(readers.JointReader, ARM)
    start = 100 * MS
    assert feed(reader, joints(5 * clock.SECOND, a=1.0), start) == []
    (state,) = feed(reader, joints(900 * clock.SECOND, b=2.0), start + 5 * MS)
    assert (state.stamp, state.position.tolist()) == (start, [1, 2])
    feed(reader, joints(5 * clock.SECOND + 10 * MS, a=1.0), start + 10 * MS)
    with pytest.raises(DeviceError, match='lacks the joint "b"'):
        feed(reader, joints(6 * clock.SECOND, a=1.0), start + clock.SECOND)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (joints(MS, a=0.0, B=0.0), 'lacks the joint "b". Did you mean "B"'),
        (joints(MS, a=0.0, b=math.inf), "not finite"),
        (sensor.JointState(name=["a", "b"], position=[0.0]), "one position for each"),
        (sensor.JointState(name=["a", "b", "a"], position=[0.0] * 3), "one position for each"),
    ],
)
def test_bad_joint_states_are_named(message, complaint):
    with pytest.raises(DeviceError, match=complaint):
        feed(make(readers.JointReader, ARM), message, clock.SECOND)


def test_a_clock_that_is_set_back_goes_on_and_one_that_stops_is_noticed():
    reader = make(readers.JointReader, ARM)
    theirs = [9000, 9010, 9020, 10, 20, 30]
    arrivals = [clock.SECOND + 10 * MS * index for index in range(len(theirs))]
    states = [
        feed(reader, joints(t * MS, a=0.0, b=0.0), at)
        for t, at in zip(theirs, arrivals, strict=True)
    ]
    assert [state.stamp for (state,) in states] == pytest.approx(arrivals, abs=MS)
    with pytest.raises(DeviceError, match="stamps stand still"):
        feed(reader, joints(30 * MS, a=0.1, b=0.0), 2 * clock.SECOND)


def test_a_shared_clock_keeps_the_delay_and_is_checked(monkeypatch):
    monkeypatch.setattr(clock, "wall_offset", lambda: 10**18)
    reader = make(readers.JointReader, ARM, stamps="shared")
    now = clock.now()
    (state,) = feed(reader, joints(now - 40 * MS + clock.wall_offset(), a=0.0, b=0.0), now)
    assert state.stamp == now - 40 * MS
    with pytest.raises(DeviceError, match="off our clock"):
        feed(reader, joints(MS, a=0.0, b=0.0), now + clock.SECOND)


def test_a_pose_gets_velocities_in_its_own_frame():
    reader = make(readers.PoseReader, Device(name="marker", kind="pose", rate=100))
    start = Rotation.from_euler("z", math.pi / 2)
    spin = np.array([0.3, -0.2, 0.1])
    for step, sign in enumerate((1, -1)):
        message = PoseStamped()
        at = (10 + 10 * step) * MS
        message.pose.position.x = 0.01 * step
        q = message.pose.orientation
        q.x, q.y, q.z, q.w = sign * (start * Rotation.from_rotvec(spin * 0.01 * step)).as_quat()
        poses = feed(reader, stamped(message, at), at)
    assert poses[0].linear_velocity == pytest.approx([0, -1, 0], abs=0.01)
    assert poses[0].angular_velocity == pytest.approx(spin)


def test_an_imu_without_an_orientation_is_refused():
    reader = make(readers.ImuReader, Device(name="i", kind="imu", rate=100))
    message = sensor.Imu()
    message.orientation_covariance[0] = -1
    with pytest.raises(DeviceError, match="has no orientation"):
        feed(reader, message, clock.SECOND)


def test_a_continuous_joint_is_unwrapped_in_our_own_units():
    wheel = Device(
        name="w",
        kind="arm",
        rate=100,
        joints=("a",),
        model_joints=(ModelJoint(-math.inf, math.inf),),
    )
    reader = make(readers.JointReader, wheel, joints={"a": {"name": "a", "scale": -1}})
    feed(reader, joints(MS, a=3.1), clock.SECOND)
    (state,) = feed(reader, joints(11 * MS, a=3.2 - math.tau), clock.SECOND + 10 * MS)
    assert state.position == pytest.approx([-3.2])
