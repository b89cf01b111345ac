import json
import math
import sys

import pytest
from processes import run, run_json

from robot_io import InputError
from robot_io.cli import main
from robot_io.station.resolve.load import load_station

ARM = "extends: so101\ndevices:\n  arm:\n"
SCRIPTED = {"": "sim", "arm": "hardware"}
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            ARM + "    joints: [elbow]",
            ':4: devices.arm.joints: the model has no joint "elbow". Did you mean "elbow_flex"?',
        ),
        (ARM + "    limts: {}", ':4: devices.arm.limts: unknown key. Did you mean "limits"?'),
        (ARM + "    limits: {velocty: 1}", 'limits.velocty: unknown key. Did you mean "velocity"?'),
        (ARM + "    rate: 5\n    rate: 6", ":5: devices.arm.rate: this key is already on line 4"),
        (ARM + "    rate: 0", ":4: devices.arm.rate: should be greater than or equal to 0.5"),
        (ARM + "    rate: .nan", ":4: devices.arm.rate:"),
        (ARM + "    rate: true", ":4: devices.arm.rate: expected a number"),
        (ARM + "    rate: 1,5", "Write decimals with a point"),
        (ARM + "    limits: {velocity: 1,5}", "write it with a point"),
        (ARM + "    limits: {velocity:1}", "put a space after the colon"),
        (ARM + "    limits: {velocity: -1}", ":4: devices.arm.limits.velocity: should be greater"),
        (ARM + "    limits: {velocity: {elbow: 1}}", 'has no joint "elbow". Did you mean'),
        (ARM + "    limits: {position: {elbow_flex: [1, -1]}}", "low first"),
        (ARM + "    limits: {position: {elbow_flex: [3, 4]}}", "Are they in radians?"),
        (ARM + "    limits: {workspace: {min: [0, 0, 1], max: [1, 1, 0]}}", "`min` must be below"),
        (ARM + "    fallback: hodl", 'Did you mean "hold"?'),
        (ARM + "    kind: amr", ':4: devices.arm.kind: "amr" is not known. Did you mean "arm"?'),
        (ARM + "    tool: {link: griper_link}", 'Did you mean "gripper_link"?'),
        (ARM + "    tool: {xyz: [1, 2]}", ":4: devices.arm.tool.xyz: this list is too short"),
        (ARM + "    joints: [wrist_roll, wrist_roll]", "is already a joint of arm"),
        (ARM + "    gains: {kp: {elbow_flex: 1}, kd: 1}", "give every joint a gain"),
        (ARM + "    hardware: nobody", 'the station has no device "nobody"'),
        (ARM + "    hardware: {driver: scripted, scirpt: x}", 'Did you mean "script"?'),
        (ARM + "\trate: 5", ":4: this is not YAML"),
        ("extends: so101\ndevices: {wrsit: null}", 'Did you mean "wrist"?'),
        ("extends: so101\ndevices: {amr: {rate: 5}}", 'needs a `kind`. Did you mean "arm"?'),
        ("extends: so101\ndevices: {my cam: {kind: camera}}", "a device's name is a topic's"),
        ("extends: so101\ndevices: {wrist: {site: a}}", "give only one of"),
        ("extends: so101\nhome: rest", ':2: home: the model has no keyframe "rest"'),
        ("extends: so101\ncollisions: {allow: [[tabel, palm]]}", 'Did you mean "table"?'),
        ("extends: so101\ncollisions: {keep_out: {a: {}}}", "give one of box"),
        (
            "extends: so11",
            ':1: extends: there is no built-in station "so11". Did you mean "so101"?',
        ),
        ("extends: bench.yaml", "extends itself"),
        ("extends: so101\nmodel: gone.xml", ":2: model: there is no file"),
        ("extends: so101\nmodel: bench.yaml", ":1: this is not valid XML"),
        ("extends: so101\nmodel: menagerie:unitre_go1", 'Did you mean "unitree_go1"?'),
        ("devices: {arm: {kind: arm}}", "model: this key is required"),
        ("name: x", "devices: this key is required"),
        ("", "expected lines of the form"),
        ("name: !!python/object/apply:os.getcwd []", "is not supported"),
        ("a: &a [*a]", "past the limit"),
        pytest.param("a: " + "[" * 5000, "past the limit", id="deep"),
        pytest.param(BOMB, "past the limit", id="aliases"),
        pytest.param("#" * (2 << 20), "larger than the limit", id="large"),
        (b"\x08\x00\xff\x12", "not a text file"),
    ],
)
def test_an_error_names_the_file_the_line_the_key_and_the_fix(write, text, expected):
    path = write("bench.yaml", text)
    with pytest.raises(InputError) as error:
        load_station(str(path))
    assert str(error.value).startswith(str(path))
    assert expected in str(error.value)


