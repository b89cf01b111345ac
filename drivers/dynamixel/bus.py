"""Protocol 2.0, through ROBOTIS's SDK."""

import struct
from collections.abc import Sequence
from typing import Any

from robot_io.hal import DeviceError
from robot_io_drivers.common.servo.bus import Motion, Replies, ServoBus, Snapshot
from robot_io_drivers.dynamixel import table

_MOTION = struct.Struct("<hii")
_REFUSALS = (
    "",
    "failed",
    "instruction",
    "CRC",
    "data range",
    "data length",
    "data limit",
    "access",
)


class DynamixelBus(ServoBus):
    """A bus of X-series servos."""

    BAUDS = table.BAUDS
    ID = table.ID
    BAUD = table.BAUD
    TORQUE = table.TORQUE
    TABLE_SIZE = table.SIZE
    MOTION = (table.CURRENT.address, _MOTION.size)
    OVERHEAD = 11
    fast = False
    """Whether to use Fast Sync Read."""
    _failed = False

    def model_of(self, servo: int) -> table.Model:
        return table.MODELS[table.NUMBERS[self.snapshots[servo].model]]

    def reboot(self, servo: int) -> None:
        self._call("reboot", servo)

    def _read_motions(self, ids: Sequence[int], address: int, size: int) -> Replies:
        """A fast read is all or nothing, so after a failure plain ones find out who is silent."""
        read = self.read_all if self._failed or not self.fast else self._read_fast
        replies = read(ids, address, size)
        self._failed = len(replies) < len(ids)
        return replies

    def _read_fast(self, ids: Sequence[int], address: int, size: int) -> Replies:
        self._call("syncReadTx", address, size, ids, len(ids), True)
        packet, result = self._call("rxPacket", True)
        data = bytes(packet[8:])
        step = size + 4  # the error byte, the ID, the data and a CRC
        if result or len(data) != step * len(ids) or data[1::step] != bytes(ids):
            self.lost["failed_reads"] += 1
            return {}
        starts = range(0, len(data), step)
        return {data[at + 1]: (data[at], data[at + 2 : at + 2 + size]) for at in starts}

    def _packet_handler(self) -> Any:
        from dynamixel_sdk.protocol2_packet_handler import Protocol2PacketHandler

        class Handler(Protocol2PacketHandler):
            """Keeps the byte stuffing that the SDK's own handler drops."""

            def addStuffing(self, packet: list[int]) -> list[int]:
                packet[:] = super().addStuffing(packet)
                return packet

        return Handler()

    def _call(self, method: str, *arguments: Any) -> Any:
        self.port.is_using = False  # an exception leaves it set, for good
        return getattr(self._handler, method)(self.port, *arguments)

    def _ask_all(self, ids: Sequence[int], address: int, size: int) -> None:
        self._call("syncReadTx", address, size, ids, len(ids), False)

    def _next_reply(self) -> tuple[int, int, bytes] | None:
        packet, result = self._call("rxPacket", False)
        if result or len(packet) < self.OVERHEAD:
            return None
        return packet[4], packet[8], bytes(packet[9 : 5 + packet[5] + 256 * packet[6]])

    def _motion(self, servo: int, error: int, data: bytes) -> Motion:
        current, velocity, position = _MOTION.unpack_from(data)
        torque = current * self.model_of(servo).torque_unit
        return Motion(position, velocity * table.SPEED_UNIT, torque, error >= table.ALERT)

    def _parse_snapshot(self, servo: int, data: bytes) -> Snapshot:
        number = table.MODEL.decode(data)
        code = table.MODE.decode(data)
        if number not in table.MODELS:
            raise DeviceError(f"servo {servo} is model {number}, which is not of the X series")
        mode = table.MODES.get(code, "PWM")
        powered = bool(table.TORQUE.decode(data))
        limits = table.MIN_POSITION.decode(data), table.MAX_POSITION.decode(data)
        bits = table.HARDWARE_ERROR.decode(data)
        noted = bits & table.INPUT_VOLTAGE & ~table.SHUTDOWN.decode(data)  # until it restarts
        errors = [text for bit, text in table.ERRORS.items() if bits & ~noted & bit]
        fault = f"has a hardware error: {', '.join(errors)}" if errors else ""
        if errors and powered:
            fault += ". Support the arm, and switch its power off and on"
        elif not errors and table.WATCHDOG.decode(data) < 0:
            fault = "was stopped by its bus watchdog. Run `robot-io reset`"
        return Snapshot(
            table=data,
            model=table.MODELS[number].name,
            mode=mode,
            shift=table.effective_offset(data),
            reach=limits if mode == "position" else None,
            powered=powered,
            position=table.POSITION.decode(data),
            goal=table.GOAL_POSITION.decode(data),
            temperature=table.TEMPERATURE.decode(data),
            supply=table.VOLTAGE.decode(data) / 10,
            firmware=str(table.FIRMWARE.decode(data)),
            fault=fault,
            has_encoder_error=bool(bits & table.ENCODER_ERROR),
            warning="has had an input voltage outside its limits" if noted else "",
            seam=table.effective_offset(data),  # an offset does not move the encoder's
            counts_on=True,
            is_reversed=bool(table.DRIVE_MODE.decode(data) & table.REVERSED),
        )

    def _refusal(self, error: int) -> str:
        return _REFUSALS[min(error & ~table.ALERT, len(_REFUSALS) - 1)]
