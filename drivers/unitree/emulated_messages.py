"""The G1's side of its messages, from Unitree's IDL. It shares nothing with the driver's."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from cyclonedds.idl import annotations, make_idl_struct
from cyclonedds.idl.types import array, byte, float32, int16, uint32

SLOTS = 35
_CDR = b"\x00\x01\x00\x00"
_POLYNOMIAL = 0x04C11DB7

# The CRC covers the C struct. CDR has the same fields, but aligns each to its own size only.
_COMMAND_IN_C = struct.Struct("<2B2x" + "B3x5fI" * SLOTS + "4I")
_COMMAND_IN_CDR = struct.Struct("<2B" + "Bx5fI" + "B3x5fI" * (SLOTS - 1) + "4II")
_STATE_HEAD = "<2I2B2xI13fh"
_MOTOR_STATE = "4f2hf7I"
_STATE_TAIL = "40s4I"
_STATE_IN_C = struct.Struct(_STATE_HEAD + "2x" + f"B3x{_MOTOR_STATE}" * SLOTS + _STATE_TAIL)
_STATE_IN_CDR = struct.Struct(
    _STATE_HEAD + f"Bx{_MOTOR_STATE}" + f"B3x{_MOTOR_STATE}" * (SLOTS - 1) + _STATE_TAIL + "I"
)


class Command(NamedTuple):
    """A LowCmd. `motors` has a row for each slot: mode, q, dq, tau, kp, kd."""

    ankle_mode: int
    machine: int
    motors: np.ndarray


class Checksum:
    """Unitree's CRC of a message of one length. It is linear, so each byte has a table."""

    def __init__(self, size: int) -> None:
        register = np.arange(256, dtype=np.uint32) << 24
        tables = []
        for _ in range(size):
            for _ in range(8):
                register = (register << 1) ^ ((register >> 31) * np.uint32(_POLYNOMIAL))
            tables.append(register)
        places = np.arange(size)
        # Each 32-bit word goes in from its highest byte, which is its last in memory.
        self._tables = np.array(tables[::-1])[places ^ 3]
        self._places = places
        self._start = np.bitwise_xor.reduce(self._tables[:4, 0xFF])

    def of(self, data: bytes) -> int:
        terms = self._tables[self._places, np.frombuffer(data, np.uint8)]
        return int(np.bitwise_xor.reduce(terms) ^ self._start)


class Messages:
    """Reads commands and writes states."""

    def __init__(self) -> None:
        self._of_command = Checksum(_COMMAND_IN_C.size)
        self._of_state = Checksum(_STATE_IN_C.size)

    def read_command(self, data: bytes) -> Command | None:
        """None for one of the wrong length, or with a wrong CRC."""
        if data[:2] != _CDR[:2] or len(data) != len(_CDR) + _COMMAND_IN_CDR.size:
            return None
        *fields, crc = _COMMAND_IN_CDR.unpack_from(data, len(_CDR))
        if crc != self._of_command.of(_COMMAND_IN_C.pack(*fields)):
            return None
        return Command(fields[0], fields[1], np.reshape(fields[2:-4], (SLOTS, 7))[:, :6])

    def limp_command(self, machine: int) -> bytes:
        fields = [0, machine, *[0] * (7 * SLOTS + 4)]
        crc = self._of_command.of(_COMMAND_IN_C.pack(*fields))
        return _CDR + _COMMAND_IN_CDR.pack(*fields, crc)

    def state(
        self,
        machine: int,
        tick: int,
        imu: Sequence[float],
        motors: Sequence[Sequence[float]],
        remote: bytes,
    ) -> bytes:
        """`imu` is the quaternion, gyroscope and accelerometer. Each of `motors` is q, dq,
        tau_est, the casing's and the winding's temperature, the volts and the error bits."""
        fields: list[Any] = [0, 0, 0, machine, tick, *imu, 0, 0, 0, 40]
        for q, dq, torque, casing, winding, volts, error in motors:
            fields += (1, q, dq, 0, torque, int(casing), int(winding), volts, 0, 0, int(error))
            fields += (0, 0, 0, 0)
        fields += (remote, 0, 0, 0, 0)
        return _CDR + _STATE_IN_CDR.pack(*fields, self._of_state.of(_STATE_IN_C.pack(*fields)))


def declared_types() -> dict[str, Any]:
    """By topic. DDS connects only a reader and a writer whose types agree."""
    repeated: Any = array

    def declare(name: str, fields: dict[str, Any]) -> Any:
        return annotations.final(make_idl_struct(name, f"unitree_hg.msg.dds_.{name}", fields))

    ending = {"reserve": repeated[uint32, 4], "crc": uint32}
    motor_command = {
        "mode": byte,
        "q": float32,
        "dq": float32,
        "tau": float32,
        "kp": float32,
        "kd": float32,
        "reserve": uint32,
    }
    motor_state = {
        "mode": byte,
        "q": float32,
        "dq": float32,
        "ddq": float32,
        "tau_est": float32,
        "temperature": repeated[int16, 2],
        "vol": float32,
        "sensor": repeated[uint32, 2],
        "motorstate": uint32,
        "reserve": repeated[uint32, 4],
    }
    imu = {
        "quaternion": repeated[float32, 4],
        "gyroscope": repeated[float32, 3],
        "accelerometer": repeated[float32, 3],
        "rpy": repeated[float32, 3],
        "temperature": int16,
    }
    command = {
        "mode_pr": byte,
        "mode_machine": byte,
        "motor_cmd": repeated[declare("MotorCmd_", motor_command), SLOTS],
    }
    state = {
        "version": repeated[uint32, 2],
        "mode_pr": byte,
        "mode_machine": byte,
        "tick": uint32,
        "imu_state": declare("IMUState_", imu),
        "motor_state": repeated[declare("MotorState_", motor_state), SLOTS],
        "wireless_remote": repeated[byte, 40],
    }
    return {
        "rt/lowcmd": declare("LowCmd_", command | ending),
        "rt/lowstate": declare("LowState_", state | ending),
    }
