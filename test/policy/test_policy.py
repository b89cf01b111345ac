import runpy

import numpy as np
import pytest
from paths import ROOT
from policies import save_linear
from world import components, listen, world

import robot_io
from robot_io import InputError, StationError
from robot_io.launch_args.arguments import parse_arguments
from robot_io.policy.policy import Policy
from robot_io.policy.source import find_manifest
from robot_io.station.resolve.load import load_station
from robot_io.transport import streams

GRIPPER = "{term: joint_position, device: gripper}"


@pytest.fixture
def manifest(write, tmp_path):
    def manifest(terms=GRIPPER, output="{device: gripper}", matrix=((1,),), bias=0, more=""):
        save_linear(tmp_path / "net.onnx", matrix, bias)
        text = f"model: net.onnx\nrate: 50\ninputs:\n  obs: [{terms}]\noutputs:\n  action: {output}"
        return write("policy.yaml", f"{text}\n{more}")

    return manifest


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            {"terms": "{term: joint_pos}"},
            ':4: inputs.obs.0.term: there is no term "joint_pos". Did',
        ),
        ({"terms": "{term: joint_position}"}, "inputs.obs.0.device: this key is required"),
        ({"terms": "{term: joint_position, device: amr}"}, 'Did you mean "arm"?'),
        ({"terms": "{term: gravity, device: arm}"}, "needs one of: imu, pose"),
        ({"terms": "{term: last_action, histroy: 2}"}, 'Did you mean "history"?'),
        ({"terms": "{term: last_action, scale: [1, 2]}"}, "there are 2 values"),
        ({"terms": "{term: last_action, offset: home}"}, "only for joint positions"),
        ({"terms": "{term: last_action, clip: [1, 0]}"}, "low first"),
        ({"terms": "last_action"}, "write a term"),
        ({"terms": "{term: command}"}, "takes 1 values, but the terms give 3 (command 3)"),
        ({"output": "{device: arm}"}, ":6: outputs.action: the model gives 1 values"),
        ({"output": "{device: arm, joints: [elbow]}"}, 'Did you mean "elbow_flex"?'),
        ({"output": "{device: wrist_ft}"}, "wrist_ft is a force_torque"),
        ({"output": "[{device: gripper}, {device: gripper}]"}, "commanded twice"),
        ({"more": "  actoin: {device: arm}"}, 'no such output. Did you mean "action"?'),
        ({"more": "rate: 5"}, ":7: rate: this key is already on line 2"),
    ],
)
def test_a_mismatch_is_found_before_anything_moves(manifest, keys, expected):
    path = manifest(**keys)
    with pytest.raises(InputError) as error:
        Policy(path, load_station("so101"))
    assert str(error.value).startswith(f"{path}:")
    assert expected in str(error.value)


@pytest.mark.parametrize(
    ("content", "expected"),
    [("junk", "can't be loaded as ONNX"), ("version https://git-lfs.x", "git lfs pull")],
)
def test_a_file_that_is_no_model(manifest, write, content, expected):
    path = manifest()
    write("net.onnx", content)
    with pytest.raises(InputError, match=f"policy.yaml:1: model: .*{expected}"):
        Policy(path, load_station("so101"))


def test_a_term_is_offset_scaled_clipped_and_then_kept_in_history(manifest, stiff_so101):
    joints = (
        "device: arm, joints: [wrist_flex, shoulder_lift], offset: [0.2, 0], scale: 2, clip: 1.5"
    )
    terms = f"{{term: joint_position, {joints}}}, {{term: last_action, history: 3}}"
    output = "{device: arm, joints: [wrist_roll], scale: 0.1, offset: 1, clip: [0, 1.25]}"
    path = manifest(terms, output, matrix=[[0], [0], [0], [0], [1]], bias=1)
    with robot_io.start(stiff_so101, policy=path, clock="lockstep") as robot:
        asked = listen(robot, streams.requested(robot.devices["arm"]))
        robot.sleep(0.061)
        observation = components(robot)["policy_runner"].policy.observation["obs"][0]
        targets = np.array([command.position for command in asked.take()])
        assert observation == pytest.approx([1.5, -1.2, 1, 2, 3], abs=0.01)
        assert targets[:, 4] == pytest.approx([1.1, 1.2, 1.25, 1.25])
        assert (targets[:, :4] == robot.devices["arm"].home[:4]).all()


