"""The common suite, and on the same rigs what an arm with a controller must do besides."""

import os
import signal
import socket
from typing import ClassVar

import numpy as np
import pytest

from robot_io.conformance import Conformance, Rig
from robot_io.hal import DeviceError, Setpoint
from robot_io.timing import clock
from robot_io.timing.priority import highest_priority, threads_of

pytestmark = pytest.mark.realtime


def at(position, velocity=0.0):
    position = np.array(position, float, ndmin=1)
    return Setpoint(mode="position", position=position, velocity=0 * position + velocity)


def truth(rig):
    return rig.world.joints(rig.device.joints)


def creep(rig, until, what):
    """Streams a slow motion. Returns the true positions on the way."""
    start = truth(rig).position
    began = clock.now()
    seen = []

    def step():
        seen.append(truth(rig).position)
        rig.setpoint = at(start + 0.1 * (clock.now() - began) / clock.SECOND, 0.1)
        return until(np.abs(seen[-1] - start).max())

    rig.until(step, what)
    return np.array(seen)


def get_going(rig):
    return creep(rig, lambda moved: moved > 0.005, "it to move")


def assert_still(rig):
    """Whatever it is sent."""
    rig.until(lambda: np.abs(truth(rig).velocity).max() < 0.005, "it to stop")
    before = truth(rig).position
    rig.run(0.1)
    assert truth(rig).position == pytest.approx(before, abs=0.002)


def reset(rig):
    rig.setpoint = None
    rig.driver.clear_fault(rig.device)
    rig.until(lambda: not rig.latest.fault, "the reset")


class Arm(Conformance):
    device = "arm"
    stops: tuple
    """Faults to inject, and what each is called."""
    values: ClassVar = {"protective_stop": [0]}
    identity: tuple

    def test_it_says_what_it_is(self, rig):
        (said,) = rig.driver.identify(rig.device)
        assert (said.model, said.serial, said.firmware, said.supply) == self.identity
        assert not said.problem and not rig.driver.report(rig.device).warning

    def test_each_stop_is_named_and_lasts_until_a_reset(self, rig):
        for fault, name in self.stops:
            get_going(rig)
            rig.inject(fault, *self.values.get(fault, ()))
            creep(rig, lambda _: rig.latest.fault, fault)
            rig.inject("none")
            rig.setpoint = at(truth(rig).position + 0.05)
            assert_still(rig)
            assert name in rig.fresh().fault
            reset(rig)

    def test_a_frozen_controller_is_noticed_by_its_clock(self, rig):
        get_going(rig)
        rig.inject("freeze")
        frozen = clock.now()
        rig.until(lambda: "frozen" in rig.error, "the freeze to be noticed", timeout=0.9)
        assert rig.latest.stamp < frozen + clock.SECOND // 50
        rig.inject("none")
        assert rig.fresh().fault
        rig.setpoint = at(truth(rig).position + 0.05)
        assert_still(rig)

    def test_it_refuses_a_jump_and_efforts(self, rig):
        rig.driver.stop(rig.device, "hold", clock.now())
        with pytest.raises(DeviceError, match="would jump"):
            rig.driver.write(rig.device, at(rig.latest.position + 1), clock.now())
        with pytest.raises(DeviceError, match="not effort commands"):
            rig.driver.write(rig.device, Setpoint(mode="effort", effort=np.zeros(6)), clock.now())

    def test_it_stops_when_its_sdk_is_killed_and_comes_back_idle(self, rig):
        get_going(rig)
        os.kill(rig.driver._session._process.pid, signal.SIGKILL)
        rig.until(lambda: "status -9" in rig.error, "the loss to be noticed")
        assert_still(rig)
        wait_for_fault(rig, self.after_a_kill)
        assert rig.driver.report(rig.device).lost["connections"] >= 1
        assert_still(rig)
        reset(rig)
        get_going(rig)
        rig.driver.stop(rig.device, "hold", clock.now())


