"""LowCmd and LowState as C structs, which is what their CRC covers, and their bytes in DDS."""

import zlib

import numpy as np

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = (
    *("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow"),
    *("wrist_roll", "wrist_pitch", "wrist_yaw"),
)
JOINTS = (
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _LEG),
    *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _ARM),
)
"""In the order of the motors."""
BUTTONS = (
    *("R1", "L1", "start", "select", "R2", "L2", "F1", "F2"),
    *("A", "B", "X", "Y", "up", "right", "down", "left"),
)
"""From the lowest bit of the remote's `keys`."""
TICKS_PER_SECOND = 1000
UNCOMMANDED = 1 << 30
MOTOR_ERRORS = {
    0x1: "draws too much current",
    0x6: "has too high a voltage",
    0x8: "has too low a voltage",
    0x3F0: "is too hot, or can't tell its temperature",
    0x1C00: "has an encoder error",
    0x4000: "has restarted",
    UNCOMMANDED: "is getting no commands",
    1 << 31: "does not answer",
    0xFFFFFFFF: "reports an error",
}
"""By the bits of its `motorstate`."""

_HEADER = b"\x00\x01\x00\x00"  # plain CDR, little-endian
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _struct(*fields: tuple) -> np.dtype:
    return np.dtype(list(fields), align=True)


def _floats(*names: str) -> list[tuple]:
    return [(name, "<f4") for name in names]


def crc(data: bytes) -> int:
    """CRC-32/MPEG-2 of little-endian words. zlib's is its mirror image, and far quicker."""
    swapped = np.frombuffer(data, "<u4").byteswap().tobytes()
    mirrored = zlib.crc32(swapped.translate(_REVERSED)) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_REVERSED), "big")


class Layout:
    """One message's C struct. In DDS, only the padding around the first motor's mode differs."""

    def __init__(self, before: list[tuple], motor: np.dtype, after: list[tuple], gap: int) -> None:
        ending = ("reserve", "<u4", 4), ("crc", "<u4")
        self._dtype = _struct(*before, ("motors", motor, 35), *after, *ending)
        self._gap = gap
        self._mask = self.blank()
        _fill(self._mask)

    def blank(self) -> np.ndarray:
        return np.zeros(1, self._dtype)

    def pack(self, message: np.ndarray) -> bytes:
        raw = message.tobytes()[:-4]
        gap = self._gap
        raw += crc(raw).to_bytes(4, "little")
        return _HEADER + raw[:gap] + raw[gap + 2 : gap + 4] + raw[gap + 6 :]

    def unpack(self, data: bytes) -> np.void | None:
        """None unless it is whole, and its CRC is right."""
        if len(data) != self._dtype.itemsize or data[:2] != _HEADER[:2]:
            return None
        body = data[4:]
        gap = self._gap
        padded = body[:gap] + bytes(2) + body[gap : gap + 2] + bytes(2) + body[gap + 2 :]
        raw = np.frombuffer(padded, np.uint8) & self._mask.view(np.uint8)  # padding may be anything
        message = raw.view(self._dtype)[0]
        return message if crc(raw[:-4].tobytes()) == message["crc"] else None


def _fill(array: np.ndarray) -> None:
    """Sets every bit of every field."""
    for name in array.dtype.names or ():
        _fill(array[name])
    if not array.dtype.names:
        array.view(f"i{array.itemsize}")[...] = -1


_MODES = [("mode_pr", "u1"), ("mode_machine", "u1")]
_IMU = _struct(
    ("quaternion", "<f4", 4),  # w first
    *((name, "<f4", 3) for name in ("gyroscope", "accelerometer", "rpy")),
    ("temperature", "<i2"),
)
_REMOTE = _struct(
    ("head", "<u2"), ("keys", "<u2"), *_floats("lx", "rx", "ry", "l2", "ly"), ("idle", "u1", 16)
)
COMMAND = Layout(
    _MODES,
    _struct(("mode", "u1"), *_floats("q", "dq", "tau", "kp", "kd"), ("reserve", "<u4")),
    [],
    gap=2,
)
STATE = Layout(
    [("version", "<u4", 2), *_MODES, ("tick", "<u4"), ("imu", _IMU)],
    _struct(
        ("mode", "u1"),
        *_floats("q", "dq", "ddq", "tau_est"),
        ("temperature", "<i2", 2),  # casing, winding
        ("vol", "<f4"),
        ("sensor", "<u4", 2),
        ("motorstate", "<u4"),
        ("reserve", "<u4", 4),
    ),
    [("remote", _REMOTE)],
    gap=70,
)
