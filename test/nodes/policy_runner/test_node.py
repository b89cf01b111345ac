"""Starting, sharing the robot with others, and shadowing them."""

import numpy as np
import pytest
from policies import save_chunker, save_constant, save_linear
from turntable import ANGLE, TIME, requests, run, seen, series
from world import components, publisher, sent

import robot_io
from robot_io import InputError
from robot_io.hal.commands import Twist
from robot_io.hal.status import SafetyStatus
from robot_io.ipc.operator import POLICY
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.transport import streams


@pytest.mark.realtime
def test_on_hardware_it_ramps_and_then_waits_for_the_operator(manifest, net, turntable):
    from processes import wait_for

    save_chunker(net, [np.zeros(30)], -0.2)
    station = turntable({"hardware": {"driver": "scripted"}})
    path = manifest(TIME, start={"turn": 0.2})
    with robot_io.start(station, policy=path, backend="hardware", enable=True) as robot:
        wait_for(lambda: robot.observe()["arm"].position[0] > 0.199)
        wait_for(lambda: not robot.status()["devices"]["arm"]["owner"])
        waiting = "The policy is waiting to be started."
        wait_for(lambda: robot.status()["policy"]["reason"] == waiting)
        robot.start_policy()
        wait_for(lambda: robot.observe()["arm"].position[0] < -0.199)
        assert robot.status()["state"] == "active"


@pytest.mark.parametrize(("age", "running"), [(10**9, True), (0, False)])
def test_an_idle_status_that_was_overtaken_does_not_stop_it(manifest, net, turntable, age, running):
    save_linear(net, [[1]])
    with run(turntable(), manifest(ANGLE)) as robot:
        robot.sleep(0.5)
        stamp = robot._session.run.now - age
        idle = SafetyStatus(stamp=stamp, state="idle", reason="", cause="reset", since=stamp)
        publisher(robot, streams.SAFETY_STATUS).publish(idle)
        robot.sleep(0.1)
        assert robot.status()["policy"]["running"] == running


def test_cmd_vel_times_out_from_its_stamp_and_an_old_one_is_reported(manifest, net, turntable):
    save_linear(net, [[0], [0], [0]])
    with run(turntable(), manifest({"term": "command"})) as robot:
        cmd_vel = publisher(robot, streams.CMD_VEL)

        def forward_after(seconds, age):
            stamp = robot._session.run.now - round(age * 1e9)
            cmd_vel.publish(Twist(stamp=stamp, linear=np.array([0.25, 0, 0]), angular=np.zeros(3)))
            robot.sleep(seconds)
            return seen(robot)[0][0]

        robot.sleep(1)
        assert [forward_after(0.1, 0.3), forward_after(0.3, 0.3)] == [0.25, 0]
        assert not robot.status()["warnings"]
        assert forward_after(0.2, 0.6) == 0
        assert "stamps are over 0.5 s old" in robot.status()["warnings"][0]


@pytest.mark.parametrize("how", ["release", "takeover", "release after"])
def test_it_bears_a_takeover_and_resumes_smoothly(manifest, net, turntable, how):
    save_chunker(net, [np.zeros(30)], 0.1)
    with run(turntable(), manifest(TIME, rate=30, latency=0.1, start="home")) as robot:

        def drive(seconds):
            for _ in range(round(seconds * 20)):
                robot.command("arm", position=0.4, period=0.05, takeover=True)
                robot.sleep(0.05)

        robot.sleep(1)
        drive(0.5)
        status = robot.status()
        assert (status["state"], status["policy"]["running"]) == ("active", False)
        assert status["policy"]["reason"] == "python took arm over from the policy."
        if how == "release":
            robot.release("arm")
        robot._operator.request(POLICY, {"action": "start", "takeover": how == "takeover"})
        if how == "release after":
            drive(0.5)
            assert "waiting for python to release arm" in robot.status()["policy"]["reason"]
            robot.release("arm")
        asked = requests(robot)
        robot.sleep(2)
        targets = series(asked)[1]
        status = robot.status()
        assert seen(robot)[0, 0] < 2, "its clock began again"
    assert (targets[0], targets[-1]) == pytest.approx((0.4, 0.1), abs=0.001)
    assert np.diff(targets).min() > -0.02 and targets.min() > 0.099, "with no trip to its start"
    assert (status["state"], status["devices"]["arm"]["owner"]) == ("active", "policy")


