"""What reaches a driver while the station is already stopped."""

import msgspec
import pytest
from world import components, sent

import robot_io
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep

STATION = """
extends: so101
devices:
  arm: {hardware: {driver: scripted, script: arm.json}}
  gripper: {hardware: {driver: scripted}}
"""


@pytest.fixture
def robot(write):
    station = write("a.yaml", STATION + "  wrist: null\n  wrist_ft: null\n  leader: null\n")
    plan = make_plan(parse_arguments({"station": station, "backend": "hardware"}))
    with robot_io.Robot(InLockstep(msgspec.structs.replace(plan, lockstep=True))) as robot:
        robot.sleep(0.1)
        robot.enable()
        yield robot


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
