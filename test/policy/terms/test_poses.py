import numpy as np
import pytest
from policies import save_constant, save_linear
from turntable import run, seen
from world import world

from robot_io import InputError
from robot_io.geometry.rotation_forms import SIZES


def test_poses_and_wrench_are_those_of_the_simulator(manifest, net, blind_so101):
    cube = {"term": "object_pose", "object": "cube", "rotation": "matrix"}
    terms = [
        {"term": "tool_pose", "device": "arm", "rotation": "matrix"},
        cube,
        cube | {"relative_to": "arm"},
        cube | {"relative_to": "arm", "axes": "world"},
        {"term": "wrench", "device": "wrist_ft"},
        {"term": "gripper", "device": "gripper", "closed": 1, "open": 0},
    ]
    save_constant(net, [[0.4, -0.3, 0.2, 1, 0.5]], {"obs": 55})
    with run(blind_so101, manifest(terms)) as robot:
        data = world(robot)[1]
        data.qpos[-4:] = np.cos(0.3), 0, 0, np.sin(0.3)
        robot.sleep(1.001)
        values = seen(robot)[0]
        frame = robot.observe()
        p = data.site("arm_tool").xpos
        r = data.site("arm_tool").xmat.reshape(3, 3)
        q = data.body("cube").xpos
        s = data.body("cube").xmat.reshape(3, 3)
        opening = (frame["gripper"].position + 0.174533) / 1.919863
        parts = [p, r, q, s, r.T @ (q - p), r.T @ s, q - p, s @ r.T]
        parts += [frame["wrist_ft"].force, frame["wrist_ft"].torque, 1 - opening]
        assert values == pytest.approx(np.concatenate(parts, None), abs=1e-3)
        assert list(robot.devices)[-1] == "cube"


@pytest.mark.parametrize(
    ("term", "devices"),
    [
        ({"term": "object_pose", "object": "ball", "part": "position"}, {}),
        ({"term": "linear_velocity", "device": "base"}, {"base": {"kind": "pose", "site": "rim"}}),
    ],
)
def test_what_only_the_simulator_knows_is_refused_for_hardware(
    manifest, net, turntable, report, term, devices
):
    station = turntable({"hardware": {"driver": "scripted"}}, **devices)
    save_constant(net, [[0]], {"obs": 3})
    assert report("check", station, manifest(term))["policy"]["inputs"]["obs"][0]["size"] == 3
    with pytest.raises(InputError, match=r"policy.yaml:\d+: inputs.obs.*only the simulator"):
        report("check", station, manifest(term), "--backend", "sim,arm:hardware")
    on_the_robot = manifest({"term": "object_pose", "object": "rim", "part": "position"})
    assert report("check", station, on_the_robot, "--backend", "sim,arm:hardware")


@pytest.mark.parametrize("form", ["quaternion", "quaternion_wxyz", "rotation_vector", "euler"])
def test_a_rotation_through_half_a_turn(manifest, net, turntable, write, tmp_path, report, form):
    """The tool is half a turn from the world's axes, and moves through that."""
    station = turntable({"tool": {"link": "table", "rpy": [0, 0, np.pi]}})
    size = SIZES[form]
    term = {"term": "tool_pose", "device": "arm", "part": "rotation", "rotation": form}
    plain = term | {"continuous": False}
    continuous = term | {"continuous": True}
    save_linear(net, np.full((2 * size, 1), 0.01))
    path = manifest([plain, continuous], start=None)
    with run(station, path, shadow=True, record=tmp_path / "r") as robot:
        values = []
        for goal in (0.05, -0.05, 0.05):
            robot.command("arm", position=goal)
            for _ in range(8):
                robot.sleep(0.02)
                values.append(seen(robot)[0])
    steps = np.abs(np.diff(values, axis=0))
    assert steps[:, :size].max() > 1.9 and steps[:, size:].max() < 0.1
    assert report("policy", "verify", tmp_path / "r")["largest"] < 1e-6


def test_near_chooses_how_a_continuous_rotation_begins(manifest, net, turntable, report):
    term = {"term": "tool_pose", "device": "arm", "part": "rotation"}
    save_constant(net, [[0]], {"obs": 4})
    with run(turntable(), manifest(term | {"continuous": True, "near": [0, 0, 0, -1]})) as robot:
        robot.sleep(0.1)
        assert seen(robot)[0] == pytest.approx([0, 0, 0, -1], abs=1e-3)
    assert "jumps where the tool" in str(report("check", turntable(), manifest(term))["notes"])
    with pytest.raises(InputError, match="near: this needs `continuous"):
        run(turntable(), manifest(term | {"near": [0, 0, 0, -1]}))
