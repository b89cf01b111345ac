"""Feetech's protocol, through the maker's SDK."""

import shlex
import struct
import sys
from collections.abc import Sequence
from typing import Any

from robot_io.hal import DeviceError, clock
from robot_io_drivers.common.servo.bus import Motion, Replies, ServoBus, Snapshot
from robot_io_drivers.feetech import table

_MOTION = struct.Struct("<HH")  # position and speed, each a sign and a magnitude
_UNRELIABLE_FIRMWARE = "3.9"
_CONTROL_TICKS = 0.002  # seconds, for two


def load_sdk() -> Any:
    pip = f"{shlex.quote(sys.executable)} -m pip"
    try:
        import scservo_sdk
    except ImportError:
        raise DeviceError(f"feetech needs its SDK. Run: {pip} install ftservo-python-sdk") from None
    if not hasattr(scservo_sdk, "sms_sts"):
        raise DeviceError(
            "the scservo_sdk here is feetech-servo-sdk, which LeRobot installs, and not the "
            "maker's. The two overwrite each other, so keep LeRobot in another environment. Run: "
            f"{pip} uninstall feetech-servo-sdk && "
            f"{pip} install --force-reinstall ftservo-python-sdk"
        )
    return scservo_sdk


class FeetechBus(ServoBus):
    """A bus of STS servos."""

    BAUDS = table.BAUDS
    ID = table.ID
    BAUD = table.BAUD
    TORQUE = table.TORQUE
    TABLE_SIZE = table.SIZE
    MOTION = (table.POSITION.address, _MOTION.size)
    OVERHEAD = 6

    def wait_for_tick(self) -> None:
        """A servo applies a write once a millisecond, and forgets it if another comes first."""
        clock.sleep(_CONTROL_TICKS)

    def read_unfolded(self, ids: Sequence[int]) -> dict[int, bytes]:
        """Each servo's table from `TORQUE` on, with its whole turns in its position.

        It leaves the EEPROM locked, so that no later write wears it.
        """
        self.write_or_raise(table.LOCK, dict.fromkeys(ids, 1), "lock")
        phases = {servo: table.PHASE.decode(self.snapshots[servo].table) for servo in ids}
        unfolded = {servo: phase | table.MULTI_TURN_FEEDBACK for servo, phase in phases.items()}
        start = table.TORQUE.address
        replies: Replies = {}
        try:
            self.write_or_raise(table.PHASE, unfolded, "setting to report whole turns")
            self.wait_for_tick()
            for _ in range(3):
                missing = [servo for servo in ids if servo not in replies]
                if missing:
                    replies |= self.read_all(missing, start, table.SPEED.address - start)
        finally:
            self.write_verified(table.PHASE, phases)
        missing = [servo for servo in ids if servo not in replies]
        if missing:
            raise DeviceError(f"servo {missing[0]} on {self.link.port} does not answer")
        return {servo: bytes(start) + data for servo, (_, data) in replies.items()}

    def firmware_problem(self, servo: int) -> str:
        own = self.snapshots[servo]
        versions = {s.firmware for s in self.snapshots.values() if s.model == own.model}
        newest = max(versions, key=lambda version: [int(part) for part in version.split(".")])
        if own.firmware == newest:
            return ""
        return (
            f"servo {servo} has firmware {own.firmware}, and others on its bus have {newest}. "
            "Such a mix can damage replies. Update it with Feetech's FD program."
        )

    def firmware_advice(self) -> str:
        for servo, snapshot in self.snapshots.items():
            if snapshot.firmware == _UNRELIABLE_FIRMWARE or self.firmware_problem(servo):
                return f"Update servo {servo}, whose firmware {snapshot.firmware} may lose replies"
        return ""

    def _packet_handler(self) -> Any:
        return load_sdk().sms_sts(self.port)

    def _call(self, method: str, *arguments: Any) -> Any:
        self.port.is_using = False  # an exception leaves it set, for good
        return getattr(self._handler, method)(*arguments)

    def _ask_all(self, ids: Sequence[int], address: int, size: int) -> None:
        self._call("syncReadTx", address, size, ids, len(ids))

    def _read_motions(self, ids: Sequence[int], address: int, size: int) -> Replies:
        """Reads all replies at once, which is quicker. If one is bad, it parses each alone."""
        self._ask_all(ids, address, size)
        data = bytes(self._call("syncReadRx", size, len(ids))[1])
        step = size + self.OVERHEAD
        frames = [data[at : at + step] for at in range(0, len(data), step)]
        if len(data) == step * len(ids) and all(
            frame[:4] == bytes((0xFF, 0xFF, servo, size + 2)) and sum(frame[2:]) & 0xFF == 0xFF
            for servo, frame in zip(ids, frames, strict=True)
        ):
            return {frame[2]: (frame[4], frame[5:-1]) for frame in frames}
        self.port.put_back(data)
        return self._collect(ids, size)

    def _next_reply(self) -> tuple[int, int, bytes] | None:
        packet, result = self._call("rxPacket")
        return None if result else (packet[2], packet[4], bytes(packet[5 : 3 + packet[3]]))

    def _motion(self, servo: int, error: int, data: bytes) -> Motion:
        """It has no torque, since the servo's load is only a duty cycle."""
        position, speed = [-(v & 0x7FFF) if v >> 15 else v for v in _MOTION.unpack_from(data)]
        unit = table.speed_unit(self.snapshots[servo].table)
        return Motion(position, speed * unit, None, bool(error))

    def _parse_snapshot(self, servo: int, data: bytes) -> Snapshot:
        number = table.MODEL.decode(data)
        if number not in table.MODELS:
            known = " and ".join(table.MODELS.values())
            raise DeviceError(f"servo {servo} is model {number}; this driver knows the {known}")
        limits = table.MIN_POSITION.decode(data), table.MAX_POSITION.decode(data)
        errors = [text for bit, text in table.ERRORS.items() if table.STATUS.decode(data) & bit]
        mode = table.MODES.get(table.MODE.decode(data), "unknown")
        return Snapshot(
            table=data,
            model=table.MODELS[number],
            mode=mode if any(limits) else "multi_turn",
            shift=-table.HOMING_OFFSET.decode(data),
            reach=limits,
            powered=table.TORQUE.decode(data) == 1,
            position=table.POSITION.decode(data),
            goal=table.GOAL_POSITION.decode(data),
            temperature=table.TEMPERATURE.decode(data),
            supply=table.VOLTAGE.decode(data) / 10,
            firmware=f"{table.FIRMWARE_MAJOR.decode(data)}.{table.FIRMWARE_MINOR.decode(data)}",
            is_overloaded=table.STATUS.decode(data) == table.OVERLOAD,
            fault=f"has a hardware error: {', '.join(errors)}" if errors else "",
            has_encoder_error=bool(table.STATUS.decode(data) & table.ENCODER_ERROR),
            is_as_booted=not table.GOAL_SPEED.decode(data),
        )

    def _refusal(self, error: int) -> str:
        return ""  # the byte tells of the servo's health, never of the write

    def _unlock(self, servo: int, unlocked: bool) -> None:
        self.write(servo, table.LOCK, int(not unlocked))
