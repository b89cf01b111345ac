"""The `ur` driver, with the real ur_rtde, against its emulator."""

import os

import numpy as np
import pytest
from controller_arms import Arm, assert_still, at, creep, get_going, reset, truth, wait_for_fault
from repeats import OF_THE_CONNECTION

from robot_io.conformance import Conformance, Rig
from robot_io.hal import DeviceError
from robot_io.timing import clock
from robot_io.timing.priority import highest_priority, threads_of

pytestmark = pytest.mark.realtime


class TestUr(Arm):
    station = "extends: ur5e"
    after_a_kill = "protective stop"  # from its watchdog
    stops = (
        ("protective_stop", "a protective stop"),
        ("safeguard", "a safeguard stop"),
        ("estop", "its emergency stop"),
    )
    identity = ("UR5", "20215500000", "5.11.0", 48)

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def unlocks_at_once(cls, shared_rig):
        """Or each stop by its watchdog would take 5 s to reset. The value outlasts the fault."""
        shared_rig.fresh()
        shared_rig.inject("protective_stop", 0)
        wait_for_fault(shared_rig, "protective")
        reset(shared_rig)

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
        rig.setpoint = at(rig.latest.position)
        before = truth(rig).position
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
    """As under `cpus: [N]`. The SDK spins until its other thread has an answer."""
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
    long_tests = OF_THE_CONNECTION
