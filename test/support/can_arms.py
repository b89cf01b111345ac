"""Helpers for the tests of the Piper and the YAM."""

import numpy as np
import pytest

from robot_io.hal import DeviceError, Setpoint
from robot_io.timing import clock


def hold(rig):
    """Powers it where it is, and leaves it holding. Returns the world's joints."""
    position = rig.fresh().position
    rig.setpoint = Setpoint(mode="position", position=position, velocity=0 * position)
    rig.until(lambda: rig.latest.target is not None, "power")
    rig.setpoint = None
    rig.driver.stop(rig.device, "hold", clock.now())
    return rig.world.joints(rig.device.joints)


def until_fault(rig, text):
    rig.until(lambda: rig.latest.fault, "a fault")
    assert text in rig.latest.fault
    with pytest.raises(DeviceError, match=text):
        rig.driver.write(rig.device, Setpoint(mode="position", position=np.zeros(6)), clock.now())


def reset(rig):
    rig.driver.clear_fault(rig.device)
    rig.until(lambda: not rig.fresh().fault, "the reset")
