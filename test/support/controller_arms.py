"""What the tests of arms with a controller share: helpers, and tests besides the common suite."""

import os
import signal
from typing import ClassVar

import numpy as np
import pytest

from robot_io.conformance import Conformance
from robot_io.hal import DeviceError, Setpoint
from robot_io.timing import clock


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
