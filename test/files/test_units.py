"""A figure in degrees, millimetres or milliseconds gets a message that names the likely cause."""

import math

import pytest
from pydantic import BaseModel

from robot_io import InputError
from robot_io.files.units import DOUBTS
from robot_io.sim2real.evaluation.task import Task
from robot_io.station.resolve.files import config_folder
from robot_io.station.resolve.load import load_station

INCLUDED = [
    path.stem
    for path in sorted(config_folder().glob("stations/*.yaml"))
    if "menagerie:" not in path.read_text()
]


def arm(keys):
    return f"devices: {{arm: {{{keys}}}}}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (arm("limits: {position: {elbow_joint: [-45, 45]}}"), "radians, so that would be -0.7854"),
        (arm("limits: {position: {elbow_joint: [0, 10]}}"), "in degrees?"),
        (arm("limits: {file: limits.yaml}"), "limits.yaml:1: joint_limits.elbow_joint.max_"),
        ("devices: {gripper: {limits: {position: {gripper: [0, 30]}}}}", "in millimetres?"),
        (arm("tool: {rpy: [0, 90, 0]}"), "that would be 1.571"),
        ("home: {gripper: 40}", "in millimetres?"),
        (arm("timeout: 250"), "in milliseconds? This takes seconds, so that would be 0.25"),
        ("home: {elbow_joint: 90}", "in degrees?"),
        ("base: {rpy: [0, 0, 180]}", "in degrees?"),
        ("devices: {wrist: {fovy: 60}}", "in degrees?"),
        ("devices: {wrist: {mount: {rpy: [0, -75, 0]}}}", "in degrees?"),
        ("devices: {level: {kind: imu, limits: {tilt: 30}}}", "in degrees?"),
        ("devices: {pad: {kind: input, joy: joy, rpy: [0, 0, 180]}}", "in degrees?"),
        ("devices: {wrist_ft: {payload: {mass: 900}}}", "in grams?"),
        ("collisions: {margin: 20}", "in millimetres?"),
        ("collisions: {keep_out: {a: {sphere: 1, rpy: [45, 0, 0]}}}", "in degrees?"),
        ("imperfections: {start: {bodies: {cube: {yaw: [-30, 30]}}}}", "in degrees?"),
        ("imperfections: {start: {joints: [-10, 10]}}", "in degrees?"),
    ],
)
def test_what_cannot_be_meant_is_refused(write, text, expected):
    write("limits.yaml", "joint_limits: {elbow_joint: {max_position: 45}}")
    with pytest.raises(InputError) as error:
        load_station(str(write("a.yaml", f"extends: ur5e\n{text}")))
    assert expected in str(error.value)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (arm("limits: {velocity: 90}"), "degrees"),
        (arm("limits: {tracking_error: 10}"), "degrees"),
        (arm("limits: {tool_speed: 250}"), "millimetres"),
        (arm("limits: {workspace: {min: [-500, -500, 0], max: [500, 500, 800]}}"), "millimetres"),
        (arm("tool: {xyz: [0, 0, 160]}"), "millimetres"),
        ("collisions: {keep_out: {a: {sphere: 0.1, xyz: [400, 0, 200]}}}", "millimetres"),
    ],
)
def test_what_is_only_unlikely_gets_a_note(write, text, unit):
    notes = load_station(str(write("a.yaml", f"extends: ur5e\n{text}"))).notes
    assert any(note.startswith("a.yaml:2") and f"Is it in {unit}?" in note for note in notes)


@pytest.mark.parametrize(
    ("compiler", "joint", "limits", "expected"),
    [
        ("", 'range="-1.57 1.57"', "", "Is its range in radians?"),
        ('<compiler angle="radian"/>', 'range="-90 90"', "", "Is its range in degrees?"),
        ("", "", "position: {j: [-45, 45]}", "Is it in degrees?"),
    ],
)
def test_a_models_own_range_is_doubted_too(write, compiler, joint, limits, expected):
    body = f'<body><joint name="j" {joint}/><geom size="0.1"/></body>'
    write("m.xml", f"<mujoco>{compiler}<worldbody>{body}</worldbody></mujoco>")
    path = write("a.yaml", "model: m.xml\n" + arm(f"kind: arm, limits: {{{limits}}}"))
    assert expected in load_station(str(path)).notes[0]


def test_degrees_can_be_written_as_such(write):
    text = arm("limits: {position: {elbow_joint: [!degrees -45, !radians 2]}}")
    limits = load_station(str(write("a.yaml", f"extends: ur5e\n{text}"))).devices["arm"].limits
    assert (limits.lower[2], limits.upper[2]) == pytest.approx((-math.pi / 4, 2))


def test_a_tasks_tilt_in_degrees_is_refused(write):
    with pytest.raises(InputError, match="in degrees"):
        Task(str(write("t.yaml", "time_limit: 5\nfailure: {check: tilt, of: cube, above: 45}")))


@pytest.mark.parametrize("name", INCLUDED)
def test_no_built_in_station_has_a_note_on_its_own_files(name):
    notes = load_station(name).notes
    assert not [note for note in notes if ".yaml:" in note or ".xml:" in note]


def test_every_doubt_is_of_a_key_that_exists():
    def sections(base):
        return [base, *(found for inner in base.__subclasses__() for found in sections(inner))]

    load_station("so101")  # brings in the servos' options
    keys = {(s.__name__, key) for s in sections(BaseModel)[1:] for key in s.model_fields}
    assert {(name, key) for name, doubts in DOUBTS.items() for key in doubts} <= keys
