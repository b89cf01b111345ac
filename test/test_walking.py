"""The public locomotion policies, through the whole stack with the default safety on."""

import json

import numpy as np
import pytest
from policies import walker
from world import components, listen, publisher

import robot_io
from robot_io.hal.commands import Twist
from robot_io.transport import streams

FROZEN_CAMERA = "eye: {kind: camera, size: [16, 16], rate: 5, mount: {link: world}}"


def walk(robot, seconds=10):
    poses = listen(robot, streams.measured_by(robot.devices["base"])[0])
    robot.sleep(seconds)
    track = np.array([pose.position for pose in poses.take()])
    return np.linalg.norm(track[-1, :2] - track[0, :2]), track[:, 2].min()


@pytest.mark.parametrize(("name", "distance", "height"), [("go1", 4.96, 0.25), ("g1", 5.77, 0.6)])
def test_walks_while_a_camera_that_it_does_not_use_is_stuck(data, write, name, distance, height):
    station, manifest = walker(name, data, write, FROZEN_CAMERA)
    with robot_io.start(station, policy=manifest, clock="lockstep") as robot:
        components(robot)["sim"]._driver._cameras.capture = lambda *_: []
        walked, lowest = walk(robot)
        status = robot.status()
    assert walked == pytest.approx(distance, rel=0.15)
    assert lowest > height
    assert status["state"] == "active"
    assert "eye has sent no data" in status["warnings"][0]


@pytest.mark.parametrize("name", ["go1", "g1"])
def test_observations_and_targets_agree_with_the_reference(data, write, name):
    station, manifest = walker(name, data, write)
    trace = json.loads((data / f"policy_{name}/reference.json").read_text())["trace"]
    with robot_io.start(station, policy=manifest, clock="lockstep") as robot:
        asked = listen(robot, streams.requested(robot.devices["legs"]))
        start = robot.time
        driver = components(robot)["sim"]._driver
        policy = components(robot)["policy_runner"].policy
        for row in trace:
            if row["tick"]:  # the G1 grows a difference of 1e-12 to 0.2 in a second: set the state
                robot.sleep(start + row["tick"] * 0.02 - 0.001 - robot.time)
                driver.data.qpos = row["qpos"]
                driver.data.qvel = row["qvel"]
                driver._pinned = True
                driver._fresh = False
                components(robot)["policy_runner"].rollout.last_action = np.array(
                    row["obs"][{"go1": slice(33, 45), "g1": slice(70, 99)}[name]]
                )
            robot.sleep(start + row["tick"] * 0.02 + 0.001 - robot.time)
            assert policy.observation["obs"][0] == pytest.approx(row["obs"], abs=1e-4), row["tick"]
            assert asked.take()[-1].position == pytest.approx(row["target"], abs=1e-4)


@pytest.mark.parametrize("name", ["go1", "g1"])
def test_two_runs_with_one_seed_are_identical(data, write, name):
    def joint_states():
        station, manifest = walker(name, data, write)
        with robot_io.start(station, policy=manifest, clock="lockstep", seed=7) as robot:
            states = listen(robot, streams.measured_by(robot.devices["legs"])[0])
            robot.sleep(3)
            return [(s.stamp, s.position.tobytes(), s.velocity.tobytes()) for s in states.take()]

    first = joint_states()
    assert len(set(first)) == 750
    assert first == joint_states()


def test_a_floating_base_is_pinned_until_the_first_command(data, write):
    with robot_io.start(walker("g1", data, write)[0], clock="lockstep") as robot:
        before = robot.observe()["base"].position
        robot.sleep(3)
        assert robot.observe()["base"].position == pytest.approx(before)


def test_a_slow_policy_falls_and_the_tilt_monitor_damps_the_legs(data, write):
    station, manifest = walker("go1", data, write, more_manifest="latency: 0.1")
    with robot_io.start(station, policy=manifest, clock="lockstep") as robot:
        sent = listen(robot, streams.sent(robot.devices["legs"]))
        robot.sleep(10)
        assert (robot.status()["state"], robot.status()["cause"]) == ("fallback", "tilt")
        assert sent.take()[-1].mode == "damp"


def test_cmd_vel_is_clamped_and_its_silence_means_zero(data, write):
    station, manifest = walker("go1", data, write)
    manifest.write_text(manifest.read_text().replace("0, 0]}", "0, 0], ranges: [-1, 1]}"))
    with robot_io.start(station, policy=manifest, clock="lockstep") as robot:
        cmd_vel = publisher(robot, streams.CMD_VEL)

        def command_after(seconds, forward=None):
            if forward:
                linear = np.array([forward, 0, 0])
                angular = np.array([0, 0, 0.2])
                cmd_vel.publish(Twist(stamp=0, linear=linear, angular=angular))
            robot.sleep(seconds)
            return list(components(robot)["policy_runner"].policy.observation["obs"][0][-3:])

        assert command_after(1) == [0.5, 0, 0]
        assert command_after(0.1, 9) == [1, 0, 0.2]
        assert command_after(1) == [0, 0, 0]
        assert command_after(0.1, np.nan) == [0, 0, 0]
