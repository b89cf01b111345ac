"""A station's safety as a whole, in lockstep, with devices that misbehave on cue."""

import json
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from world import components, listen, positions, sent

import robot_io
from robot_io import StationError
from robot_io.hal import CameraInfo, Device, Image, Imu, Wrench
from robot_io.hal.status import SafetyStatus
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep
from robot_io.safety.health import Health
from robot_io.safety.monitors import monitors_for
from robot_io.safety.node_safety import NodeSafety
from robot_io.station.spec.station import Rules
from robot_io.transport import streams

SECOND = 1_000_000_000
STATION = """
extends: so101
devices:
  arm: {hardware: {driver: scripted, script: arm.json, log: log}, fallback: home}
  gripper: {hardware: {driver: scripted}}
  wrist: {size: [16, 16], hardware: {driver: scripted, script: wrist.json}}
  wrist_ft: {hardware: {driver: scripted, script: wrist_ft.json}}
  leader: {hardware: {driver: scripted}}
  pad: {kind: input, hardware: {driver: scripted}}
"""


@pytest.fixture
def robot(write):
    """Each device on a connection of its own. The scripted driver has no use for real time."""
    plan = make_plan(parse_arguments({"station": write("a.yaml", STATION), "backend": "hardware"}))
    with robot_io.Robot(InLockstep(msgspec.structs.replace(plan, lockstep=True))) as robot:
        robot.sleep(0.1)
        robot.enable()
        yield robot


@pytest.fixture
def script(write):
    return lambda device, **behaviour: write(f"{device}.json", json.dumps(behaviour))


def states(robot):
    return {
        components(robot)[node].safety.machine.state for node in robot._session.plan.safety_nodes
    }


@pytest.mark.parametrize(
    ("device", "behaviour", "cause", "reason"),
    [
        ("arm", {"temperature": 71}, "temperature", "shoulder_pan is at 71 °C; the limit is 70"),
        ("arm", {"fault": "overload"}, "device_fault", "arm reports a fault: overload"),
        ("arm", {"unplugged": True}, "stale_sensor", "over 250 ms: the cable is out"),
        ("arm", {"temperature": np.nan}, "stale_sensor", "a value that is not finite"),
        ("wrist_ft", {"unplugged": True}, "stale_sensor", "wrist_ft has sent no data"),
    ],
)
def test_a_fault_stops_every_device_and_blocks_enabling_while_it_lasts(
    robot, script, device, behaviour, cause, reason
):
    robot.command("arm", position={"shoulder_pan": 1.9})
    script(device, **behaviour)
    robot.sleep(1)
    assert states(robot) == {"fallback"}
    assert components(robot)[f"{device}_driver"].safety.machine.cause == cause
    with pytest.raises(StationError, match=reason):
        robot.enable()
    script(device)
    robot.sleep(1)
    assert states(robot) == {"fallback"}, "nothing resumes unasked"
    assert 0 <= robot.observe()["arm"].position[0] < 1
    robot.enable()
    robot.sleep(1)
    assert states(robot) == {"active"}


def test_a_device_is_left_alone_after_its_own_fault_and_only_a_reset_clears_it(
    robot, script, tmp_path
):
    script("arm", fault="overload")
    robot.sleep(0.2)
    arm = sent(robot, "arm")
    gripper = sent(robot, "gripper")
    robot.sleep(0.2)
    assert (len(arm.take()), len(gripper.take())) == (0, 20)
    assert (tmp_path / "log").read_text() == "arm hold\n"
    robot.reset()
    assert (tmp_path / "log").read_text() == "arm hold\narm clear_fault\n"


def test_writes_that_keep_failing_are_a_fault_and_are_not_reported_as_sent(robot, script):
    commands = sent(robot, "arm")
    script("arm", deaf=True)
    robot.sleep(0.05)
    assert (states(robot), commands.take()) == ({"active"}, [])
    robot.sleep(0.2)
    assert robot.status()["reason"] == "arm can't be commanded: it does not answer."


