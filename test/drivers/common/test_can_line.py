"""The host's end of a CAN bus, and station files that do not fit one."""

import can
import numpy as np
import pytest
from can_arms import hold, until_fault
from hypothesis import given
from hypothesis import strategies as st

from robot_io.conformance import Rig
from robot_io.errors import DeviceError, InputError
from robot_io.hal import Setpoint
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io_drivers.common.can_line import CanLine


def virtual(channel):
    return can.Bus(channel, "virtual", ignore_config=True)


FRAMES = st.builds(
    can.Message,
    arbitration_id=st.integers(0, 0x7FF),
    data=st.binary(max_size=8) | st.binary(min_size=8, max_size=8),
    is_extended_id=st.booleans(),
    is_error_frame=st.booleans(),
    timestamp=st.floats(0, 1e10),
)


@given(st.lists(FRAMES, max_size=8))
def test_only_valid_frames_pass_and_no_wall_clock_moves_their_stamps(messages):
    began = clock.now()
    line = CanLine("frames", lambda: [virtual("frames")])
    with can.Bus("frames", "virtual", ignore_config=True, preserve_timestamps=True) as device:
        for message in messages:
            device.send(message)
    frames = line.receive()
    line.close()
    valid = [m for m in messages if m.dlc == 8 and not (m.is_extended_id or m.is_error_frame)]
    assert [frame[:2] for frame in frames] == [(m.arbitration_id, m.data) for m in valid]
    assert line.lost["bad_packets"] == len(messages) - len(valid)
    assert all(began <= frame.stamp <= clock.now() for frame in frames)


def test_an_adapter_that_goes_away_is_named_and_opened_again():
    opened = []
    line = CanLine("arm0", lambda: opened.append(virtual("arm0")) or opened[-1:])
    opened[0].shutdown()
    with pytest.raises(DeviceError, match="ip link set arm0 up"):
        line.receive()
    clock.sleep(0.26)
    line.receive()
    with virtual("arm0") as device:
        device.send(can.Message(arbitration_id=17, data=bytes(8), is_extended_id=False))
    assert [frame.id for frame in line.receive()] == [17]
    line.close()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: piper", "needs `channel`"),
        ("extends: yam\ndevices: {arm: {hardware: {channel: a b}}}", "hardware.channel"),
        ("extends: piper\ndevices: {arm: {rate: 500, hardware: {channel: a}}}", "at most 200 Hz"),
        ("extends: yam\ndevices: {arm: {rate: 2, hardware: {channel: a}}}", "Raise `rate`"),
    ],
)
def test_a_station_that_does_not_fit_the_arm_is_refused(text, message, write):
    with pytest.raises(InputError, match=message):
        load_station(str(write("arm.yaml", text)), {"": "hardware"})


@pytest.mark.realtime
@pytest.mark.parametrize("station", ["piper", "yam"])
def test_a_motion_that_was_cut_off_is_not_taken_up_again(station):
    with Rig(station, "arm") as rig:
        position = hold(rig).position
        rig.setpoint = Setpoint(mode="position", position=position, velocity=np.full(6, 0.01))
        rig.inject("silence")
        rig.until(lambda: rig.error, "the silence")
        for _ in range(round(0.1 * rig.device.rate)):  # counted, since a stall would cut it short
            rig.tick()
        rig.inject("none")
        until_fault(rig, "cut off in a motion")
