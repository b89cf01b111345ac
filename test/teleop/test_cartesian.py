"""Targets for the tool, and admittance, on the simulated SO-101 and on a six-joint arm."""

import json
import re
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from paths import ROOT
from scipy.spatial.transform import Rotation
from world import assert_within_limits, components, contacts, positions, sent, world

import robot_io
from robot_io import InputError, StationError
from robot_io.station.resolve.load import load_station

SIX_JOINTS = """
<mujoco>
  <option integrator="implicitfast"/>
  <default>
    <joint damping="5" armature="0.3" range="-170 170"/>
    <geom type="capsule" size="0.02" mass="0.3"/>
    <position kp="{kp}" kv="300"/>
  </default>
  <worldbody>
    <geom name="table" type="box" pos="0.6 0 0.1" size="0.35 0.4 0.05" solref="0.004 1"/>
    <body pos="0 0 0.3" gravcomp="1"><joint name="a" axis="0 0 1"/><geom fromto="0 0 -.1 0 0 0"/>
     <body gravcomp="1"><joint name="b" axis="0 1 0"/><geom fromto="0 0 0 0 0 0.4"/>
      <body pos="0 0 0.4" gravcomp="1"><joint name="c" axis="0 1 0"/><geom fromto="0 0 0 0 0 0.2"/>
       <body pos="0 0 0.2" gravcomp="1"><joint name="d" axis="0 0 1"/><geom fromto="0 0 0 0 0 .14"/>
        <body pos="0 0 0.2" gravcomp="1"><joint name="e" axis="0 1 0"/>
         <geom fromto="0 0 0 0 0 .02"/>
         <body name="hand" pos="0 0 0.07" gravcomp="1"><joint name="f" axis="0 0 1"/>
          <geom fromto="0 0 0 0 0 0.06" solref="0.004 1"/>
    </body></body></body></body></body></body>
  </worldbody>
  <actuator>{servos}</actuator>
</mujoco>"""


@pytest.fixture
def so101(blind_so101):
    with robot_io.start(blind_so101, clock="lockstep") as robot:
        robot.sleep(0.3)
        yield robot


@pytest.fixture
def six(write):
    servos = "".join(f'<position joint="{joint}"/>' for joint in "abcdef")
    write("six.xml", SIX_JOINTS.format(kp=20000, servos=servos))
    devices = {
        "arm": {"kind": "arm", "tool": {"link": "hand", "xyz": [0, 0, 0.08]}},
        "wrist_ft": {"kind": "force_torque", "mount": {"link": "hand"}, "limits": {"force": 200}},
    }
    home = {"b": 0.5, "c": 1.7, "e": np.pi - 2.2}
    file = write("six.yaml", json.dumps({"model": "six.xml", "home": home, "devices": devices}))
    with robot_io.start(file, clock="lockstep") as robot:
        robot.sleep(0.3)
        yield robot


def tool(robot):
    return robot.observe()["arm"].tool_position


def turn(robot):
    return Rotation.from_quat(robot.observe()["arm"].tool_orientation)


def arrive(robot):
    """The tool's track until the goal has released the arm."""
    track = []
    while len(track) < 6 or robot.status()["devices"]["arm"]["owner"]:
        robot.sleep(0.02)
        track.append(tool(robot))
        assert len(track) < 600
    assert robot.status()["state"] == "active", robot.status()["reason"]
    return np.array(track)


def stream(robot, seconds, watch=tool, period=0.02, **command):
    seen = []
    for _ in range(round(seconds / period)):
        robot.command_tool("arm", period=period, **command)
        robot.sleep(period)
        seen.append(watch(robot))
    return np.array(seen)


def table_force(robot):
    """From the simulator's contacts, not from the sensor that the controller uses."""
    (model, data) = world(robot)
    total = 0.0
    force = np.zeros(6)
    for index, contact in enumerate(data.contact):
        names = {model.geom(geom).name for geom in contact.geom}
        if "table" in names and "cube" not in names:
            mujoco.mj_contactForce(model, data, index, force)
            total += force[0]
    return total


def test_the_tools_pose_is_the_simulators(so101):
    site = world(so101)[1].site("arm_tool")
    assert tool(so101) == pytest.approx(site.xpos, abs=1e-9)
    assert turn(so101).as_matrix().ravel() == pytest.approx(site.xmat, abs=1e-9)


