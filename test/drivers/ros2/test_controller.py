"""The ros2 driver against the ways of ros2_controllers' stock controllers and broadcasters."""

import math
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from rcl_interfaces.msg import ParameterType, ParameterValue
from ros2_readers import ARM, SESSION, feed
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from wrist_station import wrist_station

from robot_io.hal import Connection, Device, DeviceError, JointLimits, JointState, ModelJoint
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io_drivers.ros2 import outlets
from robot_io_drivers.ros2.controller import Controller
from robot_io_drivers.ros2.driver import Ros2Driver
from robot_io_drivers.ros2.emulated_trajectory import StockTrajectory
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.outlets import ForwardOutlet

MS = clock.SECOND // 1000
VALUES = {
    list: (ParameterType.PARAMETER_STRING_ARRAY, "string_array_value"),
    float: (ParameterType.PARAMETER_DOUBLE, "double_value"),
    bool: (ParameterType.PARAMETER_BOOL, "bool_value"),
}


def connect(parameters, effort=math.inf, **options):
    """One joint's controller, on a mock of the graph. None for a node with no parameters."""

    def answer(client, request):
        if parameters is None:
            return None
        if (value := parameters.get(request.names[0])) is None:
            return SimpleNamespace(values=[])
        kind, field = VALUES[type(value)]
        return SimpleNamespace(values=[ParameterValue(type=kind, **{field: value})])

    session = Mock(call=answer, periodic=[])
    session.spun.get_subscriptions_info_by_topic.return_value = [
        Mock(topic_type="trajectory_msgs/msg/JointTrajectory", node_name="c", endpoint_gid=[1])
    ]
    device = Device(
        name="it",
        kind="gripper",
        rate=100,
        joints=("a",),
        model_joints=(ModelJoint(-9, 9),),
        limits=JointLimits(effort=(effort,)),
    )
    controller = Controller(session, [device], {"it": Ros2Options(command="/c/x", **options)})
    session.periodic[0]()
    controller.complete(device, JointState(stamp=1, name=("a",), position=np.zeros(1)))
    return session, controller, lambda position: controller.write(device, np.array([position]))


def test_the_stand_in_starts_each_message_from_the_measured_position():
    point = JointTrajectoryPoint(positions=[1.0])
    point.time_from_start.nanosec = 10 * MS
    stock = StockTrajectory(["a"])
    assert stock.take(JointTrajectory(joint_names=["a"], points=[point]), np.array([0.2]), MS)
    assert [stock.command(t * MS)[0] for t in (1, 6, 20)] == pytest.approx([0.2, 0.6, 1])
    for names, points in ((["b"], [point]), (["a"], []), (["a"], [point, point])):
        assert not stock.take(JointTrajectory(joint_names=names, points=points), np.zeros(1), MS)


@pytest.mark.parametrize("jitter", [0, 4])
def test_a_stock_trajectory_controller_gives_the_robot_no_sawtooth(jitter):
    """At 1 rad/s, on a robot that runs at 500 Hz and lags by 40 ms, as a UR does."""
    session, _, write = connect({"joints": ["a"]}, interface="trajectory")
    publish = session.polled.create_publisher().publish
    stock = StockTrajectory(["a"])
    arrivals = {10 * tick + jitter * (tick % 2): 0.01 * tick for tick in range(100)}
    measured = np.zeros(1)
    commands = []
    for time in range(0, 1000, 2):
        if time in arrivals:
            write(arrivals[time])
            assert stock.take(publish.call_args[0][0], measured, time * MS)
        commands.append(stock.command((time + 2) * MS)[0])
        measured = measured + (commands[-1] - measured) * 2 / 40
    assert np.diff(commands).min() >= 0
    assert np.diff(commands).max() <= 0.0021 + jitter / 1000
    assert commands[-1] == pytest.approx(0.99, abs=0.005)


@pytest.mark.parametrize(
    ("parameters", "fits"),
    [
        ({"joints": ["a", "b"]}, False),
        ({"joints": ["c"], "allow_partial_joints_goal": True}, False),
        ({"joints": ["a", "b"], "allow_partial_joints_goal": True}, True),
        (None, True),
    ],
)
def test_a_trajectory_controller_that_would_drop_every_message_is_named(parameters, fits):
    problem = connect(parameters, interface="trajectory")[1].problem
    assert not problem if fits else "/c has the joints" in problem


