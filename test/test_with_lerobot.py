"""Against the real LeRobot 0.7.1: its checkpoints, its policy server, and its recorder."""

import contextlib
import json
import os
import signal
import socket
from pathlib import Path

import numpy as np
import pyarrow.parquet as parquet
import pytest
import real_lerobot
from policies import roughness
from policy_servers import feature, free_port
from processes import ROBOT_IO, run_json, wait_for
from turntable import ANGLE, run
from world import components, listen

import robot_io
from robot_io.policy.engines.engine import Context
from robot_io.transport import streams

pytestmark = [
    pytest.mark.long,
    pytest.mark.realtime,
    pytest.mark.timeout(600),
    real_lerobot.needs_lerobot,
]
STATE = "observation.state"
IMAGE = "observation.images.wrist"
TIMEOUT = 2.0


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with a station, an export of its episodes, and what LeRobot trained on that."""
    folder = tmp_path_factory.mktemp("lerobot")
    station = folder / "station.yaml"
    station.write_text("extends: so101\ndevices: {wrist: {size: [64, 48]}}")
    with robot_io.start(station, clock="lockstep", record=folder / "demos", task="Wave") as robot:
        home = np.array(robot.devices["arm"].home)
        frames = []
        for tick in range(90):
            frames.append(robot.observe())
            robot.command("arm", position=home + 0.15 * np.sin(tick / 10), period=1 / 30)
            robot.command("gripper", position=0.5 + 0.2 * np.sin(tick / 10), period=1 / 30)
            robot.sleep(1 / 30)
    frames = frames[:30:6]
    states = [np.append(frame["arm"].position, frame["gripper"].position) for frame in frames]
    seen = {STATE: np.float32(states), IMAGE: [frame["wrist"].image for frame in frames]}
    np.savez(folder / "observations.npz", **seen)
    run_json("export", "lerobot", folder / "demos", "--out", folder / "dataset")
    real_lerobot.run(folder, real_lerobot.SCRIPTS / "train.py", folder)
    return folder


def imported(folder, name, url):
    manifest = folder / "policy.yaml"
    words = ("--station", folder / "station.yaml", "--out", manifest, "--server", url, "--force")
    run_json("policy", "import", folder / name, *words)
    return manifest


@contextlib.contextmanager
def lerobots_server(folder, checkpoint, features, **execution):
    """Yields its process and its address."""
    port = free_port()
    config = {
        "deployment": "test",
        "model": {"repo_or_path": str(checkpoint), "device": "cpu"},
        "semantics": "test",
        "features": features,
        "action_feature": features[0] | {"name": "action"},
        "execution": execution,
        "zenoh": {"listen_endpoints": [f"tcp/127.0.0.1:{port}"]},
    }
    (folder / "server.json").write_text(json.dumps(config))
    module = "lerobot.scripts.lerobot_policy_server"
    command = [real_lerobot.PYTHON, "-m", module, f"--config_path={folder / 'server.json'}"]

    def is_listening(_):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with real_lerobot.running(folder, command, is_listening) as process:
        yield process, f"lerobot://127.0.0.1:{port}/test"


def outputs(steps):
    return [part.values for step in steps for part in step.streams if part.topic == "output"]


def assert_same_chunks(folder, name, manifest):
    """The first of a run, and one for a history of frames that differ."""
    own = np.load(folder / f"{name}.npz")
    seen = np.load(folder / "observations.npz")
    with run(folder / "station.yaml", manifest) as robot:
        steps = listen(robot, streams.POLICY_STEPS)
        robot.sleep(0.02)
        first = outputs(steps.take())[0].reshape(-1, 6)
        policy = components(robot)["policy_runner"].policy
        inputs = policy.blank_inputs()
        for key in (STATE, IMAGE):
            entry = policy.inputs[key]
            inputs[key] = seen[key][-entry.depth :].reshape(entry.shape)
        policy.engine.context = Context(is_first=True)
        (later,) = policy.engine.infer(inputs, ["action"])
    errors = [np.abs(first - own["first"]).max(), np.abs(later - own["later"]).max()]
    print(f"{name}: chunks are within {max(errors):.1e} of LeRobot's own")
    assert max(errors) < 1e-4 < np.abs(own["first"] - own["later"]).max()


def watch(robot, seconds):
    """The arm's commands and states, and the policy's chunks. The policy must never run out."""
    arm = robot.devices["arm"]
    watched = (streams.command(arm), streams.measured_by(arm)[0], streams.POLICY_STEPS)
    subscribers = [robot._session.bus.subscriber(stream) for stream in watched]
    received = [[], [], []]
    end = robot.time + seconds
    while robot.time < end:
        robot.sleep(0.05)
        for samples, subscriber in zip(received, subscribers, strict=True):
            samples += subscriber.receive()
        status = robot.status()
        assert status["state"] == "active" and status["policy"]["running"], status
        assert not any("ran out" in warning for warning in status["warnings"])
    return received[0], received[1], outputs(received[2])


def assert_runs_until_lost(folder, manifest, pid):
    """In real time. Then the server hangs, recovers, and dies."""
    with robot_io.start(folder / "station.yaml", policy=manifest) as robot:
        wait_for(lambda: robot.status()["policy"]["running"])
        _, states, chunks = watch(robot, 4)
        assert (
            len(chunks) >= 6 and np.ptp([state.position for state in states], axis=0).max() > 0.01
        )
        for number in (signal.SIGSTOP, signal.SIGKILL):
            wait_for(lambda: robot.status()["policy"]["running"])
            os.kill(pid, number)
            lost = robot.time
            wait_for(lambda: robot.status()["state"] == "fallback")
            status = robot.status()
            print(f"{number.name}: fallback after {status['since'] - lost:.2f} s")
            # The time-out counts from the next request, and those are half a second apart.
            assert status["cause"] == "policy_error" and status["since"] - lost < TIMEOUT + 0.6
            if number == signal.SIGSTOP:
                os.kill(pid, signal.SIGCONT)
                robot.sleep(1)
                robot.reset()
                robot.enable()


@pytest.mark.parametrize("name", ["act", "diffusion", "vqbet"])
def test_a_checkpoint_runs_through_policy_serve(trained, name):
    port = free_port()
    manifest = imported(trained, name, f"ws://127.0.0.1:{port}")
    words = ["policy", "serve", trained / name, "--python", real_lerobot.PYTHON, "--port", port]
    with real_lerobot.running(trained, [*ROBOT_IO, *words], lambda log: "Serving" in log) as server:
        assert_same_chunks(trained, name, manifest)
        if name != "vqbet":
            assert_runs_until_lost(trained, manifest, server.pid)


def test_act_runs_through_lerobots_own_server(trained):
    info = json.loads((trained / "dataset/meta/info.json").read_text())
    checkpoint = trained / "act/checkpoints/last/pretrained_model"
    features = [
        feature(STATE, [6], names=info["features"][STATE]["names"]),
        feature(IMAGE, [48, 64, 3], "uint8", "rgb"),
        feature("observation.wrench.wrist_ft", [6]),
    ]
    with lerobots_server(trained, checkpoint, features) as (server, url):
        manifest = imported(trained, "act", url)
        assert_same_chunks(trained, "act", manifest)
        assert_runs_until_lost(trained, manifest, server.pid)


def test_real_time_chunking_hides_300_ms_of_delay(trained, manifest, turntable):
    execution = {"supported_modes": ["rtc_guided"], "rtc": {"execution_horizon": 20}}
    features = [feature(STATE, [1])]
    with lerobots_server(trained, trained / "tiny_flow", features, **execution) as (_, url):
        path = manifest(model="", server=url, rate=30, inputs={STATE: ANGLE})
        with robot_io.start(turntable(), policy=path) as robot:
            wait_for(lambda: robot.status()["policy"]["running"])
            robot.sleep(1)  # it starts from rest
            commands, states, chunks = watch(robot, 6)
    times = np.array([command.stamp / 1e9 for command in commands])
    targets = [command.position[0] for command in commands]
    joined = roughness(np.interp(np.arange(times[0], times[-1], 1 / 30), times, targets))
    within = max(map(roughness, chunks))
    slowest = min(state.velocity[0] for state in states)
    print(f"slowest {slowest:.3f} rad/s; roughness {joined:.5f} rad as played, {within:.5f} within")
    assert len(chunks) >= 8 and slowest > 0.05 and joined <= within


def test_act_converts_to_onnx(trained, tmp_path):
    manifest = tmp_path / "act.yaml"
    words = ("--station", trained / "station.yaml", "--python", real_lerobot.PYTHON)
    run_json("policy", "import", trained / "act", "--out", manifest, *words)
    with run(trained / "station.yaml", manifest) as robot:
        steps = listen(robot, streams.POLICY_STEPS)
        robot.sleep(0.02)
        first = outputs(steps.take())[0].reshape(-1, 6)
    assert first == pytest.approx(np.load(trained / "act.npz")["first"], abs=1e-4)


@pytest.fixture
def plugin(write):
    """The options for the station in the namespace `plugged`."""
    program = write("robot-io", f'#!/bin/sh\nexec {" ".join(ROBOT_IO)} "$@"')
    program.chmod(0o755)
    return "--robot.type=robot_io", f"--robot.program={program}", "--robot.namespace=plugged"


def test_lerobot_rollout_drives_a_station(trained, tmp_path, plugin):
    checkpoint = trained / "act/checkpoints/last/pretrained_model"
    with robot_io.start(trained / "station.yaml", namespace="plugged") as robot:
        before = robot.observe()["gripper"].position[0]
        real_lerobot.run(
            tmp_path,
            *("-m", "lerobot.scripts.lerobot_rollout", f"--policy.path={checkpoint}", *plugin),
            *("--duration=2", "--play_sounds=false", "--return_to_initial_position=false"),
        )
        assert robot.status()["state"] == "active"
        after = robot.observe()["gripper"].position[0]
    wanted = np.load(trained / "act.npz")["first"][-1, 5]  # after three steps, it hardly varies
    assert abs(after - wanted) < abs(before - wanted) / 2


@pytest.mark.parametrize("teleoperator", ["wave", "robot_io"])
def test_lerobot_record_records_the_simulated_ur5e(write, tmp_path, plugin, teleoperator):
    """With `robot_io`, another source drives, and LeRobot only watches."""
    station = write("ur.yaml", "extends: ur5e\ndevices: {wrist: {size: [64, 48]}}")
    with robot_io.start(station, namespace="plugged") as robot:
        if teleoperator == "robot_io":
            robot.command("arm", position={"shoulder_pan_joint": 0.3})
        real_lerobot.run(
            tmp_path,
            *("-m", "lerobot.scripts.lerobot_record", "--play_sounds=false"),
            *plugin,
            *(f"--teleop.type={teleoperator}", "--dataset.push_to_hub=false"),
            *("--dataset.repo_id=local/ur5e", f"--dataset.root={tmp_path / 'dataset'}"),
            *("--dataset.single_task=Turn", "--dataset.num_episodes=2", "--dataset.fps=30"),
            *("--dataset.episode_time_s=2", "--dataset.reset_time_s=0.2"),
        )
        assert robot.status()["state"] == "active"
        assert robot.observe()["arm"].position[0] == pytest.approx(0.3, abs=0.01)
    info = json.loads((tmp_path / "dataset/meta/info.json").read_text())
    rows = parquet.read_table(next(Path(tmp_path, "dataset/data").rglob("*.parquet"))).to_pydict()
    print(f"{info['total_frames']} frames in {info['total_episodes']} episodes")
    assert (info["total_episodes"], info["features"][IMAGE]["shape"]) == (2, [48, 64, 3])
    assert info["features"]["action"]["names"][0] == "shoulder_pan_joint.pos"
    assert rows["action"][-1][0] == pytest.approx(0.3, abs=0.01)
    assert rows[STATE][-1] == pytest.approx(rows["action"][-1], abs=0.02)
    assert (rows[STATE][0][0] < 0.01) == (teleoperator == "wave")
