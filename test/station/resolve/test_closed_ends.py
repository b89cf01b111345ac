"""A gripper's closed end: how it is found, and all that goes by it."""

import json

import numpy as np
import onnx
import pytest
from policies import save_linear
from world import publisher

import robot_io
from robot_io import InputError, StationError
from robot_io.hal import Joy
from robot_io.ipc.operator import TELEOP
from robot_io.policy.importers import act
from robot_io.policy.importers.job import Job
from robot_io.policy.packing import pack
from robot_io.policy.policy import Policy
from robot_io.policy.source import PACKED_MANIFEST
from robot_io.policy.units import joint_scaling
from robot_io.recording.write.provenance import describe_station
from robot_io.station.resolve.load import load_station
from robot_io.transport.streams import Stream

LINK = """<link name="{}"><inertial><mass value="0.05"/>
  <inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial></link>"""
JOINT = """<joint name="{0}" type="{1}"><parent link="{2}"/><child link="{0}"/>
  <origin xyz="{3}"/><axis xyz="0 {4} 0"/>
  <limit lower="{5}" upper="{6}" velocity="2" effort="5"/>{7}</joint>"""
MIRRORS = '<mimic joint="knuckle" multiplier="-1"/>'
ROS = {"driver": "ros2", "topic": "/joint_states", "command": "/hand/gripper_cmd"}


def write_station(folder, axis=-1, fingers=2, more=(), **keys):
    """Knuckles with the 2F-85's layout and no meshes. With axis -1 they are open at zero."""
    joints = [
        ("wrist", "revolute", "base", "0 0 0.1", 1, -1, 1, ""),
        ("knuckle", "revolute", "wrist", "0.03 0 0.055", axis, 0, 0.8, ""),
        ("tip", "fixed", "knuckle", "0.035 0 0.04", 1, 0, 0, ""),
        ("other_knuckle", "revolute", "wrist", "-0.03 0 0.055", axis, -0.8, 0, MIRRORS),
        ("other_tip", "fixed", "other_knuckle", "-0.035 0 0.04", 1, 0, 0, ""),
    ][: 1 + 2 * fingers]
    parts = [LINK.format(joint[0]) + JOINT.format(*joint) for joint in joints]
    urdf = f'<robot name="r">{LINK.format("base")}{"".join(parts)}</robot>'
    (folder / "robot.urdf").write_text(urdf)
    devices = {
        "arm": {"kind": "arm", "joints": ["wrist"]},
        "gripper": {"kind": "gripper", "joints": ["knuckle"], **keys},
        **dict(more),
    }
    station = {"model": "robot.urdf", "home": {"knuckle": 0.4}, "devices": devices}
    (folder / "station.yaml").write_text(json.dumps(station))
    return str(folder / "station.yaml")


def closed_at(station, device="gripper"):
    return load_station(station).devices[device].model_joints[0].closed_at


@pytest.mark.parametrize(
    ("keys", "end"),
    [
        ({}, "upper"),
        ({"axis": 1}, "lower"),
        ({"hardware": ROS}, "upper"),
        ({"closed_at": "lower"}, "lower"),
        ({"fingers": 1}, None),
        ({"fingers": 1, "hardware": ROS}, None),
        ({"fingers": 1, "closed_at": {"knuckle": "upper"}}, "upper"),
        ({"fingers": 1, "hardware": {"driver": "robotiq"}}, "upper"),
        ({"fingers": 1, "hardware": {"driver": "feetech"}}, "lower"),
        ({"hardware": {"driver": "robotiq", "closed_at": "lower"}}, "lower"),
    ],
)
def test_the_end_is_the_stations_or_the_shapes_or_the_drivers(tmp_path, keys, end):
    leader = {"hand": {"kind": "leader", "drives": "gripper"}}
    assert closed_at(write_station(tmp_path, more=leader, **keys)) == end


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"closed_at": {"knukle": "upper"}}, 'Did you mean "knuckle"'),
        (
            {"closed_at": "upper", "hardware": {"driver": "robotiq", "closed_at": "lower"}},
            "its `hardware` says lower",
        ),
    ],
)
def test_a_wrong_end_is_explained(tmp_path, keys, words):
    with pytest.raises(InputError, match=f"gripper.closed_at.*{words}"):
        load_station(write_station(tmp_path, **keys))


