import json
import sys

import numpy as np
import onnx
import pytest
from policies import save_constant, walker
from trainer_files import ENV, LEGS
from turntable import run, seen
from world import components, listen

from robot_io import InputError
from robot_io.transport import streams


def test_unitree_rl_labs_g1_walks_as_it_is_imported(data, write, imported, tmp_path):
    folder = data / "policy_g1_unitree_rl_lab"
    station = walker("g1", data, write)[0]
    words = ("--model", folder / "policy.onnx", "--command", 0.5, 0, 0)
    imported(folder / "deploy.yaml", station, *words)
    first = json.loads((folder / "reference.json").read_text())["trace"][0]
    with run(station, tmp_path / "imported.yaml", duration=10) as robot:
        poses = listen(robot, streams.measured_by(robot.devices["base"])[0])
        asked = listen(robot, streams.requested(robot.devices["legs"]))
        while not components(robot)["policy_runner"].policy.observation:
            robot.sleep(0.01)
        assert seen(robot)[0] == pytest.approx(first["obs"], abs=1e-4)
        assert asked.take()[-1].position == pytest.approx(first["target"], abs=1e-4)
        robot.sleep(10)
        track = np.array([pose.position for pose in poses.take()])
    print(f"{(walked := np.linalg.norm(track[-1, :2] - track[0, :2])):.2f} m")
    assert walked == pytest.approx(4.65, rel=0.15) and track[:, 2].min() > 0.6


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("step_dt: 0.02", "", "the key 'step_dt' is missing"),
        ("step_dt: 0.02", "step_dt: !!python/object/apply:os.getpid []", "not as its trainer"),
        ("  last_action:", "  keyboard:", "What is keyboard"),
        ("history_length: 5", "history_length: 4", "takes 480 values, but the terms give 384"),
        ("stiffness: [100.0,", "stiffness: [", "Which joints are its 28 motors?"),
        ("joint_ids_map", "ids", "this is none of"),
    ],
)
def test_a_deploy_file_that_does_not_fit(data, write, imported, tmp_path, old, new, expected):
    folder = data / "policy_g1_unitree_rl_lab"
    file = write("deploy.yaml", (folder / "deploy.yaml").read_text().replace(old, new))
    with pytest.raises(InputError) as error:
        imported(file, walker("g1", data, write)[0], "--model", folder / "policy.onnx")
    assert expected in str(error.value) and not (tmp_path / "imported.yaml").exists()


def test_a_deploy_files_motors_are_the_sdks_whatever_the_stations_order(data, write, imported, net):
    in_sdk = [LEGS[leg + part] for leg in (1, 0, 3, 2) for part in (0, 4, 8)]
    deploy = {"joint_ids_map": [*range(12)], "step_dt": 0.02, "default_joint_pos": [0, 1, -2] * 4}
    deploy |= {"stiffness": [25] * 12, "damping": [1] * 12}
    deploy["actions"] = {"JointPositionAction": {"scale": 1, "offset": 0, "clip": None}}
    deploy["observations"] = {"last_action": {"scale": 1, "clip": None, "history_length": 1}}
    file = write("deploy.yaml", json.dumps(deploy))
    station = walker("go1", data, write)[0]
    station.write_text(station.read_text().replace("kind: legs", f"kind: legs, joints: {LEGS}"))
    save_constant(net, np.zeros((1, 12)), {"obs": 12})
    with pytest.raises(InputError, match=r'--term: .* Did you mean "last_action"'):
        imported(file, station, "--model", net, "--term", "last_actoin={scale: 2}")
    assert imported(file, station, "--model", net)["outputs"]["action"][0]["joints"] == in_sdk


