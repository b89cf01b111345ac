"""What a user wrote is obeyed, refused, or named as ignored."""

import json
import re

import numpy as np
import pytest
from policies import save_constant
from processes import run

from robot_io import InputError
from robot_io.policy.loading import load_policy
from robot_io.sim2real.evaluation.task import Task
from robot_io.station.resolve.load import load_station

CELL = """
extends: ur5e
stop_button: {port: /dev/null}
collisions:
  allow: [[table, gripper_link]]
  keep_out:
    screen: {sphere: 0.1, xyz: [1, 0, 1]}
devices:
  arm: {hardware: {host: 127.0.0.1, watchdog: 0.1}, limits: {tool_speed: 0.2}}
"""
TURNTABLE = '<body name="plate"><joint name="turn" range="-90 90"/><geom size="0.1"/></body>'


def mjcf(bodies, settings=""):
    return f"<mujoco>{settings}<worldbody>{bodies}</worldbody></mujoco>"


@pytest.fixture
def extend(write):
    write("cell.yaml", CELL)
    return lambda text, backends=None: load_station(
        str(write("top.yaml", f"extends: cell.yaml\n{text}")), backends
    )


@pytest.fixture
def turntable(write):
    def load(keys="", more="", settings=""):
        write("robot.xml", mjcf(TURNTABLE, settings))
        text = f"model: robot.xml\n{more}\ndevices:\n  arm: {{kind: arm}}\n  {keys}"
        return load_station(str(write("a.yaml", text)))

    return load


def said(station):
    return "\n".join(station.notes)


@pytest.mark.parametrize(
    "text",
    [
        "devices:\n  wrist_ft:\n    # rate: 500",
        "stop_button:\n  # port: /dev/ttyUSB1",
        "collisions:\n  # margin: 0.02",
        "collisions:\n  keep_out:\n    screen:\n",
        "devices:\n  # wrist: null",
        "devices: {arm: {limits: , hardware: }}",
        "devices:\n  arm:\n    limits:\n      velocity:\n        elbow_joint:",
        "devices:\n  wrist_ft:\n    hardware:\n      rate:",
        "scene:",
    ],
)
def test_an_empty_value_changes_nothing(extend, text):
    before = extend("")
    after = extend(text)
    for part in ("rules", "stop_button", "collisions", "connections", "compiled_model"):
        assert getattr(after, part) == getattr(before, part)
    assert after.devices["arm"].limits == before.devices["arm"].limits
    assert "this is empty, so it changes nothing" in said(after)


def test_check_lists_each_safety_setting_that_null_removes(write):
    write("cell.yaml", CELL)
    text = "extends: cell.yaml\nstop_button: null\ncollisions: {keep_out: {screen: ~}}\n"
    text += "devices: {wrist_ft: null, wrist: null, arm: {limits: {tool_speed: null}}}"
    output = run("check", write("top.yaml", text)).stdout
    assert re.findall(r"top.yaml:(\d): (\S+): `null` removes .* of (\w+).yaml", output) == [
        ("2", "stop_button", "cell"),
        ("3", "collisions.keep_out.screen", "cell"),
        ("4", "devices.wrist_ft", "ur5e"),
        ("4", "devices.arm.limits.tool_speed", "cell"),
    ]
    assert "Stop button: none\nKeep-outs: none" in output


def test_a_setting_that_is_put_back_is_not_listed_as_removed(extend, write):
    assert extend("stop_button: null").stop_button is None
    station = load_station(str(write("b.yaml", "extends: top.yaml\nstop_button: {port: a}")))
    assert "removes" not in said(station)


@pytest.mark.parametrize(
    ("old", "new", "drops"),
    [
        ("dynamics.yaml", "{arm: {delay: 0, friction: 2, damping: 1}}", False),
        ("dynamics.yaml", "{arm: {delay: 0}}", True),
        ("{arm: {delay: 0}}", "dynamics.yaml", False),
        ("{arm: {damping: 1}}", "dynamics.yaml", True),
    ],
)
def test_dynamics_are_said_to_be_dropped_only_if_a_key_is_lost(write, old, new, drops):
    write("dynamics.yaml", "arm: {delay: 0.02, friction: 1}")
    write("fitted.yaml", f"extends: so101\ndynamics: {old}")
    top = write("top.yaml", f"extends: fitted.yaml\ndynamics: {new}")
    assert ("and so drops" in said(load_station(str(top)))) == drops