def wait_for_fault(rig, name):
    rig.until(lambda: name in rig.latest.fault, name)


class TestUr(Arm):
    station, after_a_kill = "extends: ur5e", "protective stop"  # from its watchdog
    stops = (
        ("protective_stop", "a protective stop"),
        ("safeguard", "a safeguard stop"),
        ("estop", "its emergency stop"),
    )
    identity = ("UR5", "20215500000", "5.11.0", 48)

    def test_limp_switches_it_off(self, rig):
        assert_switches_off(rig)

    def test_a_new_script_does_not_go_to_the_last_ones_setpoint(self, rig):
        get_going(rig)
        rig.setpoint = at(truth(rig).position + 0.2)
        rig.run(0.03)
        rig.setpoint = None
        rig.inject("protective_stop", 0)
        wait_for_fault(rig, "protective")
        assert_still(rig)
        reset(rig)
        rig.setpoint, before = at(rig.latest.position), truth(rig).position
        for _ in range(40):
            rig.tick()
            assert truth(rig).position == pytest.approx(before, abs=0.002)

    def test_the_pendant_is_heeded(self, rig):
        rig.driver.stop(rig.device, "hold", clock.now())
        rig.inject("slider", 0.4)
        rig.until(lambda: "40%" in rig.driver.report(rig.device).warning, "the warning")
        rig.inject("local")
        seen = creep(rig, lambda _: "local control" in rig.latest.fault, "the refusal")
        assert np.ptp(seen, axis=0).max() < 0.02
        rig.inject("none")
        reset(rig)
        get_going(rig)


def assert_switches_off(rig):
    get_going(rig)
    rig.setpoint = None
    rig.driver.stop(rig.device, "limp", clock.now())
    wait_for_fault(rig, "it is off or braked")
    rig.inject("pendant")
    rig.run(0.05)
    reset(rig)


def test_polyscope_x_is_driven_with_no_dashboard():
    with Rig("ur5e", "arm") as rig:
        rig.inject("polyscope_x")
        rig.reopen()
        assert rig.driver.identify(rig.device)[0].firmware == "10.12.0"
        rig.fresh()
        rig.inject("local")
        creep(rig, lambda _: "local control" in rig.latest.fault, "the refusal")
        rig.inject("local", seconds=0.001)
        reset(rig)
        for fault, name in (("safeguard", "safeguard"), ("protective_stop", "protective")):
            get_going(rig)
            rig.inject(fault, 0.5, seconds=0.2)  # the reset has to wait for as long as it is locked
            wait_for_fault(rig, name)
            rig.run(0.25)
            assert_still(rig)
            assert name in rig.latest.fault
            reset(rig)
        assert_switches_off(rig)
        rig.inject("polyscope_x", 10)
        with pytest.raises(DeviceError, match=r"Update it to 10\.12"):
            rig.reopen()


@pytest.mark.skipif(not highest_priority(), reason="real-time priority is not permitted")
def test_a_ur_starts_at_once_when_its_sdk_has_a_priority_and_one_cpu():
    """As under `cpus: [N]`. The SDK spins until its other thread has received the controller."""
    with Rig("ur5e", "arm") as rig:
        rig.fresh()
        for thread in threads_of(rig.driver._session._process.pid):
            os.sched_setaffinity(thread, [min(os.sched_getaffinity(0))])
            os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(2))
        creep(rig, lambda moved: rig.error or rig.latest.fault or moved > 0.02, "it to move")
        assert not (rig.error or rig.latest.fault)


class TestUrForceSensor(Conformance):
    station = "extends: ur5e"
    device = "wrist_ft"
    tolerance = 0.05