@pytest.mark.parametrize("name", ["so101", "koch", "fr3", "piper", "ur5e", "xarm7", "yam"])
def test_the_built_in_grippers_shapes_agree_with_their_drivers(write, name):
    bare = write("a.yaml", f"extends: {name}\ndevices: {{gripper: {{hardware: null}}}}")
    assert closed_at(str(bare)) == "lower"


def steered(folder, **keys):
    pad = {"kind": "input", "joy": "joy", "drives": "gripper", **keys.pop("pad")}
    station = write_station(folder, more={"pad": pad}, **keys)
    arguments = {"teleop": True, "console": "off", "record": folder / "episodes"}
    return robot_io.start(station, clock="lockstep", **arguments)


def hold(robot, joys, axis, button, seconds=1.0):
    for _ in range(round(seconds / 0.02)):
        joys.publish(Joy(stamp=0, axes=np.array([axis], float), buttons=(button,)))
        robot.sleep(0.02)
    return robot.observe()["gripper"].position[0]


def jog_open(robot):
    axes = np.eye(7)[6].tolist()
    jog = {"input": "page", "device": "arm", "space": "world", "axes": axes, "lease": 0.4}
    robot._operator.request(TELEOP, {"action": "jog", **jog})
    robot.sleep(1)
    return robot.observe()["gripper"].position[0]


def test_open_opens_by_button_and_by_jog(tmp_path):
    with steered(tmp_path, pad={"buttons": {"open": 0}}) as robot:
        joys = publisher(robot, Stream("joy", Joy))
        robot.sleep(0.2)
        assert jog_open(robot) < 0.2
        robot.command("gripper", position=[0.6])
        hold(robot, joys, 0, 0, seconds=2)
        assert hold(robot, joys, 0, 1) == pytest.approx(0, abs=0.05)


def test_a_pulled_trigger_closes(tmp_path):
    with steered(tmp_path, pad={"axes": {"trigger": 0}}) as robot:
        joys = publisher(robot, Stream("joy", Joy))
        hold(robot, joys, 0.5, 0, seconds=0.3)
        assert hold(robot, joys, 0.9, 0) == pytest.approx(0.72, abs=0.03)


def test_with_no_known_end_teleoperation_says_so_and_leaves_the_gripper(tmp_path):
    with steered(tmp_path, pad={"buttons": {"open": 0}}, fingers=1) as robot:
        joys = publisher(robot, Stream("joy", Joy))
        hold(robot, joys, 0, 0, seconds=0.3)
        assert hold(robot, joys, 0, 1) == pytest.approx(0.4, abs=0.02)
        assert "closed_at: upper" in str(robot.status()["warnings"])
        with pytest.raises(StationError, match="gripper: it is not known"):
            jog_open(robot)


def write_policy(folder, units=False, binary=False, **keys):
    """It asks for what it sees."""
    save_linear(folder / "policy.onnx", [[1]])
    term = {"term": "joint_position" if units else "gripper", "device": "gripper"}
    output = {"device": "gripper"} | ({} if units else {"mode": "gripper", "binary": binary})
    manifest = {"model": "policy.onnx", "rate": 10, "units": "lerobot" if units else "si", **keys}
    manifest |= {"inputs": {"obs": term}, "outputs": {"action": output}}
    (folder / "policy.yaml").write_text(json.dumps(manifest))
    return folder / "policy.yaml"


def position_for(policy, value):
    return policy.actions[0].in_si(np.array([[value]]))[0, 0]


@pytest.mark.parametrize(("units", "wide"), [(False, 1), (True, 100)])
@pytest.mark.parametrize(
    ("station", "manifest", "closed"),
    [
        ({"closed_at": "upper"}, {}, 0.8),
        ({}, {"gripper_ends": "fingers"}, 0.8),
        ({"axis": 1}, {}, 0),
        ({"fingers": 1}, {"gripper_ends": "limits"}, 0),
    ],
)
def test_a_policys_closed_is_closed(tmp_path, station, manifest, closed, units, wide):
    station = load_station(write_station(tmp_path, **station))
    policy = Policy(write_policy(tmp_path, units, **manifest), station)
    assert position_for(policy, 0) == pytest.approx(closed)
    assert position_for(policy, wide) == pytest.approx(0.8 - closed)
    assert policy.inputs["obs"].parts[0].term._convert(np.array([closed])) == pytest.approx(0)


