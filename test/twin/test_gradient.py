"""Gradients are those that central differences of whole rollouts give."""

import numpy as np
import pytest
from twins import AT_THE_CUBE, BESIDE, assert_true_gradient, sweep

from robot_io import InputError
from robot_io.twin import Twin

GRIPPER = """
<mujoco><worldbody>
  <body name="left"><joint name="left" type="slide" axis="1 0 0" range="-1 1" damping="1"/>
    <geom size="0.01" mass="0.1" contype="0"/></body>
  <body name="right" pos="0 0.1 0"><joint name="right" type="slide" axis="1 0 0" damping="1"/>
    <geom size="0.01" mass="0.1" contype="0"/></body>
</worldbody>
<equality><joint joint1="right" joint2="left" polycoef="0.01 -2 0 0 0"/></equality>
<actuator><position joint="left" kp="20" kv="1"/></actuator></mujoco>
"""


def miss(motion):
    return np.linalg.norm(motion["cube.position"][-1, :2] - [0.3, 0.2])


@pytest.mark.long
def test_sliding(table):
    gradient = assert_true_gradient(
        table,
        miss,
        commands={"cube.force": np.tile([0.02, 0.01, 0], (25, 1))},
        start={"cube.position": [0.3, 0, 0.0149], "cube.velocity": [0.5, 0.3, 0]},
        parameters={"contact_friction_scale": 0.4, "mass_scale.cube": 1.2},
    )
    assert gradient.motion["cube.position"][-1, 0] > 0.33


def test_pushing(table):
    gradient = assert_true_gradient(
        table,
        miss,
        commands=sweep(45),
        start=AT_THE_CUBE | {"cube.position": [0.215, -0.005, 0.0149]},
        parameters={"contact_friction_scale": 0.5, "devices.arm.kp_scale": 0.9},
    )
    assert gradient.motion["cube.position"][-1, 1] > 0.005


def test_through_delays_gravity_compensation_and_load_friction(write):
    station = """
extends: so101
servo_model: stiff
devices: {wrist: null, leader: null, arm: {servo: null, gravity_compensation: true}}
dynamics: {arm: {delay: 0.025, load_friction: 0.1, gravity_compensation: true}}
"""

    def loss(motion):
        reach = motion["arm.tool_position"][::3].sum() + motion["arm.tool_orientation"][-1, 1]
        felt = motion["wrist_ft.force"][4, 0] + motion["arm.effort"][2, 1]
        return reach + 0.01 * felt + np.sum(motion.commands["arm.position"] ** 2)

    assert_true_gradient(
        Twin(write("stiff.yaml", station)),
        loss,
        commands={"arm.position": BESIDE - 0.002 * np.arange(8)[:, None]},
        start={"arm.position": BESIDE, "arm.velocity": np.full(5, -0.1)},
        parameters={"mass_scale": 1.1, "devices.arm.damping_scale.shoulder_lift": 1.2},
    )


def test_a_start_moves_its_mimics_and_what_is_held(write):
    write("gripper.xml", GRIPPER)
    twin = Twin(write("a.yaml", "model: gripper.xml\ndevices: {jaws: {kind: hand, rate: 100}}"))

    def loss(motion):
        return motion["right.position"][:, 0].sum()

    start = {"jaws.position": [0.02], "jaws.velocity": [0.1]}
    gradient = assert_true_gradient(twin, loss, start=start, seconds=0.1)
    assert gradient.motion["right.joint_position"][0] == pytest.approx(-0.03)
    assert_true_gradient(twin, loss, start=start | {"jaws.target": [0.05]}, seconds=0.1)
    assert_true_gradient(twin, loss, commands={"jaws.effort": np.full((10, 1), 0.1)}, start=start)


@pytest.mark.parametrize(
    "loss",
    [
        lambda motion: motion["cube.position"][:, 0].max(),
        lambda motion: motion["cube.position"][:, :2].min(),
        lambda motion: np.linalg.norm(motion["cube.position"][:, :2] - [0.5, 0.1], axis=1).min(),
    ],
    ids=["farthest", "least of two axes", "closest"],
)
def test_a_loss_may_pick_one_of_many_equal_rows(ram, loss):
    assert_true_gradient(ram, loss, start={"cube.position": [0.2, 0.3, 0.0299]}, seconds=0.1)


def test_a_batch_has_a_gradient_for_each(ram):
    start = {"cube.velocity": [[0.3, 0, 0], [0.1, 0.2, 0]]}
    both = ram.gradient(miss, start=start, parameters={"mass_scale.cube": [1, 2]}, seconds=0.05)
    second = ram.gradient(
        miss,
        start={"cube.velocity": [0.1, 0.2, 0]},
        parameters={"mass_scale.cube": 2},
        seconds=0.05,
    )
    assert both.loss[1] == second.loss != both.loss[0]
    np.testing.assert_array_equal(both.start["cube.velocity"][1], second.start["cube.velocity"])


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda motion: motion["cube.position"][-1], r"one number, and gave an array .* \(3,\)"),
        (lambda motion: None, "one number, and gave None"),
        (lambda motion: np.float32(motion["qpos"].sum()), "double precision"),
        ({"ram.position": 0}, "loss: give a function"),
        (lambda motion: np.nan, "The loss is nan"),
        (lambda motion: motion["cube.postion"].sum(), 'Did you mean "cube.position"'),
    ],
)
def test_a_bad_loss_is_named(ram, loss, message):
    with pytest.raises(InputError, match=message):
        ram.gradient(loss, seconds=0.02)


def test_a_delay_has_no_slope(ram):
    with pytest.raises(InputError, match="has no slope"):
        ram.gradient(miss, parameters={"devices.ram.actuation_delay": 0.01}, seconds=0.02)
