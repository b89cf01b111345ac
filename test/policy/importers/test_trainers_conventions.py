"""An imported policy sees and does what it did in training, or the import asks."""

import json

import numpy as np
import onnx
import pytest
import yaml
from policies import save_constant, save_linear, walker
from trainer_files import ENV, LEGS
from turntable import TIME

from robot_io import InputError
from robot_io.policy.loading import load_policy
from robot_io.policy.term import Observation
from robot_io.station.resolve.load import load_station

IN_SDK = [f"{leg}_{j}_joint" for leg in ("FR", "FL", "RR", "RL") for j in ("hip", "thigh", "calf")]
SCAN = ("--term", "height_scan={term: constant, value: 0, size: 7}")
UNSCALED = {"params": {}, "scale": 1, "clip": None, "history_length": 1}


def observed(manifest, station, command, elapsed=0.0):
    policy = load_policy(manifest, load_station(str(station)))
    values = {} if command is None else {"cmd_vel": np.array(command, float)}
    return policy.inputs["obs"].read([Observation({}, elapsed, "", values)])[0]


@pytest.fixture
def go1(data, write):
    return walker("go1", data, write)[0]


@pytest.fixture
def deploy(write, net):
    """A deploy.yaml whose policy sees its gait's phase, and then the command."""

    def deploy(**changes):
        keys = {
            "joint_ids_map": [*range(12)],
            "step_dt": 0.02,
            "default_joint_pos": [0, 1, -2] * 4,
            "stiffness": [25] * 12,
            "damping": [1] * 12,
            "actions": {"JointPositionAction": {"scale": 1, "offset": 0, "clip": None}},
            "observations": {
                "gait_phase": UNSCALED | {"params": {"period": 0.6}},
                "velocity_commands": UNSCALED,
            },
        }
        save_constant(net, np.zeros((1, 12)), {"obs": 5})
        return write("deploy.yaml", json.dumps(keys | changes))

    return deploy


@pytest.fixture
def from_mjlab(net):
    def from_mjlab(stiffness, damping, terms="actions"):
        model = onnx.load(save_constant(net, np.zeros((1, 12)), {"obs": 12}))
        metadata = {
            "joint_names": ",".join(IN_SDK),
            "joint_stiffness": ",".join(stiffness * 4),
            "joint_damping": ",".join(damping * 4),
            "default_joint_pos": ",".join(["0.000,0.900,-1.800"] * 4),
            "observation_names": terms,
            "action_scale": "0.5",
        }
        onnx.helper.set_model_props(model, metadata)
        onnx.save(model, net)
        return "--rate", 50, "--clip-actions", "none", "--unscaled"

    return from_mjlab


def test_it_asks_whether_a_gaits_phase_stops(deploy, go1, imported, net):
    with pytest.raises(InputError, match=r"(?s)unitree_rl_mjlab.*gait_phase=\{zero_below: 0.1\}"):
        imported(deploy(), go1, "--model", net)


@pytest.mark.parametrize(
    ("threshold", "command", "phase"),
    [
        (0.1, None, [0, 0]),
        (0.1, [0.05, 0.05, 0.05], [0, 0]),
        (0.1, [0.06, 0.06, 0.06], [1, 0]),
        (0.1, [0, 0, -0.2], [1, 0]),
        (0, [0, 0, 0], [1, 0]),
    ],
)
def test_a_gaits_phase_is_zero_while_it_stands(
    deploy, go1, imported, net, tmp_path, threshold, command, phase
):
    imported(deploy(), go1, "--model", net, "--term", f"gait_phase={{zero_below: {threshold}}}")
    seen = observed(tmp_path / "imported.yaml", go1, command, elapsed=0.15)
    assert seen[:2] == pytest.approx(phase, abs=1e-6)


@pytest.mark.parametrize(("command", "phase"), [(None, [1, 0]), ([-1, 0, 0], [0, 0])])
def test_a_phase_goes_by_the_command_that_the_policy_sees(manifest, net, turntable, command, phase):
    save_linear(net, np.zeros((5, 1)))
    terms = [
        {"term": "phase", "frequency": 1, "zero_below": 0.1},
        {"term": "command", "default": [0.5, 0, 0], "ranges": [0, 1]},
    ]
    assert observed(manifest(terms), turntable(), command)[:2] == pytest.approx(phase)


@pytest.mark.parametrize("name", ["phase", "gait_phase"])
def test_mjlabs_metadata_has_no_period(from_mjlab, go1, imported, net, name):
    answers = from_mjlab(["35.000"] * 3, ["0.500"] * 3, name)
    with pytest.raises(InputError, match=rf"--term '{name}=\{{term: phase, frequency"):
        imported(net, go1, *answers)


