"""Damiao's frames, against I2RT's motor layer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robot_io_drivers.yam import damiao, emulator
from robot_io_drivers.yam.damiao import DM4310, DM4340, Command, Register, Reply


def as_received(frame, model):
    return emulator._Motor(1 if model == DM4340 else 4, joint=None)._goal(frame)


@pytest.mark.parametrize(
    ("model", "command", "sent"),
    [  # what I2RT's DMSingleMotorCanInterface.set_control sends
        (DM4340, (1, 0, 80, 5, 0), "8a3c7ff28ffff7ff"),
        (DM4340, (2.1, -3, 80, 2, 7.5), "958059928f666a23"),
        (DM4310, (-0.7, 2.5, 10, 1.5, -1.2), "78d48aa0514cc709"),
        (DM4310, (3.08, -15.47, 463.97, 5, 10), "9f893dfed7ffffff"),
    ],
)
def test_a_command_is_the_makers(model, command, sent):
    assert Command(*command).pack(model).hex() == sent
    steps = np.divide([25, 2 * model.speed, 500, 5, 2 * model.torque], [65535, *[4095] * 4])
    assert (np.abs(np.subtract(as_received(bytes.fromhex(sent), model), command)) < steps).all()


@pytest.mark.parametrize(
    ("model", "frame", "meaning"),
    [  # what its parse_recv_message makes of them
        (DM4340, "113906a7c83d71d4", (1, -6.93122, 3.10867, 0.84103, 113, 212)),
        (DM4310, "110b59f4e6439f25", (1, -11.39181, 27.40659, -2.17094, 159, 37)),
    ],
)
def test_a_reply_means_what_it_does_to_the_maker(model, frame, meaning):
    assert damiao.parse(bytes.fromhex(frame), 1, model) == pytest.approx(meaning, abs=1e-5)


@given(st.binary(max_size=10) | st.binary(min_size=7, max_size=7).map(lambda b: b"\x13" + b))
def test_any_bytes_are_nothing_or_an_answer_of_that_motor(data):
    answer = damiao.parse(data, 3, DM4340)
    assert (answer is None) == (len(data) != 8 or data[0] % 16 != 3)
    if isinstance(answer, Reply):
        assert abs(answer.position) <= 12.5


@given(
    st.sampled_from([damiao.READ, damiao.WRITE]),
    st.integers(0, 255),
    st.binary(min_size=4, max_size=4),
)
def test_a_registers_answer_is_never_a_position(action, address, value):
    answer = damiao.parse(damiao.service(5, action, address, value), 5, DM4310)
    assert isinstance(answer, Register) and answer == (address, value)


@given(st.lists(st.floats(-1e9, 1e9), min_size=5, max_size=5))
def test_a_value_out_of_range_does_not_spill_into_another(values):
    ranges = [(-12.5, 12.5), (-30, 30), (0, 500), (0, 5), (-10, 10)]
    received = as_received(Command(*values).pack(DM4310), DM4310)
    for value, given_, (low, high) in zip(received, values, ranges, strict=True):
        assert value == pytest.approx(min(max(given_, low), high), abs=(high - low) / 4000)
