"""Robotiq's FT 300 and FT 300-S, in their streaming mode."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from robot_io.hal import Device, DeviceError, Identity, clock
from robot_io_drivers.common import modbus
from robot_io_drivers.common.force_stream import ForceStream, Reading
from robot_io_drivers.robotiq_ft import protocol
from robot_io_drivers.serial_link import SerialLink

_REPLY_TIMEOUT = clock.SECOND // 5
_ATTEMPTS = 3


class RobotiqFtDriver(ForceStream):
    """Reads the sensor's stream. It answers Modbus requests only while that is stopped."""

    addresses = ("port",)
    emulator = "robot_io_drivers.robotiq_ft.emulator:RobotiqFtEmulator"
    fastest = protocol.RATE
    period = clock.SECOND // protocol.RATE

    class Options(BaseModel):
        """The `hardware` keys of a Robotiq force sensor."""

        port: Path | None = None
        """The serial port."""
        # The stream has no flag for saturation, and its numbers end just past these.
        force_range: Annotated[float, Field(gt=0, le=327)] = 300
        """An axis at this many N counts as saturated."""
        torque_range: Annotated[float, Field(gt=0, le=32.7)] = 30
        """The same, in N m."""

    def connect(self) -> None:
        self._link = SerialLink(self.options.port, protocol.BAUD)
        self._framer = protocol.framer()
        if self._link.latency > 1 / protocol.RATE:
            self.warning = "its adapter's latency timer delays its data; see `robot-io doctor`."

    def restart(self) -> None:
        """A sensor that already streams ignores this."""
        self._framer = protocol.framer()
        self._link.write(modbus.write(protocol.UNIT, protocol.STREAM_REGISTER, protocol.START).data)

    def receive(self) -> list[Reading]:
        wrenches = map(protocol.parse, self.frames(self._framer, self._link.read()))
        return [Reading(values, self._is_saturated(values)) for values in wrenches]

    def identify(self, device: Device) -> Sequence[Identity]:
        """The stream pauses for this."""
        try:
            firmware = protocol.firmware(self._registers(protocol.FIRMWARE, 3))
            serial = protocol.serial_number(self._registers(protocol.SERIAL, 4))
        finally:
            self.restart()
        return [Identity(serial=serial, firmware=firmware)]

    def silence(self) -> str:
        return (
            f"the Robotiq sensor on {self._link.port} sends no data. "
            "Check its power and its RS-485 wires, and that this is not the gripper's port"
        )

    def close(self) -> None:
        with contextlib.suppress(DeviceError):  # while it streams, it answers no other program
            self._link.write(protocol.STOP)
        self._link.close()

    def _registers(self, address: int, count: int) -> bytes:
        request = modbus.read(protocol.UNIT, address, count)
        for _ in range(_ATTEMPTS):
            self._link.write(protocol.STOP)
            clock.sleep(0.1)  # as Robotiq's own driver waits
            self._link.write(request.data)
            framer = request.framer()
            deadline = clock.now() + _REPLY_TIMEOUT
            while clock.now() < deadline:
                replies = framer.feed(self._link.read(until=deadline))
                if replies:
                    return replies[0][3:-2]
        raise DeviceError(f"the Robotiq sensor on {self._link.port} does not say what it is")

    def _is_saturated(self, values: list[float]) -> bool:
        force = max(map(abs, values[:3]))
        torque = max(map(abs, values[3:]))
        return force >= self.options.force_range or torque >= self.options.torque_range
