"""A station's safety as a whole, in lockstep, with devices that misbehave on cue."""

import json

import msgspec
import numpy as np
import pytest
from world import components, listen, positions, publisher, sent

import robot_io
from robot_io import StationError
from robot_io.hal.commands import JointCommand, Trajectory, Waypoint
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep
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
    assert robot.status()["devices"]["wrist"]["frozen"]
    assert robot.status()["warnings"] == [
        "wrist is frozen: it has repeated one sample for over 1 s."
    ]
    script("wrist")
    robot.sleep(0.2)
    assert robot.status()["warnings"] == []
    assert not robot.status()["devices"]["wrist"]["frozen"]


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


def test_an_arm_whose_driver_tells_of_no_soft_servos_is_enabled_just_where_it_is(robot):
    setpoints = sent(robot, "arm")
    robot.sleep(0.1)
    assert positions(setpoints)[-1].tolist() == list(robot.devices["arm"].home)


def test_a_device_that_drops_out_after_an_estop_gets_no_old_target_when_it_is_back(robot, write):
    robot.estop()
    write("arm.json", '{"deaf": true}')
    robot.sleep(0.2)
    write("arm.json", "{}")
    commands = sent(robot, "arm")
    robot.sleep(0.1)
    assert [command.mode for command in commands.take() if command.position is not None] == []


def test_each_estop_interrupts_the_driver_once(robot):
    interrupted = []
    components(robot)["gripper_driver"]._driver.interrupt = lambda d: interrupted.append(d.name)
    for count in (1, 2):
        robot.reset()
        robot.sleep(0.05)
        robot.estop()
        robot.sleep(0.05)
        assert interrupted == ["gripper"] * count


def test_a_stream_that_sends_nan_as_it_goes_stale_does_not_send_the_arm_home(write):
    file = write("a.yaml", "extends: so101\ndevices: {wrist: null, arm: {fallback: home}}")
    with robot_io.start(file, clock="lockstep") as robot:
        for _ in range(50):
            robot.command("arm", position={"shoulder_pan": 0.5}, period=0.02)
            robot.sleep(0.02)
        robot.sleep(0.235)  # the next tick finds it stale
        assert robot.status()["state"] == "active"
        bad = JointCommand(
            stamp=0,
            name=robot.devices["arm"].joints,
            position=np.full(5, np.nan),
            source="python",
            period=0.02,
        )
        components(robot)["sim"]._actuation["arm"].submit(bad, robot._operator.now())
        robot.sleep(3)
        assert robot.status()["cause"] == "bad_command"
        assert robot.observe()["arm"].position[0] == pytest.approx(0.5, abs=0.02)


def test_published_trajectories_that_are_dropped_give_one_warning(robot):
    arm = robot.devices["arm"]
    trajectories = publisher(robot, streams.trajectory(arm))
    stamp = robot._session.run.now - SECOND
    points = [Waypoint(3, np.array(arm.home))]
    warnings = set()
    for _ in range(2):
        trajectories.publish(Trajectory(stamp=stamp, name=arm.joints, points=points, source="ros"))
        robot.sleep(0.2)
        warnings.update(robot.status()["warnings"])
    (warning,) = warnings
    assert "a command from ros was dropped: its stamp is 1.0" in warning
