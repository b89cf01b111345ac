import mujoco
import pytest
from urdfs import inertial, joint, link, load, robot, said, station_file, turntable

import robot_io
from robot_io.sim.dynamics import ActuatorDynamics

WEIGHT = 2 * 9.81 * 0.5  # N m
SAG = WEIGHT / (50 / 0.05)


def boom(**limits):
    """2 kg at 0.5 m from a level axis."""
    return turntable(inertial(2, "0.5 0 0"), axis="0 1 0", **limits)


def held(write, model, keys="", arm="", name="robot.urdf"):
    """The joint's state after it was told to stay level."""
    path = station_file(write, model, keys, f"arm: {{kind: arm, {arm}}}", name)
    with robot_io.start(path, clock="lockstep") as running:
        running.command("arm", position=0)
        running.sleep(0.8)
        return running.observe()["arm"]


@pytest.mark.parametrize(
    "keys",
    [
        "",
        "dynamics: {arm: {delay: 0.01}}",
        "dynamics: {arm: {damping: 0.1, gravity_compensation: true}}",
    ],
)
def test_a_urdf_arm_holds_itself_up_and_reports_the_effort_for_that(write, keys):
    state = held(write, boom(), keys)
    assert state.position[0] == pytest.approx(0, abs=1e-5)
    assert state.effort[0] == pytest.approx(-WEIGHT, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "arm"),
    [
        ("dynamics: {arm: {damping: 0.1}}", ""),
        ("", "gravity_compensation: false"),
        ("", "gains: {kp: 1000, kd: 50}"),
    ],
)
def test_it_sags_with_a_fit_or_when_the_station_says_so(write, keys, arm):
    assert held(write, boom(), keys, arm).position[0] == pytest.approx(SAG, rel=0.01)


def test_an_mjcfs_own_actuator_sags_unless_the_station_asks(write):
    model = """<mujoco><worldbody><body><joint name="turn" axis="0 1 0"/>
      <geom size="0.1" pos="0.5 0 0" mass="2"/></body></worldbody>
      <actuator><position joint="turn" kp="1000" kv="40"/></actuator></mujoco>"""
    assert held(write, model, name="a.xml").position[0] == pytest.approx(SAG, rel=0.01)
    asked = held(write, model, arm="gravity_compensation: true", name="a.xml")
    assert asked.position[0] == pytest.approx(0, abs=1e-5)


def test_a_leader_carries_its_mimics_weight(write):
    model = robot(
        link("base"),
        link("plate", inertial()),
        link("boom", inertial(2, "0.5 0 0")),
        joint("turn", "base", "plate"),
        joint("tilt", "base", "boom", axis="0 1 0", more='<mimic joint="turn" multiplier="-2"/>'),
    )
    assert held(write, model).position[0] == pytest.approx(0, abs=1e-4)


def test_it_falls_when_it_is_limp_or_given_no_effort(write):
    path = station_file(write, boom())
    for let_go in (lambda r: r.relax(rest=False), lambda r: r.command("arm", effort=0)):
        with robot_io.start(path, clock="lockstep") as running:
            let_go(running)
            running.sleep(0.15)
            assert running.observe()["arm"].position[0] > 0.1


def test_a_models_effort_that_cannot_lift_it_is_raised_and_the_users_own_is_kept(write):
    assert "stronger: turn (1, and needs 9." in said(load(write, boom(effort=1)))
    assert held(write, boom(effort=1)).position[0] == pytest.approx(0, abs=1e-4)
    assert held(write, boom(), arm="limits: {effort: 9}").position[0] > 0.1


def test_a_stored_model_that_has_no_mark_gets_none():
    model = mujoco.MjModel.from_xml_string(
        """<mujoco><worldbody><body><joint name="j"/><geom size="1"/></body></worldbody>
        <actuator><general name="servo/j" joint="j"/></actuator></mujoco>"""
    )
    assert not ActuatorDynamics(model, []).gravity.is_needed


def test_asking_for_it_beside_a_fit_is_noted(write):
    arm = "arm: {kind: arm, gravity_compensation: true}"
    assert "`dynamics` don't say so" in said(
        load(write, boom(), "dynamics: {arm: {damping: 1}}", arm)
    )