def test_stopping_a_policy_frees_the_device_and_starting_begins_afresh(manifest, blind_so101):
    path = manifest("{term: last_action}", bias=0.01)
    with robot_io.start(blind_so101, policy=path, clock="lockstep") as robot:
        robot.sleep(0.5)
        with pytest.raises(StationError, match="policy owns it"):
            robot.command("gripper", position=1)
        robot.stop_policy()
        robot.sleep(1)
        robot.command("gripper", position=1)
        robot.sleep(1)
        asked = listen(robot, streams.requested(robot.devices["gripper"]))
        robot.start_policy()
        robot.sleep(0.1)
        assert asked.take()[0].position == pytest.approx([0.01])
        robot.disable()
        with pytest.raises(StationError, match="not active"):
            robot.start_policy()


def test_a_policy_falls_back_when_a_sensor_that_it_uses_fails(manifest, write):
    station = write("a.yaml", "extends: so101\ndevices: {wrist: null, imu: {kind: imu}}")
    path = manifest("{term: gravity, device: imu}", matrix=[[0], [0], [0]])
    with robot_io.start(station, policy=path, clock="lockstep") as robot:
        robot.sleep(0.1)
        components(robot)["sim"]._sensing["imu"].read = lambda *_: []
        robot.sleep(0.4)
        status = robot.status()
        assert (status["state"], status["reason"]) == (
            "fallback",
            "The policy has no fresh data from imu.",
        )


def test_duration_ends_a_lockstep_run(manifest, blind_so101):
    with robot_io.start(blind_so101, policy=manifest(), clock="lockstep", duration=1.5) as robot:
        start = robot.time
        robot.sleep(60)
        assert robot.status()["since"] - start == pytest.approx(1.5)
        assert (robot.time - start, robot.observe()["arm"].stale) == (60, True)
        assert robot.status()["cause"] == "exit"


def test_the_demo_policy_lifts_the_cube_and_puts_it_in_its_place(blind_so101):
    with robot_io.start(blind_so101, policy="so101_pick", clock="lockstep") as robot:
        track = listen(robot, streams.measured_by(robot.devices["cube"])[0])
        robot.sleep(10)
        places = np.array([pose.position for pose in track.take()])
        assert places[:, 2].max() > 0.045
        assert places[-1] == pytest.approx([0.19, 0.13, 0.015], abs=0.015)
        assert robot.observe()["arm"].position == pytest.approx(robot.devices["arm"].home, abs=0.1)
        assert robot.status()["state"] == "active"


def test_so101_demo_lifts_the_cube_and_puts_it_back(blind_so101):
    with robot_io.start(blind_so101, policy="so101_demo", clock="lockstep") as robot:
        cube = world(robot)[1].body("cube").xpos
        robot.sleep(5.5)
        assert cube[2] > 0.06
        robot.sleep(6.5)
        assert cube == pytest.approx([0.22, 0, 0.015], abs=0.01)
        assert robot.status()["state"] == "active"


def test_so101_demo_is_what_its_script_writes():
    import onnx

    root = ROOT
    made = runpy.run_path(str(root / "examples/make_demo_policy.py"))["network"]().graph
    kept = onnx.load(root / "config/policies/so101_demo.onnx").graph
    assert made.node == kept.node
    for new, old in zip(made.initializer, kept.initializer, strict=True):
        assert onnx.numpy_helper.to_array(new) == pytest.approx(
            onnx.numpy_helper.to_array(old), abs=1e-4
        )


def test_so101_demo_fits_an_arm_on_hardware(write):
    text = "extends: so101\ndevices: {wrist: null, arm: {hardware: {port: /dev/null}}}"
    backends = parse_arguments({"station": "so101", "backend": "hardware"}).backend
    station = load_station(write("mine.yaml", text), backends)
    assert station.on_hardware and Policy(find_manifest("so101_demo"), station).rate == 50
