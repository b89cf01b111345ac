"""The ros2 driver's readers and controllers, given messages by hand, with no ROS graph."""

import array
import math
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.msg import ParameterValue
from scipy.spatial.transform import Rotation
from sensor_msgs import msg as sensor

from robot_io.hal import Depth, Device, DeviceError, JointState, ModelJoint
from robot_io.timing import clock
from robot_io_drivers.ros2 import controller, readers
from robot_io_drivers.ros2.images import CameraReader
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.outlets import ForwardOutlet

MS = clock.SECOND // 1000
SESSION = SimpleNamespace(periodic=[], polled=None, spun=None)
ARM = Device(
    name="arm", kind="arm", rate=100, joints=("a", "b"), model_joints=(ModelJoint(-1, 1),) * 2
)


def stamped(message, nanoseconds):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, clock.SECOND)
    return message


def joints(stamp, **positions):
    return stamped(sensor.JointState(name=list(positions), position=positions.values()), stamp)


def make(kind, device, *more, **options):
    reader = kind(SESSION, device, Ros2Options(topic="/theirs", **options), *more)
    reader.inlets[0].problem = ""
    return reader


def feed(reader, message, at):
    reader.inlets[0].take = lambda: [(message, at)]
    return reader.read(at)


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
    reader._on_image(message)
    assert emitted[0].image.shape == (8, 8, 3)
    assert np.abs(emitted[0].image - np.array([255, 0, 0])).max() <= 3


def test_depth_is_in_metres_and_zero_is_unknown(camera):
    reader, emitted = camera
    reader._on_depth(image("16UC1", [0x05, 0xDC, 0, 0], 4, is_bigendian=1))
    assert isinstance(emitted[0], Depth) and emitted[0].depth.dtype == np.float32
    assert emitted[0].depth[3, :2] == pytest.approx([1.5, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (sensor.Image(width=640, height=480, encoding="rgb8"), r"size: \[640, 480\]"),
        (image("bayer_rggb8", [0]), "bayer_rggb8"),
        (image("rgb8", [0]), "too few"),
        (sensor.CompressedImage(data=array.array("B", b"\xff\xd8torn")), "damaged"),
        (sensor.CompressedImage(), "neither JPEG nor PNG"),
    ],
)
def test_bad_images_are_named(camera, message, complaint):
    reader, emitted = camera
    reader._on_image(message)
    with pytest.raises(DeviceError, match=complaint):
        reader.read(clock.now())
    assert not emitted


@pytest.fixture
def commanded(monkeypatch):
    """A controller that is yet to be activated, and all that is sent to it."""
    sent = []
    outlet = SimpleNamespace(problem="", refusal="", send=sent.append, withdraw=sent.clear)
    switch = SimpleNamespace(problem="", refusal="", name="forward", active=False, wanted=False)
    switch.activate = lambda: setattr(switch, "wanted", True)
    monkeypatch.setitem(controller.OUTLETS, "forward", lambda *_: outlet)
    monkeypatch.setattr(controller, "Switch", lambda *_: switch)
    options = Ros2Options(interface="forward", controller_manager="/manager")
    arm = controller.Controller(SESSION, [ARM], {"arm": options})
    assert not (fault_of(arm) or switch.wanted)
    arm.write(ARM, np.zeros(2))
    assert switch.wanted and not sent
    return arm, switch, sent


def fault_of(arm, position=0.0, stamp=1):
    state = JointState(stamp=stamp, name=ARM.joints, position=np.full(2, position))
    arm.complete(ARM, state)
    return state.fault


def test_a_controller_that_comes_late_gets_no_jump(commanded):
    arm, switch, sent = commanded
    with pytest.raises(DeviceError, match="before forward was active"):
        arm.write(ARM, np.full(2, 0.1))
    switch.active = True
    switch.wanted = False
    with pytest.raises(DeviceError):
        arm.write(ARM, np.full(2, 0.2))
    assert fault_of(arm) and not sent


def test_a_deactivation_is_a_fault_until_the_reset(commanded):
    arm, switch, sent = commanded
    switch.active = True
    switch.wanted = False
    arm.write(ARM, np.full(2, 0.1))
    assert sent == [[0.1, 0.1]]
    switch.active = False
    assert "deactivated" in fault_of(arm)
    switch.active = True
    assert "deactivated" in fault_of(arm) and not switch.wanted
    arm.clear_fault()
    assert not fault_of(arm)


def test_an_arm_that_something_else_has_moved_is_not_sent_back(commanded):
    arm, switch, sent = commanded
    switch.active = True
    arm.write(ARM, np.full(2, 0.1))
    later = clock.now() + clock.SECOND
    assert not any(fault_of(arm, position, later) for position in (-0.1, 0.09, 0.12))  # a slow one
    assert "something else has moved arm" in fault_of(arm, 0.3, later)
    with pytest.raises(DeviceError):
        arm.write(ARM, np.full(2, 0.101))
    assert not sent


def test_a_robot_that_was_lost_gets_no_old_position(commanded):
    arm, switch, sent = commanded
    switch.active = True
    arm.write(ARM, np.full(2, 0.1))
    arm.lose(ARM)
    assert "were lost" in fault_of(arm)
    with pytest.raises(DeviceError):
        arm.write(ARM, np.full(2, 0.2))
    assert not sent


@pytest.mark.parametrize(
    ("told", "order", "complaint"),
    [
        ({"joints": ["b", "a"], "interface_name": "velocity"}, None, "takes velocity"),
        ({"joints": ["b", "a"]}, ["a", "b"], "Remove `order`"),
        ({"joints": ["b", "a", "c"]}, None, "has the joints b, a, c"),
        ({}, None, "does not tell the order"),
        ({}, ["b", "a"], ""),
        (None, ["b", "a"], "does not answer"),
    ],
)
def test_a_forward_controller_is_never_guessed_at(told, order, complaint):
    def answer(client, request):
        if told is None:
            return None
        value = told.get(request.names[0])
        field = "string_value" if isinstance(value, str) else "string_array_value"
        return SimpleNamespace(values=[ParameterValue(**{field: value})] if value else [])

    session = Mock(call=answer, periodic=[])
    session.spun.get_subscriptions_info_by_topic.return_value = [
        Mock(topic_type="std_msgs/msg/Float64MultiArray", node_name="c", endpoint_gid=[1])
    ]
    outlet = ForwardOutlet(session, Ros2Options(command="/c/commands", order=order), ["a", "b"], 1)
    session.periodic[0]()
    assert complaint in outlet.problem and bool(complaint) == bool(outlet.problem)
    if not complaint:
        outlet.send([1.0, 2.0])
        assert list(session.polled.create_publisher().publish.call_args[0][0].data) == [2, 1]