def test_a_goal_is_reached_along_a_line_and_releases_the_arm(six):
    setpoints = sent(six, "arm")
    start = tool(six)
    step = np.array([-0.1, 0.2, 0.1])
    wanted = Rotation.from_rotvec([0.2, 0.1, 0.5]) * turn(six)
    six.command_tool("arm", position=start + step, orientation=wanted.as_quat())
    track = arrive(six)
    assert track[-1] == pytest.approx(start + step, abs=3e-4)
    assert (turn(six) * wanted.inv()).magnitude() < 2e-3
    assert np.linalg.norm(np.cross(track - start, step), axis=1).max() / np.linalg.norm(step) < 3e-3
    assert np.linalg.norm(np.diff(track, axis=0), axis=1).max() / 0.02 < 0.25 * 1.2
    assert_within_limits(positions(setpoints), six.devices["arm"])


def test_five_joints_keep_the_position_when_they_cannot_have_the_orientation(so101):
    goal = tool(so101) + np.array([0.03, 0.08, 0.02])
    so101.command_tool("arm", position=goal, orientation=[0.5, 0.5, 0.5, 0.5])
    assert arrive(so101)[-1] == pytest.approx(goal, abs=3e-3)


def test_steps_add_up_in_either_frame(six):
    start = tool(six)
    facing = turn(six)
    for _ in range(3):  # of one instant
        six.command_tool("arm", position=[0, 0.02, 0], relative_to="target")
    assert arrive(six)[-1] - start == pytest.approx([0, 0.06, 0], abs=3e-4)
    start = tool(six)
    roll = Rotation.from_rotvec([0, 0, 0.3])
    step = {"position": [0.01, 0, -0.05], "orientation": roll.as_quat(), "frame": "tool"}
    six.command_tool("arm", relative_to="measured", **step)
    assert arrive(six)[-1] - start == pytest.approx(facing.apply([0.01, 0, -0.05]), abs=3e-4)
    assert (turn(six).inv() * facing * roll).magnitude() < 2e-3


def test_a_stream_of_steps_loses_none_and_goes_stale(six):
    start = tool(six)
    stream(six, 1, position=[0, 0.004, 0], relative_to="target")
    assert stream(six, 0.4, relative_to="target")[-1] - start == pytest.approx(
        [0, 0.2, 0], abs=1e-3
    )
    six.sleep(0.4)
    assert six.status()["cause"] == "stale_command"


def test_a_stream_that_begins_far_away_is_joined_at_a_goals_speed_and_then_kept_up_with(six):
    track = [start := six.observe()["arm"].tool_position]
    for left in (*[0.15] * 40, *np.linspace(0.15, -0.05, 20)):
        six.command_tool("arm", position=np.add(start, [0, left, 0]), period=0.02)
        six.sleep(0.02)
        track.append(six.observe()["arm"].tool_position)
    speeds = np.diff(track, axis=0)[:, 1] / 0.02
    assert speeds.max() < 0.25 * 1.4 and speeds.min() < -0.45


def test_out_of_reach_it_stretches_rests_and_comes_back(six):
    setpoints = sent(six, "arm")
    start = tool(six)
    six.command_tool("arm", position=[2, 0, 0.6])
    assert arrive(six)[-1][0] > 0.75
    positions(setpoints)
    stream(six, 1.5, position=[2, 0, 0.6])
    assert np.abs(np.diff(positions(setpoints)[-50:], axis=0)).max() * 100 < 0.05
    six.command_tool("arm", position=start)
    assert arrive(six)[-1] == pytest.approx(start, abs=2e-3)


def test_through_a_wrist_singularity_no_joint_swings(six):
    six.command("arm", position=[0, 0.3, 1.3, 0, 0, 0])
    arrive(six)
    setpoints = sent(six, "arm")
    start = tool(six)
    six.command_tool("arm", position=[0, 0.05, 0], relative_to="target")
    assert arrive(six)[-1] - start == pytest.approx([0, 0.05, 0], abs=2e-3)
    assert_within_limits(positions(setpoints), six.devices["arm"])


def test_steps_into_the_table_or_a_joint_limit_do_not_wind_up(so101):
    so101.command_tool("arm", position=[0.2, 0.1, 0.04])
    arrive(so101)
    low = stream(so101, 2, position=[0, 0, -0.002], relative_to="target")[-1]
    assert ("fixed_finger", "table") in contacts(so101)
    stream(so101, 0.4, position=[0, 0, 0.002], relative_to="target")
    after_its_lag = stream(so101, 0.4, relative_to="target")[-1]
    assert after_its_lag[2] > low[2] + 0.025
    spin = Rotation.from_rotvec([0, 0, 0.03])
    turning = {"relative_to": "target", "frame": "tool", "watch": lambda r: r.observe()["arm"]}
    end = stream(so101, 3.5, orientation=spin.as_quat(), **turning)[-1].target[4]
    assert min(abs(end + 2.744), abs(end - 2.841)) < 0.01
    back = stream(so101, 0.4, orientation=spin.inv().as_quat(), **turning)[-1].target[4]
    assert abs(back - end) > 0.2