def test_a_shadow_is_recorded_while_another_drives(manifest, net, turntable, tmp_path, report):
    save_linear(net, [[-1]])
    path = manifest(ANGLE, start={"turn": 1})
    with run(turntable(), path, shadow=True, record=tmp_path / "r") as robot:
        written = sent(robot, "arm")
        robot.command("arm", position=0.5)
        robot.sleep(1)
        assert {command.source for command in written.take()} == {"python", ""}
        components(robot)["policy_runner"].policy.engine.close()
        robot.sleep(0.2)
        status = robot.status()
    assert status["state"] == "active" and "The policy failed" in status["warnings"][0]
    with Bag(tmp_path / "r/episode_000000") as bag:
        decoding = Decoding(bag)
        shadow = [decoding.sample(m) for m in bag.messages() if m.topic == "/arm/shadow"]
        assert bag.metadata["shadow"]
    assert len(shadow) == 50 and shadow[-1].position == pytest.approx([-0.5], abs=1e-3)
    assert report("policy", "verify", tmp_path / "r")["steps"] == 50
    with pytest.raises(InputError, match="shadow: this needs a policy"):
        robot_io.start(turntable(), shadow=True)


def test_verify_tells_when_and_where_another_model_differs(
    manifest, net, turntable, tmp_path, report
):
    save_chunker(net, [np.full(12, 0.5), np.full(12, 0.1)])
    path = manifest([TIME, ANGLE], rate=30, latency=0.05)
    with run(turntable(), path, record=tmp_path / "r") as robot:
        robot.sleep(2)
    same = report("policy", "verify", tmp_path / "r")
    assert same["steps"] > 10 and same["largest"] < 1e-6
    save_chunker(net, [np.full(12, 0.51), np.full(12, 0.1)])
    changed = report("policy", "verify", tmp_path / "r", "--tolerance", 0.01)
    (span,) = changed["differences"]
    assert (span["from"], span["to"]) == pytest.approx((1.05, 1.95), abs=0.1)
    assert span["where"] == "arm/turn" and "not the model file" in changed["notes"][0]


def test_verify_against_a_demonstration(manifest, net, turntable, tmp_path, report):
    with robot_io.start(turntable(), clock="lockstep", record=tmp_path / "r") as robot:
        for goal in (0.2, 0.5, 0.2):
            robot.command("arm", position=goal)
            robot.sleep(0.5)
    save_constant(net, [[0.2]], {"obs": 1})
    (span,) = report("policy", "verify", tmp_path / "r", manifest(ANGLE))["differences"]
    assert [span[key] for key in ("from", "to", "largest")] == pytest.approx([0.5, 0.98, 0.3])
    with pytest.raises(InputError, match="names no policy"):
        report("policy", "verify", tmp_path / "r")


def test_a_takeover_before_it_has_run_does_not_skip_the_starting_pose(manifest, net, turntable):
    save_linear(net, [[1]])
    with run(turntable(), manifest(ANGLE, start={"turn": 0.4})) as robot:
        robot.sleep(0.3)
        robot.command("arm", position=-0.1, takeover=True)
        robot.sleep(0.6)
        robot.start_policy()
        robot.sleep(1.3)
        assert robot.status()["policy"]["running"]
        assert seen(robot)[0] == pytest.approx([0.4], abs=0.03)


def test_it_is_not_ready_for_what_a_driver_does_not_measure(manifest, net, turntable):
    save_linear(net, [[0]])
    with run(turntable(), manifest({"term": "joint_effort", "device": "arm"})) as robot:
        robot.sleep(0.1)
        runner = components(robot)[POLICY]
        now = round(robot.time * 1e9)
        assert not runner.unready(now)
        runner._reader._tracks["arm"].samples[-1].effort = None
        assert "the effort of arm, which does not measure it" in runner.unready(now)