def test_isaac_labs_env_file(data, write, imported, net):
    file = write("env.yaml", ENV)
    station = walker("go1", data, write)[0]
    save_constant(net, np.zeros((1, 12)), {"obs": 2 * (3 + 3 + 4 + 7)})
    with pytest.raises(
        InputError, match=r"(?s)--joints NAME.*--clip-actions.*--term 'height_scan="
    ):
        imported(file, station, "--model", net)
    write("agent.yaml", "clip_actions: null")
    answers = ("--joints", str(LEGS), "--term", "height_scan={term: constant, value: 0, size: 7}")
    manifest = imported(file, station, "--model", net, *answers)
    spin, command, joints, scan = manifest["inputs"]["obs"]
    (output,) = manifest["outputs"]["action"]
    assert spin == {
        "term": "angular_velocity",
        "device": "imu",
        "scale": 0.25,
        "clip": [-2, 2],
        "history": 2,
    }
    assert (command["default"], command["ranges"][2], scan["history"]) == ([0] * 3, [-2, 2], 2)
    assert joints["joints"] == [*LEGS[3::4], "FL_calf_joint"]
    assert joints["offset"] == [-0.1, 0.8, -1.5, -1.5]
    assert (output["joints"], output["kp"], output["kd"]) == (LEGS, [25] * 8 + [40] * 4, 0.5)
    assert output["scale"] == [0.125] * 4 + [1] * 8 and output["offset"][:2] == [0.1, -0.1]
    assert (manifest["rate"], manifest["start"]["RL_thigh_joint"]) == (50, 0.8)


@pytest.mark.parametrize("agent", ["clip_actions: 2.0", "params: {env: {clip_actions: 2}}"])
def test_isaac_labs_clipped_actions(data, write, imported, net, agent):
    scan = 'height_scan: {func: "isaaclab.envs.mdp.observations:height_scan"}'
    env = ENV.replace(scan, scan.replace("height_scan", "last_action"))
    env = env.replace("offset: 0.0", "offset: 0.0\n    clip: {.*_calf_joint: [-9, -1]}")
    file = write("env.yaml", env)
    station = walker("go1", data, write)[0]
    write("agent.yaml", agent)
    save_constant(net, np.zeros((1, 12)), {"obs": 2 * (3 + 3 + 4 + 12)})
    manifest = imported(file, station, "--model", net, "--joints", str(LEGS))
    assert manifest["inputs"]["obs"][-1]["clip"] == [-2, 2]
    hip, thigh, calf = manifest["outputs"]["action"][0]["clip"][::4]
    assert (hip, thigh, calf) == (pytest.approx([-0.15, 0.35]), [-1, 3], [-3.5, -1])


def test_a_real_policy_under_mjlabs_metadata_walks(data, write, imported, net, tmp_path):
    model = onnx.load(data / "policy_go1/go1_policy.onnx")
    joints = [f"{l}_{j}_joint" for l in ("FR", "FL", "RR", "RL") for j in ("hip", "thigh", "calf")]  # noqa: E741
    terms = "base_lin_vel,base_ang_vel,projected_gravity,joint_pos,joint_vel,actions,command"
    metadata = {
        "joint_names": ",".join(joints),
        "joint_stiffness": ",".join(["35.000"] * 12),
        "joint_damping": ",".join(["0.500"] * 12),
        "default_joint_pos": ",".join(["0.100,0.900,-1.800,-0.100,0.900,-1.800"] * 2),
        "command_names": "twist",
        "observation_names": terms,
        "action_scale": "0.5",
    }
    station = walker("go1", data, write)[0]
    onnx.save(model, net)
    with pytest.raises(InputError, match="none of mjlab's metadata"):
        imported(net, station)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, net)
    with pytest.raises(InputError, match=r"(?s)--rate HZ.*--clip-actions.*--unscaled"):
        imported(net, station)
    answers = ("--rate", 50, "--command", 0.5, 0, 0, "--clip-actions", "none")
    imported(net, station, *answers, "--unscaled")
    with run(station, tmp_path / "imported.yaml") as robot:
        robot.sleep(3)
        assert robot.observe()["base"].position[0] == pytest.approx(1.45, rel=0.15)

    later = {
        "scale": "1.000,0.250,1.000;2.000;3.000" + ",1.000" * 4,
        "clip": "-inf;inf,-8.000;8.000" + ",-inf;inf" * 5,
        "history_length": ",".join(["0.000"] * 7),
        "flatten_history_dim": ",".join(["1.000"] * 7),
    }
    metadata |= {f"observation_terms_{key}": text for key, text in later.items()}
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, net)
    plain, spin, gravity = imported(net, station, *answers, "--force")["inputs"]["obs"][:3]
    assert (spin["scale"], spin["clip"], gravity["scale"]) == (0.25, [-2, 2], [1, 2, 3])
    assert plain.keys() == {"term", "device"}