def test_one_joints_limit_leaves_the_others_their_inherited_one(extend):
    station = extend("devices: {arm: {limits: {velocity: {elbow_joint: 0.5}}}}")
    assert station.devices["arm"].limits.velocity == (1, 1, 0.5, 1, 1, 1)
    assert station.limit_sources["wrist_1_joint"]["velocity"].startswith("ur5e.yaml:")


def test_an_option_leaves_a_device_on_its_inherited_connection(write):
    text = "extends: fr3\ndevices: {gripper: {hardware: {force: 10}}}"
    (connection,) = load_station(str(write("a.yaml", text)), {"": "emulated"}).connections
    assert connection.options["gripper"]["force"] == 10


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("collisions: {allow: [[cube, gripper_link]]}", "cell.yaml:5, and so drops ['table', "),
        ("devices: {arm: {hardware: {driver: synthetic}}}", "so drops host, watchdog."),
        ("devices: {arm: {hardware: {driver: ru}}}", 'options are ignored. Did you mean "ur"?'),
        ("devices: {t: {kind: imu, hardware: {drivr: a}}}", "no `driver`, so this is ignored"),
        ("devices: {wrist_ft: {hardware: {connection: arm, driver: ati}}}", "on arm's connection"),
        ("devices: {arm: {limits: {effort: 9000}}}", "arm.limits.effort: this has no effect"),
        ("devices: {gripper: {limits: {position: {gripper: [-1, 1]}}}}", "this has no effect"),
        ("devices: {wrist: {process: p}, wrist_ft: {process: p}}", "a camera in its process"),
        ("devices: {wrist_ft: {hardware: {host: 127.0.0.2}}}", "and so at its `host`"),
        ("devices: {pad: {kind: input, joy: joy, buttons: {deadman: null}}}", "`null` removes"),
        ("devices: {arm: {simulate_latency: true}}", "ignored: there is no `latency`"),
        ("devices: {pad: {kind: input, joy: joy, rate: 5}}", "pad.rate: this is ignored"),
        ("devices: {pad: {kind: input, joy: joy, scale: 2}}", "pad.scale: this is ignored"),
        (
            "devices: {arm: {avoid_collisions: false}, gripper: {avoid_collisions: false}}",
            "collisions.keep_out: this is ignored",
        ),
    ],
)
def test_what_is_dropped_or_has_no_effect_is_named(extend, text, expected):
    assert expected not in said(extend(""))
    assert expected in said(extend(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name: a\n---\nstop_button: null", "top.yaml:4: a second document starts here"),
        ("devices: {wrist_ft}", "devices.wrist_ft: this key has no value"),
        ("devices:\n  wirst_ft:\n", 'needs at least a `kind`. Did you mean "wrist_ft"?'),
        ("stop_button:\nstop_button: null", "this key is already on line 2"),
    ],
)
def test_what_is_ambiguous_is_refused(extend, text, expected):
    with pytest.raises(InputError) as error:
        extend(text)
    assert expected in str(error.value)


def test_a_limits_file_is_obeyed_unless_a_flag_is_false_and_the_rest_is_named(write):
    write("robot.xml", mjcf(TURNTABLE))
    turn = {"min_position": -0.5, "max_position": 0.25, "max_velocity": 0.1, "max_efort": 1}
    turn |= {"has_acceleration_limits": False, "max_acceleration": 1}
    file = {"default_velocity_scaling_factor": 0.1, "joint_limits": {"turn": turn, "tilt": {}}}
    write("limits.yaml", json.dumps(file))
    text = "model: robot.xml\ndevices: {arm: {kind: arm, limits: {file: limits.yaml}}}"
    station = load_station(str(write("a.yaml", text)))
    limits = station.devices["arm"].limits
    assert (limits.lower, limits.upper, limits.velocity) == ((-0.5,), (0.25,), (0.1,))
    assert limits.acceleration == (10,)
    for key in ("scaling_factor", "tilt", "turn.max_efort", "turn.max_acceleration"):
        assert f"{key}: this is ignored" in said(station)


