"""A SpaceMouse's HID reports. It sends them for as long as its cap is off centre."""

import struct

from robot_io.hal import Joy
from robot_io_drivers.common.input_emulator import InputEmulator

_READ = 64  # bytes; a pipe keeps no boundaries, so each report fills one read


class SpacemouseEmulator(InputEmulator):
    """A wired SpaceMouse Compact."""

    foreign = bytes([0x17, 100]).ljust(_READ, b"\xff")  # the battery's level

    def attribute(self, name: str) -> str:
        uevent = "HID_ID=0003:0000256F:0000C635\nHID_NAME=3Dconnexion SpaceMouse Compact\nHID_UNIQ="
        return uevent if name == "uevent" else ""

    def encode(self, joy: Joy, before: Joy | None) -> bytes:
        reports = []
        if joy.axes[:6].any() or (before and before.axes[:6].any()):
            right_back_down = (round(-350 * joy.axes[axis]) for axis in (1, 0, 2, 4, 3, 5))
            reports.append(struct.pack("<B6h", 1, *right_back_down))
        if not before or joy.buttons != before.buttons:
            reports.append(struct.pack("<BI", 3, sum(b << n for n, b in enumerate(joy.buttons))))
        return b"".join(report.ljust(_READ, b"\0") for report in reports)
