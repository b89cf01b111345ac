import json

import numpy as np
import pytest
from policies import save_constant, walker
from trainer_files import LEGS

from robot_io import InputError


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
