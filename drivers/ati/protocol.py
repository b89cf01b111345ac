"""ATI's Raw Data Transfer records, and the settings page that gives their scale."""

import html
import math
import re
import struct
from typing import NamedTuple

from robot_io.hal import DeviceError, Identity, clock
from robot_io_drivers.common.force_stream import Reading

REQUEST = struct.Struct(">HHI")
RECORD = struct.Struct(">III6i")
HEADER = 0x1234
STOP = 0
START = 2
SETTINGS_PAGE = "/netftapi2.xml"

_ANY_ERROR = 1 << 31
_THRESHOLD_LATCHED = 1 << 16
_NET_FT_SATURATED = 1 << 17
_AXIA_SATURATED = 1 << 27 | 1 << 30
_AXIA_RATE = "commrdtrate"  # a Net F/T spells it with one m
_LBF = 4.4482216152605
_KGF = 9.80665
_INCH = 0.0254
_FORCE_UNITS = {"n": 1.0, "kn": 1e3, "lbf": _LBF, "klbf": 1e3 * _LBF, "kgf": _KGF}
_TORQUE_UNITS = {
    "nm": 1.0,
    "nmm": 1e-3,
    "knm": 1e3,
    "lbfin": _LBF * _INCH,
    "lbfft": _LBF * _INCH * 12,
    "kgfcm": _KGF / 100,
}


class Settings(NamedTuple):
    """What the settings page says."""

    scales: tuple[float, ...]
    """N or N m for one count of each axis."""
    period: int
    saturation_bits: int
    identity: Identity = Identity()


def parse_settings(page: str, may_transform: bool = False) -> Settings:
    fields = {tag: html.unescape(text) for tag, text in re.findall(r"<(\w+)>([^<]*)</", page)}

    def positive(tag: str, default: str = "") -> float:
        try:
            value = float(fields.get(tag, default))
        except ValueError:
            value = math.nan
        if not 1e-6 < value < math.inf:
            raise DeviceError(f"its settings have no usable `{tag}`. Is it an ATI sensor?")
        return value

    def unit(tag: str, known: dict[str, float]) -> float:
        given = fields.get(tag, "")
        name = re.sub("[^a-z]", "", given.lower())
        if name not in known:
            raise DeviceError(
                f"its unit {given[:20]!r} is not known. Choose N and Nm on its web page"
            )
        return known[name]

    force_counts = positive("cfgcpf")
    torque_counts = positive("cfgcpt")
    force = unit("scfgfu", _FORCE_UNITS)
    torque = unit("scfgtu", _TORQUE_UNITS)
    if re.search("[1-9]", fields.get("cfgtfx", "")) and not may_transform:
        raise DeviceError(
            "it applies a tool transformation of its own. Clear that on its web page, or make "
            "`mount` that frame and add `tool_transform: true`"
        )
    rate_tag = _AXIA_RATE if _AXIA_RATE in fields else "comrdtrate"
    is_axia = rate_tag == _AXIA_RATE or "axia" in fields.get("prodname", "").lower()
    return Settings(
        scales=(force / force_counts,) * 3 + (torque / torque_counts,) * 3,
        period=clock.nanoseconds(1 / positive(rate_tag, "7000")),
        saturation_bits=_AXIA_SATURATED if is_axia else _NET_FT_SATURATED,
        identity=Identity(
            model=fields.get("prodname", "Ethernet Axia" if is_axia else ""),
            serial=fields.get("cfgcalsn", ""),
            firmware=fields.get("mfgdigver", ""),
        ),
    )


class Records:
    """One stream's datagrams. UDP has checked their bytes, but not their order."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sequence: int | None = None

    def parse(self, datagram: bytes) -> list[Reading]:
        """Gives nothing for a datagram that is of the wrong size, repeated or out of order."""
        if len(datagram) % RECORD.size:
            return []
        readings = []
        settings = self._settings
        for sequence, _, status, *counts in RECORD.iter_unpack(datagram):
            step = 1 if self._sequence is None else (sequence - self._sequence) % 2**32
            if 0 < step < 2**31:
                self._sequence = sequence
                values = [n * scale for n, scale in zip(counts, settings.scales, strict=True)]
                saturated = bool(status & settings.saturation_bits)
                readings.append(Reading(values, saturated, self._problem(status), step))
        return readings

    def _problem(self, status: int) -> str:
        explained = _ANY_ERROR | _THRESHOLD_LATCHED | self._settings.saturation_bits
        if status & ~explained or status == _ANY_ERROR:
            return f"the sensor reports the status 0x{status:08X}. Its web page explains it"
        return ""