class TestXarm(Arm):
    station = "extends: xarm7"
    after_a_kill = "connection was lost"
    stops = (("error", "C31 (Collision"), ("estop", "C1 (The Emergency Stop"))
    identity = ("xArm 7", "XS1305", "2.5.0", None)

    def test_limp_brakes_it_until_the_next_command(self, rig):
        get_going(rig)
        rig.setpoint = None
        rig.driver.stop(rig.device, "limp", clock.now())
        assert_still(rig)
        with socket.create_connection((rig.driver._host, 10502)) as line:
            line.sendall(bytes.fromhex("0001 0002 0002 0c00"))  # start, as another program might
            assert line.recv(8)[7] & 0x10, "its motors are still enabled"
        get_going(rig)

    def test_it_makes_up_no_distance_after_an_estop(self, rig):
        rig.driver.stop(rig.device, "hold", clock.now())
        rig.run(0.1)
        before = truth(rig).position
        rig.setpoint = at(before + 0.08)
        rig.tick()
        rig.driver.interrupt(rig.device)
        assert "before it had joined" in rig.run(0.25)[-1].fault
        assert truth(rig).position == pytest.approx(before, abs=0.01)

    def test_a_motion_is_not_taken_up_again_after_a_stall(self, rig):
        get_going(rig)
        clock.sleep(0.3)
        rig.setpoint = at(truth(rig).position + 0.05, 0.1)
        assert_still(rig)
        assert "broke off" in rig.fresh().fault


class TestFranka(Arm):
    station = "extends: fr3"
    after_a_kill = "communication_constraints_violation"
    stops = (("reflex", "(cartesian_reflex)"), ("estop", "user stop"))
    identity = ("fr3", "", "", None)

    def test_it_says_that_it_cannot_go_limp(self, rig):
        with pytest.raises(DeviceError, match="Lock its joints in Desk"):
            rig.driver.stop(rig.device, "limp", clock.now())


def test_an_xarm_of_the_1305_series_may_go_to_the_stations_limits(write):
    with Rig(write("s.yaml", "extends: xarm7\nscene: null"), "arm") as rig:
        limits = rig.device.limits
        start = rig.fresh().position
        goal = start.copy()
        goal[[1, 3]] = limits.lower[1], limits.lower[3]
        get_going(rig)
        for position in np.linspace(start, goal, 80):
            rig.setpoint = at(position)
            rig.tick()
        rig.until(lambda: rig.latest.fault or rig.latest.target[3] < goal[3] + 1e-4, "the end")
        assert not rig.latest.fault
        rig.setpoint = at(goal - 0.02)
        wait_for_fault(rig, "ends at")


class TestXarmGripper(Conformance):
    station = "extends: xarm7"
    device = "gripper"
    tolerance = 0.001

    def test_its_error_lasts_until_a_reset(self, rig):
        rig.inject("gripper_error")
        wait_for_fault(rig, "11 (Gripper Current Overlimit)")
        rig.setpoint = at(0.03)
        assert_still(rig)
        reset(rig)
        self._go(rig, np.array([0.03]))

    def test_a_failed_read_is_not_taken_for_shut(self, rig):
        rig.inject("gripper_unplug")
        rig.until(lambda: "the gripper is" in rig.error, "it to be missed")
        assert all(sample.position[0] > 0.02 for sample in rig.samples)


class TestFrankaHand(Conformance):
    station = "extends: fr3\ndevices: {gripper: {rate: 20}}"
    device = "gripper"
    tolerance = 0.001

    def test_it_does_not_set_off_for_where_a_stop_left_its_setpoint(self, rig):
        before = truth(rig).position
        rig.setpoint = at(0.02, -0.05)
        rig.setpoint.source = "policy"
        rig.tick()
        rig.setpoint = at(0.015)
        rig.run(0.3)
        assert truth(rig).position == pytest.approx(before, abs=0.001)
        rig.setpoint = at(before)
        rig.setpoint.source = "policy"
        rig.tick()

    def test_it_is_homed_only_by_a_reset_and_grasps_when_shut(self, rig):
        rig.inject("unhomed")
        wait_for_fault(rig, "not homed")
        assert_still(rig)
        reset(rig)
        rig.setpoint = at(0)
        rig.until(lambda: rig.latest.target is not None, "a grasp")
        assert truth(rig).position[0] < 0.001
