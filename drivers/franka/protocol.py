"""The emulator's side of the FCI, version 10, and of the hand's, version 3. Little-endian."""

import struct
from collections.abc import Collection, Sequence

import numpy as np

from robot_io_drivers.franka import emulated_motion as limits

ARM_PORT = 1337
HAND_PORT = 1338
VERSIONS = {ARM_PORT: 10, HAND_PORT: 3}
HEADERS = {ARM_PORT: struct.Struct("<III"), HAND_PORT: struct.Struct("<HII")}
"""The command, its number, and the size of the whole message."""
CONNECT = 0
MOVE = 1
STOP_MOVE = 2
RECOVER = 10
GET_MODEL = 11
HOME_HAND = 1
GRASP = 2
MOVE_HAND = 3
STOP_HAND = 4
SUCCESS = 0
INCOMPATIBLE = 1
STARTED = 1
PREEMPTED = 2
NOT_POSSIBLE = 5
REFLEX_ABORTED = 8
REJECTED = 1
"""The status of a setting or a recovery that is not possible in the robot's mode."""
IDLE = 1
MOVING = 2
REFLEX = 4
USER_STOPPED = 5
CARTESIAN_REFLEX = 7
COMMUNICATION_VIOLATION = 25
ERRORS = 41

COMMAND = struct.Struct("<Q7d249x?57x")
"""The state that it answers, the joint positions, and whether the motion is over."""
HAND_STATE = struct.Struct("<Idd?H")
"""Milliseconds, the width, the greatest width, whether it grasps, and its temperature."""

_IDENTITY = np.eye(4).ravel()
_FLOATS = 320
_POSES = (0, 16, 32, 48, 64, 80, 242)
_JOINTS = 126


def state(
    milliseconds: int, joints: Sequence[np.ndarray], mode: int, raised: Collection[int]
) -> bytes:
    """`joints` is tau_J, q, q_d, dq, dq_d and ddq_d. Poses and loads are left at their defaults."""
    numbers = _BLANK.copy()
    numbers[_JOINTS : _JOINTS + 7] = joints[0]
    numbers[_JOINTS + 21 : _JOINTS + 56] = np.concatenate(joints[1:])
    errors = bytes(index in raised for index in range(ERRORS)) if raised else bytes(ERRORS)
    generator_and_controller = b"\x01\x00" if mode == MOVING else b"\x00\x03"
    success_rate = 1.0 if mode == MOVING else 0.0
    tail = generator_and_controller + 2 * errors + struct.pack("<Bf", mode, success_rate)
    return struct.pack("<Q", milliseconds) + numbers.tobytes() + tail


_BLANK = np.zeros(_FLOATS, "<f4")
for _start in _POSES:
    _BLANK[_start : _start + 16] = _IDENTITY


def description() -> bytes:
    """libfranka will not connect without a URDF, but joint control uses none of its geometry."""
    inertia = '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
    ranges = [
        f'<limit effort="87" lower="{limits.LOWER[n]}" upper="{limits.UPPER[n]}" '
        f'velocity="{limits.VELOCITY[n]}"/><position_based_velocity_limits '
        f'deceleration_limit="{limits.DECELERATION[n]}" '
        f'velocity_offset="{limits.VELOCITY_OFFSET[n]}"/>'
        for n in range(7)
    ]
    ranges.append("")  # for the flange
    chain = "".join(
        f'<link name="link{n}"><inertial><mass value="1"/>{inertia}</inertial></link>'
        f'<joint name="joint{n}" type="{"revolute" if n < 8 else "fixed"}">'
        f'<parent link="link{n - 1}"/><child link="link{n}"/>{ranges[n - 1]}</joint>'
        for n in range(1, 9)
    )
    return f'<robot name="fr3"><link name="link0"/>{chain}</robot>'.encode()