def test_a_frozen_camera_that_nothing_uses_is_a_warning(robot, script):
    script("wrist", frozen=True)
    robot.sleep(1.2)
    assert states(robot) == {"active"}
    assert robot.status()["warnings"] == [
        "wrist is frozen: it has repeated one sample for over 1 s."
    ]
    script("wrist")
    robot.sleep(0.2)
    assert robot.status()["warnings"] == []


def test_hand_held_devices_are_streams(robot):
    frame = robot.observe()
    assert (frame["pad"].buttons, len(frame["leader"].position)) == ((1, 0), 6)


def test_after_a_force_stop_it_may_ease_off_but_not_push_on(robot, script):
    def state_at(force):
        script("wrist_ft", force=force)
        robot.sleep(0.7)
        return robot.status()["state"]

    assert [state_at(force) for force in (39, 41, 60)] == ["active", "fallback", "fallback"]
    assert "feels a force of 41.0 N; the limit is 40" in robot.status()["reason"]
    robot.enable()
    assert [state_at(force) for force in (69, 45, 54, 56)] == ["active"] * 3 + ["fallback"]
    robot.enable()
    assert [state_at(force) for force in (0, 39, 41)] == ["active", "active", "fallback"]


def test_a_saturated_sensor_is_a_fault_however_little_it_shows():
    sensor = Device(name="ft", kind="force_torque", rate=100)
    for saturated in (False, True):
        sample = Wrench(stamp=0, force=np.zeros(3), torque=np.zeros(3), saturated=saturated)
        found = "".join(monitor.check(sample) for monitor in monitors_for(sensor, Rules()))
        assert ("ft is saturated" in found) == bool(found) == saturated


def test_a_force_ends_the_way_home(robot, script):
    robot.command("arm", position={"shoulder_pan": 1.5})
    robot.sleep(2)
    robot.command("arm", position={}, period=0.02)
    robot.sleep(1)
    assert robot.status()["cause"] == "stale_command"
    script("wrist_ft", force=50)
    robot.sleep(4)
    assert robot.status()["cause"] == "force"
    assert 1 < robot.observe()["arm"].position[0] < 1.3


def test_an_orderly_exit_goes_home_and_leaves_the_arm_holding(robot, tmp_path):
    robot.command("arm", position={"shoulder_pan": 0.5})
    robot.sleep(1)
    commands = sent(robot, "arm")
    robot.close()
    assert positions(commands)[-1][0] == 0
    assert (tmp_path / "log").read_text() == "arm hold\n"


def test_a_real_contact_is_stopped_and_backed_out_of(write):
    text = "extends: so101\ndevices: {wrist: null, wrist_ft: {limits: {force: 5}}}\n"
    text += "collisions: {press_depth: 0.02}"
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        robot.command("arm", position=[0.6, 0.9, 0, 0.7, 0])
        robot.sleep(2)
        assert robot.status()["cause"] == "force"
        robot.enable()
        robot.command("arm", position=[0.6, -0.6, 0, 0.7, 0])
        robot.sleep(2)
        assert robot.status()["state"] == "active"
        assert np.linalg.norm(robot.observe()["wrist_ft"].force) < 2


def test_an_estop_is_latched_until_a_reset(robot):
    robot.estop("Somebody came close.")
    robot.disable()
    robot.sleep(1)
    with pytest.raises(StationError, match=r"reset it first\. Somebody came close"):
        robot.enable()
    assert states(robot) == {"estopped"}
    robot.reset()
    robot.sleep(1)
    assert states(robot) == {"idle"}
    with pytest.raises(StationError, match="not active"):
        robot.command("arm", position=0)


def test_ten_stops_of_a_soft_loaded_arm_cause_no_sag(write):
    text = "extends: so101\ndevices: {wrist: null, arm: {gains: {kp: 4, kd: 0.3}}}\nscene: null"
    with robot_io.start(write("a.yaml", text), clock="lockstep", enable=False) as robot:
        robot.sleep(4)
        before = robot.observe()["arm"]
        assert np.abs(before.position - before.target).max() > 0.05
        for stop in [robot.estop, robot.disable] * 5:
            robot.enable()
            robot.sleep(0.3)
            stop()
            robot.sleep(0.3)
            robot.reset()
        assert robot.observe()["arm"].position == pytest.approx(before.position, abs=0.005)


