"""The emulator's side of the FCI, version 10, and of the hand's, version 3. Little-endian."""

import struct
from collections.abc import Collection, Sequence

import numpy as np

from robot_io_drivers.franka import emulated_motion as limits

ARM_PORT, HAND_PORT = 1337, 1338
VERSIONS = {ARM_PORT: 10, HAND_PORT: 3}
HEADERS = {ARM_PORT: struct.Struct("<III"), HAND_PORT: struct.Struct("<HII")}
"""The command, its number, and the size of the whole message."""
CONNECT, MOVE, STOP_MOVE, RECOVER, GET_MODEL = 0, 1, 2, 10, 11
HOME_HAND, GRASP, MOVE_HAND, STOP_HAND = 1, 2, 3, 4
SUCCESS, STARTED, PREEMPTED, NOT_POSSIBLE, REFLEX_ABORTED = 0, 1, 2, 5, 8
REJECTED = 1
"""The status of a setting or a recovery that is not possible in the robot's mode."""
IDLE, MOVING, REFLEX, USER_STOPPED = 1, 2, 4, 5
CARTESIAN_REFLEX, COMMUNICATION_VIOLATION, ERRORS = 7, 25, 41

COMMAND = struct.Struct("<Q7d249x?57x")
"""The state that it answers, the joint positions, and whether the motion is over."""
HAND_STATE = struct.Struct("<Idd?H")
"""Milliseconds, the width, the greatest width, whether it grasps, and its temperature."""

_IDENTITY = np.eye(4).ravel()
_FLOATS, _POSES, _JOINTS = 320, (0, 16, 32, 48, 64, 80, 242), 126


def state(
    milliseconds: int, joints: Sequence[np.ndarray], mode: int, raised: Collection[int]
) -> bytes:
    """`joints` is tau_J, q, q_d, dq, dq_d and ddq_d. Poses and loads are left at their defaults."""
    numbers = _BLANK.copy()
    numbers[_JOINTS : _JOINTS + 7] = joints[0]
    numbers[_JOINTS + 21 : _JOINTS + 56] = np.concatenate(joints[1:])
    errors = bytes(index in raised for index in range(ERRORS)) if raised else bytes(ERRORS)
    generator_and_controller = b"\x01\x00" if mode == MOVING else b"\x00\x03"
    tail = generator_and_controller + 2 * errors + struct.pack("<Bf", mode, mode == MOVING)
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
