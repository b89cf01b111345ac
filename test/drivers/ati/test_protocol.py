"""ATI's records and settings page."""

import math
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_io.errors import DeviceError
from robot_io_drivers.ati import protocol as ati

PAGE = "<cfgcpf>1000</cfgcpf><cfgcpt>100</cfgcpt><scfgfu>{}</scfgfu><scfgtu>{}</scfgtu>"
briefly = settings(max_examples=40)
TEXT = st.binary(max_size=8).map(lambda data: data.decode(errors="replace"))
SETTINGS = ati.parse_settings(PAGE.format("N", "Nm"))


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
        if reading.problem:
            return "unusable"
        return "saturated" if reading.saturated else "good"

    assert {meaning(status) for status in (0, 0x00010000)} == {"good"}
    assert {meaning(status) for status in (0x88000000, 0xC0000000)} == {"saturated"}
    errors = (0x80000001, 0x80000002, 0x80000004, 0x80000008, 0x10000000, 0xA0000000)
    assert {meaning(status) for status in errors} == {"unusable"}


def test_a_tool_transformation_in_an_ati_is_refused_unless_the_station_knows_of_it():
    page = AXIA.format("<cfgtfx>0;0;120;0;0;0</cfgtfx>")
    with pytest.raises(DeviceError, match="tool_transform: true"):
        ati.parse_settings(page)
    assert ati.parse_settings(page, may_transform=True)