@pytest.mark.parametrize(
    ("kp", "kd"),
    [
        pytest.param("1.000", "-0.000", id="a motor, as for IdealPd, DcMotor and learned ones"),
        pytest.param("2.000", "2.000", id="the velocity half of BuiltinPd"),
    ],
)
def test_what_mjlab_exports_in_place_of_gains_is_not_taken(from_mjlab, go1, imported, net, kp, kd):
    answers = from_mjlab(["35.000", "35.000", kp], ["0.500", "0.500", kd])
    with pytest.raises(InputError, match=r"(?s)FR_calf_joint.*--gains"):
        imported(net, go1, *answers)
    with pytest.raises(InputError, match=r'--gains: no joint is named like "knee"'):
        imported(net, go1, *answers, "--gains", "knee=40,2")
    with pytest.raises(InputError, match="--gains: write"):
        imported(net, go1, *answers, "--gains", ".*=40")
    (output,) = imported(net, go1, *answers, "--gains", ".*_calf_joint=40,2")["outputs"]["action"]
    assert (output["kp"], output["kd"]) == ([35, 35, 40] * 4, [0.5, 0.5, 2] * 4)


def test_a_deploy_file_without_gains_asks_for_them(deploy, go1, imported, net):
    file = deploy(stiffness=[0] * 12, damping=[0] * 12)
    answers = ("--model", net, "--term", "gait_phase={zero_below: 0}")
    with pytest.raises(InputError, match="--gains"):
        imported(file, go1, *answers)
    assert imported(file, go1, *answers, "--gains", ".*=25,1")["outputs"]["action"][0]["kp"] == 25


@pytest.fixture
def from_isaac_lab(write, go1, imported, net):
    def from_isaac_lab(env, *words):
        write("agent.yaml", "clip_actions: null")
        save_constant(net, np.zeros((1, 12)), {"obs": 2 * (3 + 3 + 4 + 7)})
        return imported(write("env.yaml", env), go1, "--model", net, *SCAN, *words)

    return from_isaac_lab


def test_an_env_file_whose_gains_are_in_the_usd_asks_for_them(from_isaac_lab):
    env = ENV.replace("damping: 0.5", "damping: null")
    with pytest.raises(InputError, match="--gains"):
        from_isaac_lab(env, "--joints", str(LEGS))
    manifest = from_isaac_lab(env, "--joints", str(LEGS), "--gains", ".*=25,1")
    assert manifest["outputs"]["action"][0]["kd"] == 1


def test_the_ranges_are_a_curriculums_last_and_of_the_observed_command(from_isaac_lab):
    commands = yaml.safe_dump(
        {
            "other": {"ranges": {"lin_vel_x": [0, 9], "lin_vel_y": [0, 9], "ang_vel_z": [0, 9]}},
            "go": {
                "ranges": {"lin_vel_x": [0.3, 0.5], "lin_vel_y": [0, 0], "ang_vel_z": [0, 0]},
                "limit_ranges": {"lin_vel_x": [-1, 2], "lin_vel_y": [-1, 1], "ang_vel_z": [-3, 3]},
            },
        },
        default_flow_style=True,
        sort_keys=False,
    )
    rest = ENV.rpartition("commands:")[0]
    manifest = from_isaac_lab(f"{rest}commands: {commands}", "--joints", str(LEGS))
    assert manifest["inputs"]["obs"][1]["ranges"] == [[-1, 2], [-1, 1], [-3, 3]]


def test_the_question_of_the_joints_comes_before_what_follows_from_a_guess(from_isaac_lab):
    """The simulator had the front legs alone, and the station has four."""
    env = ENV.replace("joint_names_expr: [.*]", "joint_names_expr: [F.*]")
    env = env.replace("[RR_.*, FL_calf_joint]", "[tail]")
    with pytest.raises(InputError, match="--joints NAME") as error:
        from_isaac_lab(env)
    assert "gains" not in str(error.value)


@pytest.mark.parametrize(
    "keys",
    [
        {"ranges": [[0.3, 0.5], [-0.4, -0.2], [0.1, 0.1]]},
        {"clip": [[0.3, 0.5], [-0.4, -0.2], [0.1, 0.1]]},
        {"clip": [[-1.4, -1], [-2.8, -2.4], [-1.8, -1.8]], "offset": 1, "scale": 2},
    ],
)
@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ([-1, 0, 0], [0, 0, 0]),
        ([0.1, 0.3, -1], [0.1, 0, 0]),
        ([0, -0.1, 0], [0, -0.1, 0]),
        ([0, 0, 0], [0, 0, 0]),
        ([2, -2, 2], [0.5, -0.4, 0.1]),
    ],
)
def test_a_bound_never_makes_a_command_faster_or_turns_it_round(
    manifest, net, turntable, keys, asked, expected
):
    save_linear(net, np.zeros((4, 1)))
    seen = observed(manifest([{"term": "command", **keys}, TIME]), turntable(), asked)[:3]
    assert seen / keys.get("scale", 1) + keys.get("offset", 0) == pytest.approx(expected, abs=1e-6)