def test_a_scenes_settings_hold_unless_the_robot_has_its_own(turntable, write):
    bodies = '<body name="post"/><camera name="watcher" mode="targetbody" target="post"/>'
    settings = '<option gravity="0 0 0" timestep="0.004"><flag contact="disable"/></option>'
    settings += '<visual><map zfar="7"/></visual><keyframe><key name="home"/></keyframe>'
    write("scene.xml", mjcf(bodies, settings))
    eye = "eye: {kind: camera, camera: watcher}"
    station = turntable(eye, "scene: scene.xml", '<option timestep="0.001"/>')
    model = station.model()
    assert (model.opt.gravity.tolist(), model.opt.timestep) == ([0, 0, 0], 0.001)
    assert model.opt.disableflags and model.vis.map.zfar == 7
    for ignored in ("<option timestep>: ignored", "keyframes are ignored"):
        assert ignored in said(station)


def test_a_scenes_missing_shapes_are_named(turntable, write):
    shape = '<collision><geometry><mesh filename="gone.stl"/></geometry></collision>'
    write("bench.urdf", f'<robot name="bench"><link name="top">{shape}</link></robot>')
    assert "bench.urdf: 1 collision meshes are missing" in said(turntable(more="scene: bench.urdf"))


def test_a_urdfs_misspelt_and_repeated_parts_are_named(write):
    links = '<link name="a"/><link name="b"><colision/></link>'
    limits = '<limit lower="-1" upper="1" velocty="1" effort="1"/>'
    limits += '<safety_controller soft_upper_limit="0.9"/><safety_controller soft_upper_limit="0"/>'
    joint = f'<joint name="j" type="revolute"><parent link="a"/><child link="b"/>{limits}</joint>'
    write("robot.urdf", f'<robot name="r">{links}{joint}</robot>')
    station = load_station(str(write("a.yaml", "model: robot.urdf\ndevices: {arm: {kind: arm}}")))
    assert station.devices["arm"].limits.upper == (0.9,)
    for note in ('mean "collision"?', 'mean "velocity"?', "only the first <safety_controller>"):
        assert note in said(station)


def test_gains_are_named_as_ignored_where_the_real_driver_takes_none(extend):
    text = "devices: {arm: {gains: {kp: 100, kd: 1}}}"
    assert "takes no gains" in said(extend(text, {"": "sim", "arm": "hardware"}))
    assert "takes no gains" not in said(extend(text))


def test_a_manifests_idle_keys_are_named_and_an_empty_start_is_not_null(turntable, write, tmp_path):
    save_constant(tmp_path / "net.onnx", np.zeros((1, 1)), {"obs": 1})
    text = """
model: net.onnx
providers:
  cpu:
rate: 10
timeout: 1
start:
  # turn: 0.5
inputs: {obs: {term: time}}
outputs: {action: {device: arm, offset: home}}
normalize: {obs: {mean: 0, std: 1, mode: quantiles}}
"""
    policy = load_policy(write("policy.yaml", text), turntable())
    assert list(policy.start) == ["arm"]
    for note in ("timeout: this is ignored", "obs.mode: this is ignored", "start: this is empty"):
        assert note in said(policy.needs.station)


def test_a_task_keeps_bare_conditions_and_does_not_lose_its_success(write):
    text = "time_limit: 5\nhold: 1\nconditions:\n  plain:\n  dim: {lighting: 0.5}\n"
    task = Task(str(write("task.yaml", text)))
    assert task.conditions == ["plain", "dim"]
    assert "hold: this is ignored" in task.notes[0]
    with pytest.raises(InputError, match="every trial that lasts would succeed"):
        Task(str(write("task.yaml", text + "success:\n  # - {check: height, of: cube, above: 1}")))


def test_a_removal_is_still_named_when_a_later_file_puts_back_only_a_part(extend, write):
    extend("collisions: null")
    path = write("b.yaml", "extends: top.yaml\ncollisions: {margin: 0.02}")
    assert "top.yaml:2: collisions: `null` removes" in said(load_station(str(path)))