def test_a_binary_gripper_goes_to_the_nearer_end(tmp_path):
    station = load_station(write_station(tmp_path, closed_at="upper"))
    policy = Policy(write_policy(tmp_path, binary=True), station)
    assert [position_for(policy, value) for value in (0.4, 0.6)] == pytest.approx([0.8, 0])


@pytest.mark.parametrize("units", [False, True])
@pytest.mark.parametrize("fingers", [1, 2])
def test_files_that_name_no_ends_count_from_the_lower_limit(tmp_path, fingers, units):
    station = load_station(write_station(tmp_path, fingers=fingers))
    policy = Policy(write_policy(tmp_path, units), station)
    assert position_for(policy, 0) == pytest.approx(0)
    assert "gripper_ends: limits" in policy.document.notes[0]
    pack(policy, tmp_path / "packed.onnx")
    assert position_for(Policy(tmp_path / "packed.onnx", station), 0) == pytest.approx(0)


@pytest.mark.parametrize(
    ("keys", "units", "runs"),
    [
        ({}, True, True),
        ({"axis": 1}, False, True),
        ({}, False, False),
        ({"fingers": 1}, False, False),
        ({"closed_at": "upper"}, True, False),
    ],
)
def test_real_fingers_are_not_moved_by_a_guess(tmp_path, keys, units, runs):
    file = write_station(tmp_path, hardware=ROS, **keys)
    station = load_station(file, {"": "sim", "gripper": "hardware"})
    if runs:
        assert position_for(Policy(write_policy(tmp_path, units), station), 0) == pytest.approx(0)
    else:
        with pytest.raises(InputError, match="gripper_ends: limits"):
            Policy(write_policy(tmp_path, units), station)


@pytest.mark.parametrize(
    ("provenance", "ends"),
    [(None, "fingers"), ({"units": "lerobot"}, "limits"), ({"gripper_ends": "fingers"}, "fingers")],
)
def test_an_import_counts_as_its_dataset_did(tmp_path, write, monkeypatch, provenance, ends):
    state = {"type": "STATE", "shape": [1]}
    config = {"type": "act", "chunk_size": 2, "n_action_steps": 2}
    config |= {
        "input_features": {"observation.state": state},
        "output_features": {act.ACTION: state},
    }
    write("run/config.json", json.dumps(config))
    write("run/model.safetensors", "")
    write("run/train_config.json", json.dumps({"dataset": {"root": str(tmp_path)}}))
    if provenance:
        write("meta/robot_io.json", json.dumps(provenance))
    monkeypatch.setattr(act, "_convert", lambda *_: None)
    station = load_station(write_station(tmp_path))
    answers = {"rate": 10, "units": "lerobot", "joints": ["knuckle"]}
    job = Job(tmp_path / "run", tmp_path / "policy.yaml", station, **answers)
    assert act.read(job, job.file)["gripper_ends"] == ends


def test_fingers_need_a_known_end(tmp_path):
    station = load_station(write_station(tmp_path, fingers=1))
    with pytest.raises(InputError, match="not known"):
        Policy(write_policy(tmp_path, gripper_ends="fingers"), station)


def test_a_packed_policy_keeps_the_meaning_that_it_was_packed_with(tmp_path):
    station = load_station(write_station(tmp_path, closed_at="upper"))
    packed = tmp_path / "packed.onnx"
    pack(Policy(write_policy(tmp_path), station), packed)
    assert position_for(Policy(packed, station), 0) == pytest.approx(0.8)
    model = onnx.load(packed)
    entry = next(entry for entry in model.metadata_props if entry.key == PACKED_MANIFEST)
    manifest = json.loads(entry.value)
    del manifest["gripper_ends"]  # as the first release packed it
    entry.value = json.dumps(manifest)
    onnx.save(model, packed)
    assert position_for(Policy(packed, station), 0) == pytest.approx(0)


def test_an_export_counts_from_the_closed_end_that_its_bag_has(tmp_path):
    def scaling(metadata):
        return joint_scaling(metadata["devices"]["gripper"], metadata["joints"], {})

    metadata = describe_station(load_station(write_station(tmp_path)))
    assert scaling(metadata) == [pytest.approx((0.8, -125))]
    del metadata["devices"]["gripper"]["model_joints"][0]["closed_at"]  # the first release's bags
    assert scaling(metadata) == [pytest.approx((0, 125))]
    with pytest.raises(InputError, match="which end"):
        scaling(describe_station(load_station(write_station(tmp_path, fingers=1))))
