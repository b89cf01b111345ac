import onnx
import pytest
from policies import walker
from turntable import run

from robot_io import InputError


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