def test_each_intervention_is_on_the_status_and_in_the_diagnostics(robot):
    statuses = listen(robot, streams.SAFETY_STATUS)
    diagnostics = listen(robot, streams.DIAGNOSTICS)
    commands = sent(robot, "gripper")
    robot.command("gripper", position=9)
    robot.sleep(2)
    clamps = [
        i for status in statuses.take() for i in status.interventions if i.filter == "joint_range"
    ]
    ticks = sum("joint_range" in command.filters for command in commands.take())
    assert {(i.device, i.joint, i.requested, i.sent) for i in clamps} == {
        ("gripper", "gripper", 9, 1.74533)
    }
    assert sum(i.count for i in clamps) == ticks > 30
    entry = next(e for e in diagnostics.take()[-1].entries if e.name == "robot_io: gripper")
    assert entry.values["filter.joint_range"] == str(ticks)


def beat(stamp, state="idle", cause="", since=0):
    return SafetyStatus(stamp=stamp, state=state, reason=cause, cause=cause, since=since)


@pytest.mark.parametrize("state", ["fallback", "estopped"])
def test_a_peer_counts_as_silent_after_half_a_second(state):
    safety = NodeSafety({"peer": state}, 0)
    safety.check(9 * SECOND)
    assert safety.enable(1, 9 * SECOND) == "The node peer is silent."
    safety.receive("peer", beat(9 * SECOND), 9 * SECOND)
    assert not safety.enable(1, 9 * SECOND)
    safety.check(int(9.5 * SECOND))
    assert safety.machine.state == "active"
    safety.check(int(9.5 * SECOND) + 1)
    assert (safety.machine.state, safety.machine.reason) == (
        state,
        "The node peer has gone silent.",
    )


def test_only_a_peers_news_since_the_last_clearing_counts():
    safety = NodeSafety({}, 0)
    safety.enable(10, 10)
    for status in (
        beat(11, "estopped", since=10),
        beat(11, "idle", since=11),
        beat(11, cause="exit"),
    ):
        safety.receive("policy_runner", status, 11)
    assert safety.machine.state == "active"
    safety.receive("policy_runner", beat(20, "fallback", "policy_error", since=11), 20)
    assert (safety.machine.state, safety.machine.since) == ("fallback", 11)


def test_a_peers_orderly_exit_is_no_fault():
    safety = NodeSafety({"peer": "fallback"}, 0)
    safety.receive("peer", beat(1), 1)
    safety.enable(1, 1)
    safety.receive("peer", beat(2, cause="exit"), 2)
    safety.check(SECOND)
    assert (safety.machine.state, safety.unready(SECOND)) == ("idle", "The node peer is silent.")


def test_no_reset_while_the_button_is_pressed():
    safety = NodeSafety({}, 0)
    safety.receive("peer", beat(1, "estopped", since=1), 1)
    safety.button = SimpleNamespace(is_open=True)
    assert "Release it first" in safety.reset(2, 2)
    assert safety.machine.state == "estopped"


@pytest.mark.parametrize(("rate", "latency", "patience"), [(100, 0, 0.25), (2, 0.1, 1.6)])
def test_a_sensor_is_stale_after_three_periods_and_its_latency(rate, latency, patience):
    health = Health(Device(name="ft", kind="force_torque", rate=rate, latency=latency), 1)
    assert health.problem(0) == "ft has sent no data yet."
    health.accept(Wrench(stamp=5, force=np.zeros(3), torque=np.zeros(3)))
    assert not health.problem(5 + round(patience * SECOND))
    assert "has sent no data for" in health.problem(6 + round(patience * SECOND))


def test_a_cameras_other_streams_do_not_hide_that_its_images_have_stopped():
    health = Health(Device(name="eye", kind="camera", rate=30), 1)
    assert health.accept(Image(stamp=1, image=np.zeros((8, 8, 3), np.uint8)))
    assert health.accept(CameraInfo(stamp=SECOND, width=8, height=8, intrinsics=np.ones(4)))
    assert health.problem(SECOND)


