"""`relax`: to the rest pose, and then the torque off."""

import numpy as np
import pytest
from world import assert_within_limits, components, sent, world

import robot_io
from robot_io import StationError


@pytest.fixture
def start(write):
    def start(arm="{}", station="so101", more=""):
        text = f"extends: {station}\n{more}\ndevices: {{wrist: null, arm: {arm}}}\n"
        return robot_io.start(write("a.yaml", text), clock="lockstep")

    return start


def is_powered(robot):
    robot.sleep(0.02)
    frame = robot.observe()
    return [frame[name].target is not None for name in ("arm", "gripper")]


def interrupt(robot, act, after=1):
    """Does that after so many seconds of the next wait."""
    sleep = robot.sleep
    due = [robot.time + after]

    def sleep_and_act(seconds):
        sleep(seconds)
        if due and robot.time > due[0]:
            due.clear()
            act()

    robot.sleep = sleep_and_act


@pytest.mark.parametrize("station", ["so101", "koch"])
def test_a_moving_arm_goes_to_rest_and_hardly_falls(start, station):
    with start(station=station) as robot:
        setpoints = sent(robot, "arm")
        robot.command("arm", position={"shoulder_pan": 1.5, "shoulder_lift": -0.8})
        robot.sleep(0.4)
        robot.relax()
        *moves, last = setpoints.take()
        assert last.mode == "limp"
        assert_within_limits(np.array([move.position for move in moves]), robot.devices["arm"])
        height = robot.observe()["arm"].tool_position[2]
        robot.sleep(2)
        assert is_powered(robot) == [False, False]
        assert height - robot.observe()["arm"].tool_position[2] < 0.03
        status = robot.status()
        assert (status["state"], status["reason"]) == ("idle", "The torque is off.")

        robot.relax()
        assert [command.mode for command in setpoints.take()] == ["limp"]  # it was not lifted again
        robot.enable()
        robot.command("arm", position=robot.devices["arm"].home)
        robot.sleep(3)
        assert robot.observe()["arm"].position == pytest.approx(robot.devices["arm"].home, abs=0.1)


def test_with_no_rest_pose_it_lets_go_only_when_told_to(start):
    with start("{rest: null}") as robot:
        with pytest.raises(StationError, match=r"no `rest` pose.*--here"):
            robot.relax()
        assert (robot.status()["state"], is_powered(robot)) == ("active", [True, True])
        robot.relax(rest=False)
        assert is_powered(robot) == [False, False]


def test_after_an_estop_nothing_moves_but_the_arm_can_be_freed(start):
    with start() as robot:
        robot.estop()
        with pytest.raises(StationError, match="reset it first"):
            robot.relax()
        robot.relax(rest=False)
        assert (robot.status()["state"], is_powered(robot)) == ("estopped", [False, False])


@pytest.mark.parametrize(
    ("act", "expected"),
    [("estop", "reset it first"), ("disable", "short of its rest pose"), ("enable", "enabled")],
)
def test_an_act_on_the_way_stops_it_with_the_torque_on(start, act, expected):
    with start() as robot:
        interrupt(robot, getattr(robot, act))
        with pytest.raises(StationError, match=expected):
            robot.relax()
        robot.sleep(2)
        assert robot.observe()["arm"].position[1] > -1.3
        assert is_powered(robot) == [True, True]


def test_ctrl_c_leaves_it_holding(start):
    def press():
        raise KeyboardInterrupt

    with start() as robot:
        interrupt(robot, press)
        with pytest.raises(KeyboardInterrupt):
            robot.relax()
        robot.sleep(2)
        assert robot.observe()["arm"].position[1] > -1.3
        assert is_powered(robot) == [True, True]


def test_a_jam_on_the_way_is_a_stop(start):
    with start() as robot:
        model, _ = world(robot)
        model.joint("elbow_flex").damping = 1e4
        with pytest.raises(StationError, match=r"elbow_flex is .* Is it blocked"):
            robot.relax()
        assert is_powered(robot) == [True, True]


def test_a_driver_that_cannot_let_go_says_so(start):
    def refuse(*_):
        raise robot_io.hal.DeviceError("it has no such command")

    with start() as robot:
        components(robot)["sim"]._driver.stop = refuse
        with pytest.raises(StationError, match="could not be switched off: it has no such command"):
            robot.relax(rest=False)


def test_a_node_that_has_been_enabled_since_does_not_go_to_rest(start):
    with start() as robot, pytest.raises(StationError, match="enabled since"):
        robot._operator.request("sim", {"action": "rest", "at": robot._operator.now()})


@pytest.mark.long
def test_the_command_starts_a_station_for_it_or_joins_one(launch, blind_so101):
    from processes import run

    assert "The torque is off" in run("relax", blind_so101, "--backend", "sim").stdout
    launch("station", station=blind_so101)
    assert "The torque is off" in run("relax").stdout
    with robot_io.connect() as robot:
        assert robot.observe()["arm"].position[1] < -1.6
        assert robot.status()["reason"] == "The torque is off."


def test_a_disable_while_it_brakes_keeps_it_from_setting_off(start):
    with start() as robot:
        robot.command("arm", position={"shoulder_pan": 1.5})
        robot.sleep(0.4)
        interrupt(robot, robot.disable, after=0)
        with pytest.raises(StationError, match="disabled since"):
            robot.relax()
        robot.sleep(2)
        home = robot.devices["arm"].home
        assert robot.observe()["arm"].position[1:] == pytest.approx(home[1:], abs=0.1)
        assert is_powered(robot) == [True, True]


@pytest.mark.parametrize("fallback", ["damp", "limp"])
def test_an_arm_that_would_drop_when_disabled_is_left_holding(start, fallback):
    with start(f"{{fallback: {fallback}}}") as robot:
        with pytest.raises(StationError, match=rf"would fall.*`fallback: {fallback}`.*--here"):
            robot.relax()
        assert (robot.status()["state"], is_powered(robot)) == ("active", [True, True])


def test_legs_are_let_go_only_when_told_to(write):
    leg = '<body><joint name="knee" range="-90 90"/><geom size="0.1"/></body>'
    write("leg.xml", f"<mujoco><worldbody>{leg}</worldbody></mujoco>")
    station = write("a.yaml", "model: leg.xml\ndevices: {legs: {kind: legs}}")
    with robot_io.start(station, clock="lockstep") as robot:
        with pytest.raises(StationError, match=r"would fall.*--here"):
            robot.relax()
        assert robot.status()["state"] == "active"
        setpoints = sent(robot, "legs")
        robot.relax(rest=False)
        robot.sleep(0.1)
        assert setpoints.take()[-1].mode == "limp"