def test_an_error_in_an_extended_file_names_that_file(write):
    base = write("base.yaml", "extends: so101\n\ndevices: {arm: {rate: fast}}")
    with pytest.raises(InputError, match=f"{base}:3: devices.arm.rate"):
        load_station(str(write("top.yaml", "extends: base.yaml")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_work_as_people_save_them(write, monkeypatch, tmp_path, encoding):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = '<?xml version="1.0"?>\r\n<!-- é --><mujoco><include file="part.xml"/></mujoco>'
    part = '<body><joint name="j" range="-90 90"/><geom size=".1"/></body>'
    write("mes modèles/part.xml", f"<mujoco><worldbody>{part}</worldbody></mujoco>")
    write("mes modèles/Arm.XML", model.encode(encoding))
    text = "---\nmodel: ~/mes modèles/Arm.XML\ndevices:\n"
    text += "\xa0 arm:\xa0{kind: arm, limits: {velocity: 1e-3}}\n"
    write("été 2/a b.yaml", text.replace("\n", "\r\n").encode(encoding))
    limits = load_station("~/été 2/a b.yaml").devices["arm"].limits
    assert (limits.velocity, limits.upper) == ((0.001,), (math.pi / 2,))


def test_extending_merges_removes_and_keeps_each_files_folder(write):
    write("lab/base.yaml", ARM + "    hardware: {driver: scripted, script: a.json}")
    top = "extends: lab/base.yaml\ndevices: {wrist: null, arm: {hardware: {log: b.txt}}}"
    path = write("top.yaml", top)
    station = load_station(str(path), SCRIPTED)
    assert (station.name, list(station.devices)) == ("top", ["arm", "gripper", "wrist_ft"])
    simulated, real = station.connections
    assert (simulated.devices, real.devices) == (("wrist_ft",), ("arm", "gripper"))
    expected = {"script": str(path.parent / "lab/a.json"), "log": str(path.parent / "b.txt")}
    assert real.options == {"arm": expected, "gripper": expected}


def test_a_driver_that_is_not_installed_matters_only_on_hardware(write):
    path = str(write("a.yaml", ARM + "    hardware: {driver: scriptd, port: /dev/null}"))
    assert not load_station(path).on_hardware
    with pytest.raises(InputError, match=r'a.yaml:4: .* Did you mean "scripted"'):
        load_station(path, SCRIPTED)


@pytest.mark.parametrize(
    ("joint", "limits", "missing"),
    [("", "{velocity: 1}", "position"), ('range="-9 9"', "{}", "velocity")],
)
def test_an_unknown_limit_is_an_error_on_hardware(write, joint, limits, missing):
    body = f'<body><joint name="j" {joint}/><geom size=".1"/></body>'
    write("m.xml", f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    arm = f"{{kind: arm, limits: {limits}, hardware: {{driver: scripted}}}}"
    path = str(write("a.yaml", f"model: m.xml\ndevices: {{arm: {arm}}}"))
    assert load_station(path).devices["arm"].limits.velocity[0] < math.inf
    with pytest.raises(InputError, match=f"j has no known {missing} limit"):
        load_station(path, SCRIPTED)


def test_check_shows_the_tightest_limit_and_its_source(data, write):
    panda = data / "urdf_panda"
    limits = f"{{file: {panda}/joint_limits.yaml, velocity: {{panda_joint2: 1, panda_joint3: 9}}}}"
    text = f"model: {panda}/panda.urdf\ndevices:\n  arm: {{kind: arm, limits: {limits}}}"
    report = run_json("check", path := write("panda.yaml", text))
    joints = report["devices"]["arm"]["joints"]
    first = joints["panda_joint1"]
    assert list(joints) == [*(f"panda_joint{n}" for n in range(1, 8)), "panda_finger_joint1"]
    assert first["position"] == [-2.8973, 2.8973]
    assert [first[k] for k in ("velocity", "acceleration", "jerk", "effort")] == [
        2.175,
        3.75,
        300,
        87,
    ]
    assert first["sources"]["upper"] == "panda.urdf (safety_controller)"
    assert first["sources"]["velocity"] == "joint_limits.yaml:6"
    assert joints["panda_joint2"]["sources"]["velocity"] == "panda.yaml:3"
    assert joints["panda_joint3"]["velocity"] == 2.175
    assert "no collision avoidance" in " ".join(report["notes"])
    assert "panda.urdf (safety_controller)" in run("check", path).stdout


def test_a_moveit_limit_counts_only_with_its_flag_and_a_mimic_limits_its_leader(data, write):
    entries = {
        "panda_joint1": {"has_velocity_limits": False, "max_velocity": 0.1},
        "panda_finger_joint2": {"has_velocity_limits": True, "max_velocity": 0.05},
    }
    write(
        "limits.yaml", json.dumps({"default_velocity_scaling_factor": 1, "joint_limits": entries})
    )
    text = f"model: {data}/urdf_panda/panda.urdf\n"
    text += "devices: {arm: {kind: arm, limits: {file: limits.yaml}}}"
    velocity = load_station(str(write("a.yaml", text))).devices["arm"].limits.velocity
    assert (velocity[0], velocity[-1]) == (2.3925, 0.05)
    assert load_station(str(write("a.yaml", text.replace("arm,", "hand,")))).rules["arm"].smooth


@pytest.mark.parametrize(("limit", "smooth"), [("velocity", True), ("effort", False)])
def test_a_hand_is_smoothed_if_its_limits_file_needs_that(write, limit, smooth):
    joint = load_station("leap").devices["hand"].joints[0]
    entry = {f"has_{limit}_limits": True, f"max_{limit}": 0.2}
    write("limits.yaml", json.dumps({"joint_limits": {joint: entry}}))
    path = write("a.yaml", "extends: leap\ndevices: {hand: {limits: {file: limits.yaml}}}")
    assert load_station(str(path)).rules["hand"].smooth == smooth


def test_xacro_and_package_paths(write, monkeypatch, tmp_path):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    write(
        "install/share/wheel/wheel.urdf.xacro",
        """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
          <link name="a"/><link name="b"/>
          <joint name="j" type="continuous"><parent link="a"/><child link="b"/>
            <limit velocity="${2 * 1.5}" effort="0"/></joint></robot>""",
    )
    arm = "{kind: arm, hardware: {driver: scripted}}"
    path = write("a.yaml", f"model: package://wheel/wheel.urdf.xacro\ndevices: {{arm: {arm}}}")
    limits = load_station(str(path), SCRIPTED).devices["arm"].limits
    assert (limits.velocity, limits.upper, limits.effort) == ((3,), (math.inf,), (math.inf,))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("station", "station: this argument is required"),
        ("statoin station:=so101", 'Did you mean "station"?'),
        ("station station=so101", "such as station:=so101"),
        ("station station:=so101 duraton:=1", 'Did you mean "duration"?'),
        ("station station:=so101 duration:=nan", "positive number of seconds"),
        ("station station:=so101 seed:=1 seed:=2", "given twice"),
        ("station station:=so101 backend:=hardwear", 'Did you mean "hardware"?'),
        ("station station:=so101 backend:=sim,wirst:hardware", 'Did you mean "wrist"?'),
        ("station station:=so101 backend:=hardware", "on hardware this needs `port`"),
        ("station station:=so101 namespace:=9-lives", "start with a letter"),
        ("station station:=so101 record:=/dev/null/x", "is a file"),
        ("station station:=so101 clock:=lockstep enable:=false", "nothing could enable"),
        ("policy station:=so101", "policy: this argument is required"),
        ("policy station:=so101 policy:=gone.yaml", "there is no file"),
    ],
)
def test_a_wrong_argument_exits_with_2_and_no_traceback(words, expected, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["robot-io", "launch", *words.split()])
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 2
    assert expected in capsys.readouterr().err
