"""The G1 through the unitree driver and its emulator."""

from types import SimpleNamespace

import numpy as np
import pytest
from g1 import DATA, STATION, needs_data
from processes import run, wait_for

import robot_io
from robot_io.conformance import Rig
from robot_io.emulation import inject
from robot_io.hal import DeviceError, Setpoint
from robot_io.timing import clock
from robot_io_drivers.unitree.driver import UnitreeDriver

pytestmark = [pytest.mark.realtime, needs_data]


@pytest.mark.station
def test_the_remote_stands_it_starts_the_imported_policy_steers_and_damps(write, tmp_path):
    station = write("g1.yaml", STATION)
    policy = tmp_path / "walk.yaml"
    source = DATA / "policy_g1_unitree_rl_lab"
    files = "--model", source / "policy.onnx", "--station", station, "--out", policy
    assert run("policy", "import", source / "deploy.yaml", *files).returncode == 0
    with robot_io.start(station, backend="emulated", policy=policy, enable=False) as robot:

        def press(chord, effect):
            inject("remote", chord)
            wait_for(lambda: effect(robot.status()))
            inject("remote", "none")
            wait_for(lambda: not any(robot.observe()["remote"].buttons))

        press("start", lambda status: "enable it first" in str(status["warnings"]))

        press("stand", lambda status: status["state"] == "active")
        elbow = robot.devices["legs"].joints.index("left_elbow_joint")
        assert abs(robot.devices["legs"].home[elbow] - 0.97) > 0.1
        wait_for(lambda: abs(robot.observe()["legs"].position[elbow] - 0.97) < 0.01)
        wait_for(lambda: "waiting to be started" in robot.status()["policy"]["reason"])
        assert robot.status()["state"] == "active"

        press("start", lambda status: status["policy"]["running"])
        inject("remote", "forward", 0.55)  # 0.5 m/s, past the dead zone
        start = robot.observe()["base"].position
        robot.sleep(3)
        forward, _, up = robot.observe()["base"].position - start
        assert 1.1 < forward < 1.6 and abs(up) < 0.05
        assert robot.status()["state"] == "active"

        press("damp", lambda status: status["state"] == "idle")
        wait_for(lambda: robot.observe()["base"].position[2] < 0.5)
        assert robot.observe()["legs"].target is None


def test_its_faults_are_named_and_its_stop_is_damping(write):
    with Rig(write("g1.yaml", STATION), "legs") as rig:
        joints = rig.world.joints(rig.device.joints)
        position = rig.fresh().position
        (identity,) = rig.driver.identify(rig.device)
        assert (identity.model, identity.supply) == ("G1, machine type 5", 51.5)
        rig.inject("freeze")
        rig.until(lambda: "is frozen: its tick stands" in rig.error, "the tick to be missed")
        rig.inject("none")
        rig.inject("motor", 0x400)
        rig.until(lambda: rig.fresh().fault, "a fault")
        rig.inject("none")
        assert "left_hip_pitch_joint has an encoder error" in rig.after(0.05).fault
        with pytest.raises(DeviceError, match="encoder"):
            rig.driver.write(rig.device, Setpoint(mode="position", position=position), clock.now())
        rig.driver.clear_fault(rig.device)
        assert not rig.fresh().fault

        rig.driver.stop(rig.device, "damp", clock.now())
        rig.run(0.05)
        rig.world.unpin()
        rig.until(lambda: np.abs(rig.latest.velocity).max() > 1, "it to sink")
        state = rig.latest
        assert np.polyfit(state.velocity, state.effort, 1)[0] == pytest.approx(-3, rel=0.2)
        assert np.abs(joints.position - position).max() > 0.02

        rig.inject("builtin")
        rig.until(lambda: "built-in controller" in rig.latest.fault, "the conflict to be named")
        with pytest.raises(DeviceError, match="debug mode"):
            rig.reopen()


def test_a_standby_holds_what_its_node_last_sent_and_powers_nothing(write, monkeypatch):
    with Rig(write("g1.yaml", STATION), "legs") as rig:
        # A process can make a DDS domain only once, so the standby shares the node's.
        shared = SimpleNamespace(__del__=lambda: None)
        monkeypatch.setattr("robot_io_drivers.unitree.link.Domain", lambda *_: shared)
        joints = rig.world.joints(rig.device.joints)
        goal = rig.fresh().position + 0.05
        gains = np.full(len(goal), 30.0)
        stiff = Setpoint(mode="pd", position=goal, kp=gains, kd=gains / 30)

        def held_after(last_act):
            spare = UnitreeDriver(rig.driver.connection)
            spare.stand_by()
            for _ in range(20):
                rig.fresh()
                last_act()
                clock.sleep(0.01)
            spare.open()
            spare.stop(rig.device, "hold", clock.now())
            clock.sleep(0.05)
            (state,) = spare.read(rig.device, clock.now())
            spare.close()
            rig.run(0.25)  # until it is no longer taken for another program
            rig.driver.clear_fault(rig.device)
            return state.target

        assert held_after(lambda: None) is None and not joints.powered.any()
        target = held_after(lambda: rig.driver.write(rig.device, stiff, clock.now()))
        assert target == pytest.approx(goal)
        assert held_after(lambda: rig.driver.stop(rig.device, "limp", clock.now())) is None
        assert not joints.powered.any()
