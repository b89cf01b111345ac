"""MuJoCo's flexes move as in a running station, and have gradients."""

import numpy as np
import pytest
from paths import ROOT
from twins import assert_true_gradient

import robot_io
from robot_io.runtime.lockstep import START
from robot_io.timing.clock import SECOND
from robot_io.twin import Twin

SCENE = """
<mujoco><worldbody>
  <geom name="floor" type="plane" size="1 1 0.1" friction="0.4"/>
  <flexcomp name="sponge" type="grid" dim="3" count="2 2 2" spacing="0.04 0.04 0.04"
            pos="{x} 0 0.0225" radius="0.002" mass="0.05">
    <contact selfcollide="none" friction="0.4"/>
    <elasticity young="2e3" poisson="0.2" damping="0.002"/>
  </flexcomp>
</worldbody></mujoco>
"""
RAM = """
<mujoco><option integrator="implicitfast"/><worldbody>
  <body name="ram" pos="-0.035 0.003 0.025"><joint name="x" type="slide" axis="1 0 0" range="-1 1"/>
    <geom type="box" size="0.01 0.06 0.02" mass="0.2" friction="0.4"/></body>
</worldbody><actuator><position joint="x" kp="200" kv="10"/></actuator></mujoco>
"""
STATION = """
model: ram.xml
scene: sponge.xml
devices:
  ram: {kind: hand, rate: 100}
  corner: {kind: pose, mount: {link: sponge_7}, rate: 100}
dynamics: {ram: {kp_scale: 0.9}}
"""


@pytest.fixture
def station(write):
    write("sponge.xml", SCENE.format(x=0))
    write("ram.xml", RAM)
    return write("bench.yaml", STATION)


def test_a_pushed_sponge_moves_as_in_its_bag(station, tmp_path):
    with robot_io.start(station, clock="lockstep", record=tmp_path / "bags") as robot:
        robot.start_episode()
        robot.command("ram", position=0.04)
        robot.sleep(0.2)
        bag = robot.stop_episode()
    twin = Twin(station)
    recording = twin.read(bag)
    motion = twin.rollout(recording.commands)
    corner = recording.measured["corner.position"]
    np.testing.assert_allclose(motion["corner.position"], corner, atol=1e-9)
    np.testing.assert_allclose(motion["sponge.vertices"][:, 7], corner, atol=1e-9)
    widths = np.linalg.norm(
        motion["sponge.vertices"][:, 7] - motion["sponge.vertices"][:, 3], axis=1
    )
    assert np.ptp(corner[:, 0]) > 0.02
    assert np.ptp(widths) > 0.001


@pytest.mark.long
def test_the_gradient_passes_through_a_sponge(station):
    assert_true_gradient(
        Twin(station),
        lambda motion: motion["sponge.vertices"][-1, :, 0].mean(),
        commands={"ram.position": np.linspace(0.01, 0.04, 10)[:, None]},
        start={"qvel": np.zeros(25)},
        parameters={"mass_scale": 1.0},
    )


def test_a_built_in_arm_takes_a_soft_scene(write):
    write("sponge.xml", SCENE.format(x=0.3))
    text = f"extends: {ROOT}/examples/twin/table.yaml\nscene: sponge.xml\n"
    station = write("a.yaml", text + "devices: {cube: {mount: {link: sponge_7}}}")
    with robot_io.start(station, clock="lockstep") as robot:
        robot.command("gripper", position=0.5)
        robot.sleep(0.1)
        corner = robot.observe()["cube"]
    motion = Twin(station).rollout(seconds=corner.stamp - START / SECOND)
    np.testing.assert_allclose(motion["sponge.vertices"][-1, 7], corner.position, atol=1e-6)