@pytest.fixture
def grip(monkeypatch):
    """Gives the effort in a goal. control_msgs is only in a ROS installation."""

    def action():
        return SimpleNamespace(Goal=lambda: SimpleNamespace(command=SimpleNamespace()))

    actions = SimpleNamespace(GripperCommand=action(), ParallelGripperCommand=action())
    client = Mock()
    monkeypatch.setattr(outlets, "interfaces", lambda *_: actions)
    monkeypatch.setattr(outlets, "ActionClient", lambda *_: client)

    def grip(kind, parameters, effort, **options):
        found = [("/c/x", [f"control_msgs/action/{kind}"])]
        monkeypatch.setattr(outlets, "get_action_names_and_types", lambda _: found)
        session, _, write = connect(parameters, effort, interface="gripper", **options)
        write(0.1)
        session.spun.create_timer.call_args[0][1]()
        command = client.send_goal_async.call_args[0][0].command
        return command.max_effort if kind == "GripperCommand" else command.effort

    return grip


def test_a_gripper_goal_has_an_effort_to_move_with(grip):
    plain = "GripperCommand"
    parallel = "ParallelGripperCommand"
    assert grip(plain, {"max_effort": 0.0}, 50) == grip(plain, None, 50) == 50
    assert grip(plain, {"max_effort": 20.0}, 50) == 20
    assert grip(plain, {"max_effort": 20.0}, 5) == 5
    assert grip(plain, {}, 50, max_effort=70) == 70
    assert grip(plain, {}, 50, joints={"a": {"name": "a", "scale": -2}}) == 25
    assert grip(parallel, {"max_effort": 0.0}, 50) == [50]
    assert grip(parallel, None, 50) == []  # it has one of its own, which may be gentler
    with pytest.raises(DeviceError, match="Add `max_effort`"):
        grip(plain, {}, math.inf)


def felt(write, frame, **options):
    """10 N along x of the frame, through a mount that is 0.1 m along z and turned about it."""
    mount = "xyz: [0, 0, 0.1], rpy: [0, 0, 1.5707963]"
    station = load_station(str(write("a.yaml", wrist_station(mount=mount))))
    device = station.devices["ft"]
    driver = Ros2Driver(Connection(devices=(device,), options={}, emit=None, model=station.model))
    driver._session = Mock(periodic=[], **{"simulator.read.return_value": None})
    reader = driver._reader(device, Ros2Options(topic="/wrench", stamps="arrival", **options))
    message = WrenchStamped(wrench=Wrench(force=Vector3(x=10.0)))
    message.header.frame_id = frame
    reader.inlets[0].problem = ""
    (sample,) = feed(reader, message, clock.now())
    assert ("frame_id: ft_sensor" in reader.warning) == (frame == "ft_sensor")
    return [*sample.force, *sample.torque]


def test_a_wrench_is_moved_from_its_frame_to_the_mount(write):
    assert felt(write, "flange") == pytest.approx([0, -10, 0, -1, 0, 0], abs=1e-5)
    assert felt(write, "") == felt(write, "tcp", frame_id="tcp") == [10, 0, 0, 0, 0, 0]


def test_a_frame_that_the_model_lacks_is_the_mount(write):
    assert felt(write, "ft_sensor") == [10, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("frame", "words"),
    [("tool0_controller", "add `frame_id: tool0_controller`"), ("world", "not fixed to `mount`")],
)
def test_a_wrench_in_a_frame_that_is_not_known_is_no_data(write, frame, words):
    with pytest.raises(DeviceError, match=words):
        felt(write, frame)


@pytest.fixture
def commanded(monkeypatch):
    """A controller that is yet to be activated, and all that is sent to it."""
    sent = []
    outlet = SimpleNamespace(problem="", refusal="", send=sent.append, withdraw=sent.clear)
    switch = SimpleNamespace(problem="", refusal="", name="forward", active=False, wanted=False)
    switch.activate = lambda: setattr(switch, "wanted", True)
    monkeypatch.setitem(outlets.OUTLETS, "forward", lambda *_: outlet)
    monkeypatch.setattr("robot_io_drivers.ros2.controller.Switch", lambda *_: switch)
    options = Ros2Options(interface="forward", controller_manager="/manager")
    arm = Controller(SESSION, [ARM], {"arm": options})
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
