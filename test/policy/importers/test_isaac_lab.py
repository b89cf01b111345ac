import numpy as np
import pytest
from policies import save_constant, walker
from trainer_files import ENV, LEGS

from robot_io import InputError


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
