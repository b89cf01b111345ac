"""The two topics, with their types declared so that the robot's match them."""

from typing import Any

from cyclonedds.idl import annotations, make_idl_struct
from cyclonedds.idl.types import array, byte, float32, int16, uint32

COMMANDS = "rt/lowcmd"
STATES = "rt/lowstate"


def _declare(name: str, **fields: Any) -> Any:
    return annotations.final(make_idl_struct(name, f"unitree_hg.msg.dds_.{name}", fields))


# Bytes are `byte`. Unitree's cyclonedds 0.10 does not know the kind `uint8`, and crashes on it.
_Array: Any = array
MotorCmd = _declare(
    "MotorCmd_",
    mode=byte,
    **dict.fromkeys(("q", "dq", "tau", "kp", "kd"), float32),
    reserve=uint32,
)
MotorState = _declare(
    "MotorState_",
    mode=byte,
    **dict.fromkeys(("q", "dq", "ddq", "tau_est"), float32),
    temperature=_Array[int16, 2],
    vol=float32,
    sensor=_Array[uint32, 2],
    motorstate=uint32,
    reserve=_Array[uint32, 4],
)
ImuState = _declare(
    "IMUState_",
    quaternion=_Array[float32, 4],
    **dict.fromkeys(("gyroscope", "accelerometer", "rpy"), _Array[float32, 3]),
    temperature=int16,
)
TYPES = {
    COMMANDS: _declare(
        "LowCmd_",
        mode_pr=byte,
        mode_machine=byte,
        motor_cmd=_Array[MotorCmd, 35],
        reserve=_Array[uint32, 4],
        crc=uint32,
    ),
    STATES: _declare(
        "LowState_",
        version=_Array[uint32, 2],
        mode_pr=byte,
        mode_machine=byte,
        tick=uint32,
        imu_state=ImuState,
        motor_state=_Array[MotorState, 35],
        wireless_remote=_Array[byte, 40],
        reserve=_Array[uint32, 4],
        crc=uint32,
    ),
}
