"""A bus of STS3215 servos."""

from collections.abc import Iterator
from typing import Any, ClassVar

from robot_io.hal import clock
from robot_io_drivers.common.servo.calibration import Motor
from robot_io_drivers.common.servo.emulator import ServoEmulator
from robot_io_drivers.common.servo.joints import ServoJoint
from robot_io_drivers.common.servo.options import TrueServo
from robot_io_drivers.feetech import firmware, packets
from robot_io_drivers.feetech.driver import FeetechServo
from robot_io_drivers.feetech.firmware import Sts3215

PING = 1
READ = 2
WRITE = 3
SYNC_READ = 0x82
SYNC_WRITE = 0x83
_PAUSE = clock.SECOND // 200  # ends an unfinished packet
_KIT_SUPPLY = 5.0


class FeetechEmulator(ServoEmulator[Sts3215]):
    """Plays the 7.4 V servos of the standard SO-101 kit, or above 9 V the 12 V ones."""

    ServoOptions = FeetechServo
    faults_known: ClassVar = {
        **ServoEmulator.faults_known,
        "glitch": "One reading in VALUE (default 5) is 24 °C high, and has a false voltage error.",
    }

    def open(self) -> dict[str, Any]:
        self._parser = packets.Parser()
        self._received_at = 0
        self._readings = 0
        return super().open()

    def _build(self, joint: ServoJoint, number: int, true: TrueServo) -> Sts3215:
        major, _, minor = (true.firmware or "3.10").partition(".")
        servo = Sts3215(number, self.truth.supply or _KIT_SUPPLY, (int(major), int(minor or 0)))
        servo.memory[firmware.BAUD] = firmware.BAUDS.index(self.baud)
        motor = joint.motor
        if isinstance(motor, Motor):
            servo.set_word(firmware.OFFSET, (motor.homing_offset + 2048) % 4096 - 2048, 11)
            servo.set_word(firmware.LOWEST, max(motor.range_min, 0))
            servo.set_word(firmware.HIGHEST, min(motor.range_max, 4095))
        return servo

    def _apply_history(self, servo: Sts3215, joint: ServoJoint) -> None:
        if self.truth.registers == "factory":
            servo.set_word(firmware.OFFSET, 85, 11)
            servo.set_word(firmware.LOWEST, 0)
            servo.set_word(firmware.HIGHEST, 4095)
        elif self.truth.registers == "lerobot":
            servo.memory[firmware.MAX_ACCELERATION] = 254
            if joint.device.actuated:
                servo.memory[firmware.P_GAIN] = 16
            if joint.device.kind == "gripper":
                servo.set_word(firmware.MAX_OUTPUT, 500)
                servo.set_word(firmware.MAX_CURRENT, 250)
                servo.memory[firmware.OVERLOAD_OUTPUT] = 25

    def _packets(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        if clock.now() - self._received_at > _PAUSE:
            self._parser.forget()
        self._received_at = clock.now()
        return self._parser.feed(data)

    def _handle_packet(self, address: int, instruction: int, parameters: bytes) -> None:
        start, size = parameters[:2].ljust(2, b"\0")
        servos = self.responsive()
        asked = []
        if address == packets.BROADCAST and instruction == SYNC_WRITE:
            for at in range(2, len(parameters), size + 1):
                servo = servos.get(parameters[at])
                if servo:
                    servo.write(start, parameters[at + 1 : at + 1 + size])
            self.written()
        elif address == packets.BROADCAST and instruction == SYNC_READ:
            asked = [servos[number] for number in parameters[2:] if number in servos]
        elif address in servos and instruction in (PING, READ, WRITE):
            asked = [servos[address]]
            if instruction == WRITE:
                servos[address].write(start, parameters[1:])
                self.written()
            if instruction != READ:
                size = 0
        if asked:
            self.settle()
            self.reply([(servo, self._status(servo, start, size)) for servo in asked])

    def _status(self, servo: Sts3215, start: int, size: int) -> bytes:
        glitch = False
        if start <= firmware.TEMPERATURE < start + size:
            self._readings += 1
            glitch = self.faults.strikes("glitch", self._readings, 5)
        data = servo.read(start, size, glitch)
        return packets.packet(servo.id, servo.memory[firmware.STATUS], data)
