import sys
import types

import pytest

from robot_io.hal import DeviceError
from robot_io_drivers.feetech.bus import load_sdk


def test_the_other_scservo_sdk_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "scservo_sdk", types.ModuleType("scservo_sdk"))
    with pytest.raises(DeviceError, match="uninstall feetech-servo-sdk"):
        load_sdk()
