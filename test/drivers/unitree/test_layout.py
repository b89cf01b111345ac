"""The G1's messages against Unitree's published types and CRC, and cyclonedds's own serialiser."""

import contextlib
import hashlib
import os
import random
import socket
import struct

import numpy as np
import pytest
from g1 import STATION, needs_data
from hypothesis import given
from hypothesis import strategies as st

from robot_io.errors import DeviceError, InputError
from robot_io.station.resolve.load import load_station
from robot_io_drivers.unitree import dds, emulated_messages, link
from robot_io_drivers.unitree.layout import BUTTONS, COMMAND, JOINTS, STATE, crc


def slow_crc(data):
    value = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", data):
        value ^= word
        for _ in range(32):
            value = (value << 1 ^ (0x104C11DB7 if value >> 31 else 0)) & 0xFFFFFFFF
    return value


@given(st.binary(max_size=64))
def test_the_crc_is_the_bit_by_bit_one(data):
    words = data[: len(data) // 4 * 4]
    assert crc(words) == slow_crc(words)
    if words:
        assert emulated_messages.Checksum(len(words)).of(words) == slow_crc(words)


def test_a_command_is_that_of_unitrees_sdk():
    """The figures are from its message classes and its CRC, in unitree_sdk2 1.0.1."""
    assert crc(bytes(1000)) == 0xFE172F9F
    command = COMMAND.blank()
    index = np.arange(29)
    command["mode_machine"] = 5
    motors = command["motors"][0, :29]
    motors["mode"] = 1
    motors["q"] = index / 256
    motors["dq"] = -index / 8
    motors["tau"] = index / 4
    motors["kp"] = 40 + index
    motors["kd"] = 1 + index / 16
    data = COMMAND.pack(command)
    assert int.from_bytes(data[-4:], "little") == 0x5877B4C
    assert hashlib.sha256(data).hexdigest().startswith("7fe5cc224329366e")
    received = emulated_messages.Messages().read_command(data)
    assert received.motors[8].tolist() == [1, 8 / 256, -1, 2, 48, 1.5]


@pytest.mark.parametrize("types", [dds.TYPES, emulated_messages.declared_types()])
def test_the_types_have_the_hashes_in_unitrees_headers(types):
    """From `type_info_blob` in unitree_sdk2's idl/hg/LowCmd_.hpp and LowState_.hpp."""
    infos = {topic: kind.__idl__.get_type_info() for topic, kind in types.items()}
    assert {t: i.minimal.typeid_with_size.type_id.value.hex() for t, i in infos.items()} == {
        "rt/lowcmd": "6569fc15f0d47aa8600b9e91fbbc",
        "rt/lowstate": "2f38296b52aa0230b92d378b1e39",
    }


def published_state():
    """Serialised by cyclonedds, with a CRC over the published C layout."""
    remote = struct.pack("<2xH5f16x", 1 << 5 | 1 << 9, 0.125, 0.25, 0.375, 0, 0.5)
    imu = ([1, 2, 3, 4], [5, 6, 7], [8, 9, 10], [11, 12, 13], 14)
    motors = [(1, i, -i, 0, 2 * i, [30, i], 48, [0, 0], i, [0] * 4) for i in range(35)]
    fields = np.hstack([1, 2, 0, 5, 777, *imu, *map(np.hstack, motors)]).tolist()
    raw = struct.pack("<2I2B2xI13fh2x" + "B3x4f2hf7I" * 35, *fields) + remote + bytes(16)
    kind = dds.TYPES[dds.STATES]
    motors = [dds.MotorState(*motor) for motor in motors]
    state = kind([1, 2], 0, 5, 777, dds.ImuState(*imu), motors, remote, [0] * 4, slow_crc(raw))
    return kind.__idl__.serialize(state)


VALID = published_state()


def test_a_state_reads_as_published():
    state = STATE.unpack(VALID)
    assert (state["tick"], state["mode_machine"]) == (777, 5)
    assert state["imu"]["gyroscope"].tolist() == [5, 6, 7]
    motor = state["motors"][JOINTS.index("right_knee_joint")]
    assert [motor[name] for name in ("q", "dq", "tau_est", "motorstate")] == [9, -9, 18, 9]
    remote = state["remote"]
    assert [remote[axis] for axis in ("lx", "rx", "ry", "ly")] == [0.125, 0.25, 0.375, 0.5]
    assert [name for bit, name in enumerate(BUTTONS) if remote["keys"] >> bit & 1] == ["L2", "B"]


@given(st.integers(0, len(VALID) - 1), st.integers(1, 255))
def test_a_damaged_state_is_refused_unless_only_its_padding_is(place, bits):
    damaged = bytearray(VALID)
    damaged[place] ^= bits
    state = STATE.unpack(bytes(damaged))
    is_padding = place in (2, 3, 14, 15, 75) or (
        128 <= place < 2032 and (place - 128) % 56 in (1, 2, 3)
    )
    assert (state is not None) == is_padding
    assert state is None or state.tobytes() == STATE.unpack(VALID).tobytes()


@given(st.integers(0, len(VALID) - 1), st.integers(0, 2**32))
def test_a_part_of_a_state_or_noise_is_no_state(cut, seed):
    noise = random.Random(seed).randbytes(len(VALID))
    for data in (VALID[:cut], VALID[cut + 1 :], VALID + noise[: cut + 1], VALID[:4] + noise[4:]):
        assert STATE.unpack(data) is None


@needs_data
def test_on_hardware_there_is_no_default_interface(write):
    with pytest.raises(InputError, match="needs `interface`"):
        load_station(str(write("g1.yaml", STATION)), {"": "hardware"})
    with pytest.raises(DeviceError, match=r'no network interface "absent0"; there are: .*lo'):
        link.Link("absent0", 231, dds.TYPES)


def test_on_loopback_no_other_interface_has_arrived():
    opened = link.Link("lo", 232, dds.TYPES)
    bound = []
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError), socket.fromfd(descriptor, socket.AF_INET, 0) as found:
            is_udp = found.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE) == socket.SOCK_DGRAM
            if is_udp and found.getsockname()[1] >= 7400 + 250 * 232:
                bound.append(found.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
    opened.close()
    assert len(bound) >= 2 and set(bound) == {b"lo\0"}
