"""A rollout is what a running station does, and bad input is named."""

import numpy as np
import pytest
from paths import ROOT
from twins import BESIDE

import robot_io
from robot_io import InputError
from robot_io.twin import Twin

TABLE = f"extends: {ROOT}/examples/twin/table.yaml\n"
WORN = """
dynamics: {arm: {of: servo, delay: 0.015, kp_scale: 0.8, load_friction: 0.1}}
imperfections: {mass_scale: [0.8, 1.2], start: {bodies: {cube: {x: [0, 0.02], z: 0.01}}}}
"""
STIFF = "servo_model: stiff\n"
HALF_NAN = [[np.nan]] * 5 + [[1]] * 5


@pytest.mark.parametrize("more", [WORN, STIFF], ids=["worn", "stiff"])
def test_a_stream_within_the_limits_moves_a_running_station_alike(write, more):
    station = write("bench.yaml", TABLE + more)
    twin = Twin(station, seed=3)
    home = np.array(twin.devices["arm"].home)
    share = (1 - np.cos(np.linspace(0, np.pi, 40)))[:, None] / 2
    stream = home + share * [0.2, -0.1, -0.1, 0.1, 0.2]
    seen = []
    with robot_io.start(station, clock="lockstep", seed=3) as robot:
        for position in stream:
            seen.append(robot.observe())
            robot.command("arm", position=position, period=0.01)
            robot.sleep(0.01)
        robot.release("arm")
    motion = twin.rollout({"arm.position": stream})
    for key in (
        "arm.position",
        "arm.effort",
        "arm.tool_position",
        "cube.position",
        "wrist_ft.force",
    ):
        device, field = key.split(".")
        theirs = [getattr(frame[device], field) for frame in seen]
        np.testing.assert_allclose(motion[key][:-1], theirs, atol=1e-9, err_msg=key)
    assert np.ptp(motion["arm.position"][:, 0]) > 0.05


def test_parameters_are_the_stations_imperfections(write, table):
    imperfections = """
imperfections:
  devices: {arm: {kp_scale: 0.7, friction: {elbow_flex: 0.1}, actuation_delay: 0.02}}
  mass_scale: {gripper_link: 2}
  model: {option.gravity.2: {scale: 0.9}, joint.wrist_flex.armature: 0.05}
"""
    parameters = {
        "devices.arm.kp_scale": 0.7,
        "devices.arm.friction.elbow_flex": 0.1,
        "devices.arm.actuation_delay": 0.02,
        "mass_scale.gripper_link": 2,
        "model.option.gravity.2.scale": 0.9,
        "model.joint.wrist_flex.armature": 0.05,
    }
    case = {"commands": {"arm.position": BESIDE}, "seconds": 0.1}
    written = Twin(write("bench.yaml", TABLE + imperfections)).rollout(**case)
    np.testing.assert_array_equal(
        table.rollout(**case, parameters=parameters)["qpos"], written["qpos"]
    )
    assert np.abs(table.rollout(**case)["qpos"] - written["qpos"]).max() > 0.01


def test_a_batch_is_its_rollouts_one_by_one(ram):
    efforts = np.random.default_rng(0).uniform(1, 3, (3, 10, 1))
    masses = [1, 2, 0.5]
    batch = ram.rollout({"ram.effort": efforts}, parameters={"mass_scale.cube": masses})
    assert batch["cube.position"].shape == (3, 11, 3)
    for index, mass in enumerate(masses):
        single = ram.rollout({"ram.effort": efforts[index]}, parameters={"mass_scale.cube": mass})
        np.testing.assert_array_equal(batch.select(index)["qpos"], single["qpos"])


def test_a_batch_may_have_one_row_for_all_steps(ram):
    batch = ram.rollout({"ram.effort": [[[1]], [[2]]]}, seconds=np.float32(0.1))
    single = ram.rollout({"ram.effort": [2]}, seconds=0.1)
    np.testing.assert_array_equal(batch.select(1)["qpos"], single["qpos"])


def test_a_force_accelerates_a_body_as_newton_says(ram):
    motion = ram.rollout(
        {"cube.force": [0.5, 0, 0]}, start={"cube.position": [0, 0, 1]}, seconds=0.2
    )
    np.testing.assert_allclose(motion["cube.velocity"][-1], [1, 0, -0.2 * 9.81], atol=1e-9)
    assert motion.time[-1] == 0.2


def test_a_blow_up_is_an_error_or_in_a_batch_is_marked(ram):
    forces = np.reshape([0, 0, 0, 9e8, 0, 0], (2, 1, 3))
    case = {"parameters": {"mass_scale.cube": 0.01}}
    batch = ram.rollout({"cube.force": forces}, **case)
    assert batch.failed.tolist() == [False, True]
    assert np.isnan(batch["cube.position"][:, -1, 0]).tolist() == [False, True]
    with pytest.raises(InputError, match="blew up"):
        ram.rollout({"cube.force": forces[1]}, **case)


def test_what_the_twin_lacks_is_named(caplog):
    Twin(ROOT / "examples/twin/ram_unknown.yaml")
    assert "do not reach the twin: devices.cube.noise." in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seconds": None}, "Give `seconds`"),
        ({"seconds": -1}, "no length of time"),
        ({"seconds": 1e7}, "the limit is 2"),
        ({"seconds": 1e308}, "no length of time"),
        ({"commands": np.zeros((10, 1))}, "give a dict"),
        ({"commands": {"rma.position": 0}}, 'Did you mean "ram.position"'),
        ({"commands": {"ram.position": np.zeros(10)}}, "last axis must be 1"),
        ({"commands": {"ram.position": np.zeros((3, 1))}}, "has 3 steps, and `seconds` has 10"),
        ({"commands": {"ram.position": np.nan}}, "must be finite"),
        ({"commands": {"ram.position": "far"}}, "give numbers"),
        ({"commands": {"ram.velocity": 1}}, "needs a position too"),
        ({"commands": {"ram.position": 0, "ram.kp": 1}}, "both kp and kd"),
        (
            {"commands": {"ram.position": 0, "ram.kp": HALF_NAN, "ram.kd": HALF_NAN[::-1]}},
            "both kp and kd",
        ),
        ({"start": {"cube.orientation": [0, 0, 0, 0]}}, "give a quaternion"),
        (
            {"start": {"ram.position": [[0], [0]]}, "parameters": {"mass_scale": [1]}},
            "has 2 rollouts",
        ),
        ({"parameters": {"mass_scale.cub": 1}}, 'Did you mean "cube"'),
        ({"parameters": {"mass": 1}}, "parameters: mass: "),
        ({"parameters": {"mass_scale.cube": -1}}, "from 0.01 to 100"),
        ({"parameters": {"mass_scale": 1, "mass_scale.cube": 2}}, "already sets this"),
        ({"parameters": {"lighting": 1}}, "does not change the motion"),
        ({"parameters": {"start.bodies.cube.x": 0.1}}, "give this in `start`"),
    ],
)
def test_bad_input_is_named(ram, arguments, message):
    with pytest.raises(InputError, match=message):
        ram.rollout(**{"seconds": 0.1} | arguments)
