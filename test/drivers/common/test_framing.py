"""The serial frame parsers of the force sensors and grippers: published packets, and any bytes."""

import binascii
import math
import struct
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymodbus.framer import FramerRTU

from robot_io_drivers.ati import protocol as ati
from robot_io_drivers.bota import protocol as bota
from robot_io_drivers.common import modbus
from robot_io_drivers.dynamixel import packets as dynamixel
from robot_io_drivers.feetech import packets as feetech
from robot_io_drivers.inspire import protocol as inspire
from robot_io_drivers.inspire.emulator import request_framer
from robot_io_drivers.robotiq.protocol import Status
from robot_io_drivers.robotiq_ft import protocol as robotiq_ft


def modbus_frame(body):
    return body + FramerRTU.compute_CRC(body).to_bytes(2, "big")


def bota_frame(body):
    """X-25 is the mirror image of the CRC that binascii has."""
    crc = binascii.crc_hqx(bytes(int(f"{byte:08b}"[::-1], 2) for byte in body), 0xFFFF)
    return b"\xaa" + body + struct.pack("<H", int(f"{crc:016b}"[::-1], 2) ^ 0xFFFF)


def inspire_frame(data):
    body = bytes.fromhex("01 0F 11 0A 06") + data
    return b"\x90\xeb" + body + bytes([sum(body) % 256])


FORMATS = {
    "bota": (bota.framer, 34, bota_frame),
    "robotiq_ft": (robotiq_ft.framer, 12, lambda data: modbus_frame(b"\x20\x4e" + data)),
    "robotiq": (modbus.read(9, 2000, 3).framer, 6, lambda data: modbus_frame(b"\t\x03\x06" + data)),
    "inspire": (inspire.read(1, 1546, 12).framer, 12, inspire_frame),
}
briefly = settings(max_examples=40)


def pieces(data, cuts):
    ends = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [data[start:end] for start, end in pairwise(ends)]


@pytest.mark.parametrize("name", FORMATS)
@briefly
@given(seed=st.integers(0, 2**32), cuts=st.lists(st.integers(0, 999), max_size=9))
def test_exactly_the_undamaged_frames_are_found_wherever_the_stream_is_split(name, seed, cuts):
    make_framer, size, build = FORMATS[name]
    stream = b""
    valid = []
    random = Random(seed)
    for _ in range(6):
        frame = bytearray(build(random.randbytes(size)))
        if random.random() < 0.4:
            frame[random.randrange(len(frame))] ^= random.randrange(1, 256)
        else:
            valid.append(frame)
        stream += random.randbytes(random.randrange(4)) + frame[: random.randrange(3)] + frame
    framer = make_framer()
    assert [frame for piece in pieces(stream, cuts) for frame in framer.feed(piece)] == valid


@pytest.mark.parametrize("name", FORMATS)
@briefly
@given(parts=st.lists(st.binary(max_size=40), max_size=6), cuts=st.lists(st.integers(0, 999)))
def test_any_bytes_after_a_header_give_no_invalid_frame(name, parts, cuts):
    make_framer, size, build = FORMATS[name]
    end = len(build(bytes(size))) - (1 if name == "inspire" else 2)
    header = build(bytes(size))[: end - size]
    framer = make_framer()
    stream = b"".join(header + part for part in parts) + bytes(40) + build(b"\x01" * size)
    frames = [frame for piece in pieces(stream, cuts) for frame in framer.feed(piece)]
    assert all(frame == build(frame[end - size : end]) for frame in frames)
    assert frames[-1] == build(b"\x01" * size)


@briefly
@given(st.binary(min_size=34, max_size=34))
def test_a_bota_reading_is_finite_and_calibrated_or_has_a_problem(body):
    reading, _ = bota.parse(bota_frame(body))
    assert reading.problem or (all(map(math.isfinite, reading.values)) and not body[0] & 8)


@briefly
@given(st.lists(st.binary(max_size=20), max_size=6), st.lists(st.integers(0, 999), max_size=9))
def test_the_emulators_take_any_request(bodies, cuts):
    server = modbus.Server(9, lambda *_: b"ab", lambda *_: None)
    framer = request_framer()
    stream = b"".join(modbus_frame(b"\t" + body) + b"\xeb\x90" + body for body in bodies)
    for piece in pieces(stream, cuts):
        assert all(reply == modbus_frame(reply[:-2]) for reply in server.replies(piece))
        assert all(len(frame) == frame[3] + 5 > 8 for frame in framer.feed(piece))


def test_published_packets():
    assert bota.crc(b"123456789") == b"\x6e\x90"  # X-25's check value
    assert ati.REQUEST.pack(ati.HEADER, ati.START, 0) == bytes.fromhex("12 34 00 02 00 00 00 00")
    assert modbus.read(9, 2000, 3).data == bytes.fromhex("09 03 07 D0 00 03 04 0E")
    opening = bytes.fromhex("09 10 03 E8 00 03 06 09 00 00 00 FF FF 72 19")
    assert modbus.write(9, 1000, opening[7:13]).data == opening
    (grasped,) = modbus.read(9, 2000, 3).framer().feed(bytes.fromhex("090306B90000FFBD001D7C"))
    assert Status.parse(grasped[3:-2]) == (True, 3, 2, 0, 255, 189)
    assert inspire.read(1, 1546, 12).data == bytes.fromhex("EB 90 01 04 11 0A 06 0C 32")
    goals = inspire.SHORTS.pack(100, 100, 100, 100, 1000, 0)
    assert inspire.write(1, 1486, goals).data == bytes.fromhex(
        "EB 90 01 0F 12 CE 05 64 00 64 00 64 00 64 00 E8 03 00 00 70"
    )


@pytest.mark.parametrize(
    ("status", "saturated", "usable"),
    [(1, False, True), (2, True, True), (4, False, False), (6, True, True), (8, False, False)],
)
def test_botas_status_bits(status, saturated, usable):
    """From the lowest: a late frame, over range, invalid, and raw."""
    reading, _ = bota.parse(bota_frame(bytes([status]) + bytes(33)))
    assert (reading.saturated, not reading.problem) == (saturated, usable)


@pytest.mark.parametrize("protocol", [dynamixel, feetech])
@given(st.data())
def test_a_parser_gives_exactly_what_was_sent_however_it_is_split(protocol, source):
    awkward = st.lists(st.sampled_from([0xFF, 0xFD, 0, 7]), max_size=12).map(bytes)
    sent = source.draw(st.lists(st.tuples(st.integers(0, 254), st.integers(1, 0x8A), awkward)))
    gaps = st.binary(max_size=5).map(lambda noise: noise.replace(b"\xff", b""))
    stream = b"".join(source.draw(gaps) + protocol.packet(*fields) for fields in sent)
    cuts = sorted(source.draw(st.lists(st.integers(0, len(stream)))))
    parser = protocol.Parser()
    pieces = (stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
    assert [packet for piece in pieces for packet in parser.feed(piece)] == sent


@pytest.mark.parametrize("protocol", [dynamixel, feetech])
@given(st.lists(st.binary(max_size=9) | st.sampled_from([b"\xff\xff", b"\xff\xff\xfd\x00"])))
def test_a_parser_finds_no_packet_that_is_not_there(protocol, pieces):
    parser = protocol.Parser()
    for packet in (packet for piece in pieces for packet in parser.feed(piece)):
        assert protocol.packet(*packet) in b"".join(pieces)