@pytest.mark.parametrize(
    ("roll", "reason"), [(0.9, ""), (-1.1, "tilted by 1.10 rad; the limit is 1.")]
)
def test_tilt_counts_from_the_attitude_at_home_and_ignores_heading(roll, reason):
    (monitor,) = monitors_for(
        Device(name="imu", kind="imu", rate=100), Rules(tilt=1, up=(0, 0, -1))
    )
    upside_down = Rotation.from_euler("xz", [np.pi + roll, 2]).as_quat()
    sample = Imu(stamp=1, orientation=upside_down, angular_velocity=None, linear_acceleration=None)
    assert monitor.check(sample).removeprefix("imu is ") == reason


def test_disabling_ends_the_way_home(robot):
    robot.command("arm", position={"shoulder_pan": 1.5})
    robot.command("arm", position={"wrist_roll": 0.1})
    robot.sleep(2)
    robot.command("arm", position={}, period=0.02)
    robot.sleep(1)
    robot.disable()
    robot.sleep(3)
    assert 1 < robot.observe()["arm"].position[0] < 1.3


def test_no_reason_keeps_an_estop_from_working(robot):
    robot.estop("cannot open \udce9.csv")
    assert (states(robot), robot.status()["reason"]) == ({"estopped"}, "cannot open ?.csv")


def test_gains_for_only_some_joints_are_refused(robot):
    with pytest.raises(StationError, match="give every joint a gain"):
        robot.command("arm", position={}, kp={"wrist_roll": 5}, kd=1)


@pytest.mark.parametrize(("moving", "state"), [(True, "estopped"), (False, "idle")])
def test_the_stop_button_may_not_leave_while_anything_moves(moving, state):
    guard = SimpleNamespace(moving=moving, faults=[])
    safety = NodeSafety({"button": "estopped"}, 0, [guard])
    safety._stop_guards = lambda *_: None
    safety.receive("button", beat(1, cause="exit"), 1)
    safety.check(SECOND)
    assert safety.machine.state == state


@pytest.mark.parametrize(("moving", "state"), [(True, "fallback"), (False, "idle")])
def test_a_node_on_its_way_out_minds_a_silent_peer_only_while_it_moves(moving, state):
    safety = NodeSafety({"peer": "fallback"}, 0, [SimpleNamespace(moving=moving, faults=[])])
    safety._stop_guards = lambda *_: None
    safety.begin_exit(1)
    safety.receive("peer", beat(1), 1)
    safety.check(SECOND)
    assert safety.machine.state == state


def test_an_idle_arm_may_be_pushed_and_a_hot_one_goes_on_holding(robot, script):
    robot.disable()
    script("wrist_ft", force=90)
    robot.sleep(0.1)
    assert states(robot) == {"idle"}
    robot.enable()
    script("arm", temperature=90)
    robot.sleep(0.1)
    commands = sent(robot, "arm")
    robot.sleep(0.1)
    assert (states(robot), len(commands.take())) == ({"fallback"}, 10)


def test_a_reset_that_is_older_than_the_stop_is_refused():
    safety = NodeSafety({}, 0)
    safety.receive("peer", beat(5, "estopped", since=5), 5)
    assert "stopped again" in safety.reset(4, 6)


def test_a_sensor_is_frozen_only_after_its_time():
    health = Health(Device(name="ft", kind="force_torque", rate=10), 1)
    problems = []
    for stamp in (5 * SECOND, 6 * SECOND, 6 * SECOND + 1):
        health.accept(Wrench(stamp=stamp, force=np.ones(3), torque=np.ones(3)))
        problems.append("frozen" in health.problem(stamp))
    assert problems == [False, False, True]


def test_an_arm_whose_driver_tells_of_no_soft_servos_is_enabled_just_where_it_is(robot):
    setpoints = sent(robot, "arm")
    robot.sleep(0.1)
    assert positions(setpoints)[-1].tolist() == list(robot.devices["arm"].home)
