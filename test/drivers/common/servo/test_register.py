import pytest

from robot_io_drivers.dynamixel import table
from robot_io_drivers.feetech import table as sts


def test_negative_values_stay_small():
    assert table.CURRENT.decode(b"\xf7\xff", table.CURRENT.address) == -9
    assert table.POSITION.decode(b"\xff" * 4, table.POSITION.address) == -1
    assert sts.GOAL_POSITION.encode(-100) == b"\x64\x80"
    assert sts.LOAD.decode(b"\x09\x04", sts.LOAD.address) == -9
    with pytest.raises(OverflowError):
        sts.HOMING_OFFSET.encode(2048)