@pytest.fixture
def checkpoint(write, tmp_path):
    state = {"type": "STATE", "shape": [6]}
    features = {"observation.state": state, "observation.images.hand": {"type": "VISUAL"}}
    config = {"type": "act", "chunk_size": 20, "n_action_steps": 20, "input_features": features}
    folder = "run/checkpoints/last/pretrained_model"
    write(f"{folder}/config.json", json.dumps(config | {"output_features": {"action": state}}))
    write(f"{folder}/model.safetensors", "")
    write(f"{folder}/train_config.json", json.dumps({"dataset": {"root": str(tmp_path / "d")}}))
    return tmp_path / "run"


def test_an_act_checkpoint_asks_what_its_dataset_would_have_said(checkpoint, imported):
    with pytest.raises(InputError, match=r"(?s)--rate.*--units.*--joints shoulder_pan,.*hand=NAME"):
        imported(checkpoint, "so101")


def test_an_act_checkpoint_that_names_python_to_run_is_refused(checkpoint, imported):
    file = checkpoint / "checkpoints/last/pretrained_model/policy_postprocessor.json"
    file.write_text('{"steps": [{"registry_name": "device_processor"}, {"class": "mine.Step"}]}')
    with pytest.raises(InputError, match=r"names Python to run \(mine.Step\)"):
        imported(checkpoint, "so101")


@pytest.mark.parametrize("off", [0, 0.01, None])
def test_an_act_conversion_is_kept_only_if_it_matches(checkpoint, imported, write, tmp_path, off):
    """A script stands in for the Python that has LeRobot, and hands over what that would make."""
    names = ["wrist_flex", "shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_roll", "gripper"]
    feature = {"names": [f"{name}.pos" for name in names]}
    info = {"fps": 25, "features": {"action": feature, "observation.state": feature}}
    write("d/meta/info.json", json.dumps(info))
    write("d/meta/robot_io.json", '{"units": "lerobot"}')
    shapes = {"observation.state": [1, 6], "observation.images.hand": [1, 3, 12, 16]}
    save_constant(tmp_path / "model.onnx", action := np.zeros((1, 20, 6)), shapes)
    inputs = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    np.savez(tmp_path / "sample.npz", action=action + (off or 0), **inputs)
    python = write("python", f'#!/bin/sh\ncp "{tmp_path}/model.onnx" "{tmp_path}/sample.npz" "$4"')
    python.chmod(0o755)
    words = ("--device", "hand=wrist", "--python", sys.executable if off is None else python)
    if off == 0:
        manifest = imported(checkpoint, "so101", *words)
        assert (manifest["rate"], manifest["units"], manifest["chunks"]["every"]) == (
            25,
            "lerobot",
            10,
        )
        assert [entry["joints"] for entry in manifest["outputs"]["action"]] == [
            names[:5],
            names[5:],
        ]
        (tmp_path / "imported.yaml").unlink()  # as if it had been killed before it wrote that
        assert imported(checkpoint, "so101", *words) == manifest
        (tmp_path / "imported.yaml").unlink()
        write("imported.onnx", "another model")
        with pytest.raises(InputError, match="add --force"):
            imported(checkpoint, "so101", *words)
    else:
        with pytest.raises(InputError, match="off from PyTorch's" if off else "It needs LeRobot"):
            imported(checkpoint, "so101", *words)
    assert (tmp_path / "imported.onnx").exists() == (off == 0)
