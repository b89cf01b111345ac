import pytest
from policies import save_constant
from scipy.spatial.transform import Rotation
from turntable import TIME, run
from world import components, listen

import robot_io
from robot_io.transport import streams


@pytest.mark.parametrize("steps", [1, 10])
def test_a_cartesian_pose(manifest, net, blind_so101, steps):
    with robot_io.start(blind_so101, clock="lockstep") as robot:
        robot.command("arm", position=[0.3, -0.4, 0.3, 1.1, 0.2])
        robot.sleep(0.7)
        goal = robot.observe()["arm"]
    turn = Rotation.from_quat(goal.tool_orientation)
    pose = [*goal.tool_position, *2 * turn.as_matrix().T[:2].ravel()]
    save_constant(net, [[pose] * steps], {"obs": 1})
    output = {"device": "arm", "mode": "pose", "rotation": "6d"}
    with run(blind_so101, manifest(TIME, output)) as robot:
        robot.sleep(1.2)
        assert robot.observe()["arm"].position == pytest.approx(goal.position, abs=0.02)


@pytest.mark.parametrize("axes", ["world", "tool"])
def test_cartesian_steps_add_up(manifest, net, stiff_so101, axes):
    save_constant(net, [[0, 0, 1]], {"obs": 1})
    output = {"device": "arm", "mode": "pose_delta", "relative_to": "requested", "axes": axes}
    with run(stiff_so101, manifest(TIME, output | {"part": "position", "scale": 0.001})) as robot:
        asked = listen(robot, streams.tool_requested(robot.devices["arm"]))
        before = robot.observe()["arm"]
        robot.sleep(0.6)
        moved = robot.observe()["arm"].tool_position - before.tool_position
        last = asked.take()[-1]
    along = Rotation.from_quat(before.tool_orientation if axes == "tool" else [0, 0, 0, 1])
    assert last.position - before.tool_position == pytest.approx(along.apply([0, 0, 0.03]))
    assert moved == pytest.approx(along.apply([0, 0, 0.03]), abs=0.006)


def test_turns_do_not_wind_up_ahead_of_a_tool_that_does_not_follow(manifest, net, stiff_so101):
    save_constant(net, [[0, 0, 0.1]], {"obs": 1})
    output = {"device": "arm", "mode": "pose_delta", "relative_to": "requested", "part": "rotation"}
    with run(stiff_so101, manifest(TIME, output), shadow=True) as robot:
        robot.sleep(0.5)
        target = components(robot)["policy_runner"]._reader.requested["arm/requested_tool"]
        tool = Rotation.from_quat(robot.observe()["arm"].tool_orientation)
    lead = (Rotation.from_quat(target[3:]) * tool.inv()).as_rotvec()
    assert lead == pytest.approx([0, 0, 1.1], abs=0.01)