@pytest.mark.parametrize(
    ("arm", "above", "force"), [("so101", [0.2, 0.1, 0.02], 5), ("six", [0.5, 0, 0.165], 10)]
)
def test_a_press_settles_at_its_force_and_does_not_ring(request, arm, above, force):
    robot = request.getfixturevalue(arm)
    robot.command_tool("arm", position=above)
    arrive(robot)
    robot.tare("wrist_ft")
    forces = stream(robot, 6, table_force, force=[0, 0, -force])[-100:]
    print(arm, forces.min(), forces.max())
    assert forces == pytest.approx(force, rel=0.15)
    assert np.ptp(forces) < 0.03 * force


@pytest.mark.long
@pytest.mark.realtime
def test_a_press_settles_on_servos_with_encoder_steps(blind_so101):
    def felt(robot):
        """Upward. The sensor's axes are the tool's."""
        return turn(robot).apply(robot.observe()["wrist_ft"].force)[2]

    with robot_io.start(blind_so101, backend="emulated", enable=True) as robot:
        robot.command_tool("arm", position=[0.2, 0.1, 0.02])
        arrive(robot)
        robot.tare("wrist_ft")
        forces = stream(robot, 7, felt, force=[0, 0, -5])[-100:]
    print(forces.min(), forces.max())
    assert forces == pytest.approx(5, rel=0.1)
    assert np.ptp(forces) < 0.5


def test_a_compliant_tool_gives_way_and_springs_back(six):
    six.tare("wrist_ft")
    (model, data) = world(six)
    start = tool(six)
    data.xfrc_applied[model.body("hand").id, 1] = 6
    pushed = stream(six, 4, compliant=True)[-1]
    assert pushed - start == pytest.approx([0, 6 / 300, 0], abs=2e-3)
    data.xfrc_applied[:] = 0
    assert stream(six, 4, compliant=True)[-1] == pytest.approx(start, abs=2e-3)


def test_admittance_stops_the_arm_when_its_sensor_is_silent(write):
    text = "extends: so101\ndevices: {wrist: null, wrist_ft: {limits: {force: off, torque: off}}}"
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        components(robot)["sim"]._sensing["wrist_ft"].read = lambda *_: []
        with pytest.raises(StationError, match="not active"):
            stream(robot, 1, compliant=True)
        assert "no fresh data from wrist_ft" in robot.status()["reason"]


def test_bad_commands_are_refused(write):
    file = write("a.yaml", "extends: so101\ndevices: {wrist: null, wrist_ft: null}")
    with robot_io.start(file, clock="lockstep") as robot:
        with pytest.raises(StationError, match="2 values, not 3"):
            robot.command_tool("arm", position=[0, 0])
        with pytest.raises(StationError, match="needs an F/T sensor"):
            robot.command_tool("arm", force=[0, 0, 1])
        with pytest.raises(InputError, match="no such device"):
            robot.command_tool("gripper", position=[0, 0, 0])


def test_a_station_that_gets_no_tool_command_does_not_import_mink(blind_so101):
    program = f"""
import sys, robot_io
with robot_io.start({str(blind_so101)!r}, clock="lockstep") as robot:
    robot.sleep(0.1)
    assert robot.observe()["arm"].tool_position.any() and "mink" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("module", ["cartesian.ik", "teleop.xr.retargeting"])
def test_mink_brings_no_jax_into_a_node(module, tmp_path):
    (tmp_path / "jax.py").touch()
    program = f"""
import sys, robot_io.{module}
assert "mink" in sys.modules and "jax" not in sys.modules
import jax
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_the_manuals_examples(write, blind_so101):
    manual = (ROOT / "docs/teleop.md").read_text()
    for text in re.findall("```yaml\n(.*?)```", manual, re.DOTALL):
        assert "arm" in load_station(str(write("a.yaml", text))).teleop.tools
    program = re.findall("```python\n(.*?)```", manual, re.DOTALL)[0]
    names = {}
    program += "    force = robot.observe()['wrist_ft'].force"
    exec(program.replace('"so101"', repr(str(blind_so101))), names)
    assert np.linalg.norm(names["force"]) == pytest.approx(5, rel=0.15)
