import pytest
from policies import save_linear
from turntable import ANGLE, run
from world import sent


def test_the_robot_ramps_to_the_starting_pose_before_the_duration_counts(manifest, net, turntable):
    save_linear(net, [[1]])
    with run(turntable(), manifest(ANGLE, start={"turn": 0.8}), duration=0.5) as robot:
        written = sent(robot, "arm")
        robot.sleep(1)
        assert robot.status()["policy"]["reason"] == "The robot is moving to the starting pose."
        robot.sleep(2)
        written = written.take()
    ramp = [c for c in written if c.source == "policy_start"]
    own = [c for c in written if c.source == "policy"]
    assert max(c.velocity[0] for c in ramp) < 1 and ramp[-1].stamp < own[0].stamp
    assert own[0].position == pytest.approx([0.8], abs=0.02)
    assert (own[-1].stamp - own[0].stamp) / 1e9 == pytest.approx(0.5, abs=0.02)


def test_a_starting_pose_that_safety_keeps_it_from(manifest, net, turntable):
    save_linear(net, [[1]])
    box = {"min": [-1, -1, -2], "max": [1, 0.05, 0]}
    arm = {"tool": {"link": "table", "xyz": [0.3, 0, 0]}, "limits": {"workspace": box}}
    with run(turntable(arm), manifest(ANGLE, start={"turn": 0.4})) as robot:
        robot.sleep(4)
        assert "arm can't reach the starting pose" in robot.status()["reason"]
