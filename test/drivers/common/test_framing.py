"""The frame parsers of the force sensors and grippers: published packets, and any bytes at all."""

import binascii
import math
import struct
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymodbus.framer import FramerRTU

from robot_io.errors import DeviceError
from robot_io_drivers.ati import protocol as ati
from robot_io_drivers.bota import protocol as bota
from robot_io_drivers.common import modbus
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
PAGE = "<cfgcpf>1000</cfgcpf><cfgcpt>100</cfgcpt><scfgfu>{}</scfgfu><scfgtu>{}</scfgtu>"
briefly = settings(max_examples=40)
TEXT = st.binary(max_size=8).map(lambda data: data.decode(errors="replace"))
SETTINGS = ati.parse_settings(PAGE.format("N", "Nm"))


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
@given(st.lists(st.binary(max_size=80) | st.binary(min_size=36, max_size=36), max_size=8))
def test_any_datagram_gives_finite_readings_once(datagrams):
    records = ati.Records(SETTINGS)
    for datagram in datagrams:
        readings = records.parse(datagram)
        assert len(readings) <= (0 if len(datagram) % 36 else len(datagram) // 36)
        assert all(r.periods > 0 and all(map(math.isfinite, r.values)) for r in readings)
        assert len(datagram) > 36 or not records.parse(datagram)


@briefly
@given(TEXT, TEXT | st.floats().map(str))
def test_any_settings_page_gives_a_scale_or_an_error(unit, counts):
    try:
        settings = ati.parse_settings(PAGE.format(unit or "N", "Nm").replace("1000", counts))
    except DeviceError:
        return
    assert all(0 < scale < math.inf for scale in settings.scales)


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
    ("force", "torque", "newtons", "newton_metres"),
    [
        ("N", "N-mm", 1, 0.001),
        ("lbf", "lbf-in", 4.4482, 0.11298),
        ("kgf", "lbf-ft", 9.8066, 1.3558),
    ],
)
def test_ati_units(force, torque, newtons, newton_metres):
    records = ati.Records(ati.parse_settings(PAGE.format(force, torque)))
    (reading,) = records.parse(struct.pack(">3I6i", 1, 1, 0, 1000, 0, 0, 0, 0, -100))
    assert reading.values == pytest.approx([newtons, 0, 0, 0, 0, -newton_metres], rel=1e-4)


@pytest.mark.parametrize(
    ("product", "status", "saturated", "refused"),
    [
        ("Net F/T", 0x80020000, True, False),
        ("Net F/T", 0x80010000, False, False),
        ("Net F/T", 0xC0000000, False, True),
        ("Ethernet Axia", 0xC0000000, True, False),
        ("Ethernet Axia", 0x88000000, True, False),
        ("Ethernet Axia", 0x80000004, False, True),
    ],
)
def test_ati_status_words(product, status, saturated, refused):
    settings = ati.parse_settings(f"<prodname>{product}</prodname>" + PAGE.format("N", "Nm"))
    (reading,) = ati.Records(settings).parse(struct.pack(">3I24x", 1, 1, status))
    assert (reading.saturated, bool(reading.problem)) == (saturated, refused)


def test_ati_sequences_wrap_and_show_losses():
    records = ati.Records(SETTINGS)
    numbers = (2**32 - 2, 1, 0, 2)
    readings = [r for n in numbers for r in records.parse(struct.pack(">I32x", n))]
    assert [reading.periods for reading in readings] == [1, 3, 1]


AXIA = "<cfgcpf>1000000</cfgcpf><cfgcpt>1000000</cfgcpt><scfgfu>N</scfgfu><scfgtu>Nm</scfgtu>{}"


@pytest.mark.parametrize(
    "tags",
    [
        "<commrdtrate>500</commrdtrate>",
        "<prodname>Ethernet Axia</prodname><comrdtrate>500</comrdtrate>",
    ],
)
def test_an_axias_rate_and_the_status_codes_in_its_manual(tags):
    settings = ati.parse_settings(AXIA.format(tags))
    assert settings.period == 2_000_000

    def meaning(status):
        (reading,) = ati.Records(settings).parse(ati.RECORD.pack(1, 1, status, *[0] * 6))
        return "unusable" if reading.problem else "saturated" if reading.saturated else "good"

    assert {meaning(status) for status in (0, 0x00010000)} == {"good"}
    assert {meaning(status) for status in (0x88000000, 0xC0000000)} == {"saturated"}
    errors = (0x80000001, 0x80000002, 0x80000004, 0x80000008, 0x10000000, 0xA0000000)
    assert {meaning(status) for status in errors} == {"unusable"}


def test_a_tool_transformation_in_an_ati_is_refused_unless_the_station_knows_of_it():
    page = AXIA.format("<cfgtfx>0;0;120;0;0;0</cfgtfx>")
    with pytest.raises(DeviceError, match="tool_transform: true"):
        ati.parse_settings(page)
    assert ati.parse_settings(page, may_transform=True)


@pytest.mark.parametrize(
    ("status", "saturated", "usable"),
    [(1, False, True), (2, True, True), (4, False, False), (6, True, True), (8, False, False)],
)
def test_botas_status_bits(status, saturated, usable):
    """From the lowest: a late frame, over range, invalid, and raw."""
    reading, _ = bota.parse(bota_frame(bytes([status]) + bytes(33)))
    assert (reading.saturated, not reading.problem) == (saturated, usable)
