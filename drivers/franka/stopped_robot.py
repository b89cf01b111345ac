"""Reads and resets an FR3 that franky can't connect to.

franky sets the collision thresholds as it connects, and a robot in a reflex or a user stop refuses
that. So this uses the part of the FCI that is needed until the robot is idle again.
"""

import select
import socket
import struct

from robot_io.hal import DeviceError
from robot_io_drivers.common.arm_controller.parts import Reading

_PORT = 1337
_VERSION = 10
_CONNECT = 0
_RECOVER = 10
_HEADER = struct.Struct("<3I")
_STATE = struct.Struct("<Q504x7f56x7f7f7f608x2x41s41sB4x")
"""Milliseconds, tau_J, q, q_d, dq, the errors, those of the last motion, and the mode."""
_MODES = ("Other", "Idle", "Move", "Guiding", "Reflex", "UserStopped", "AutomaticErrorRecovery")
_ERRORS = {
    0: "joint_position_limits_violation",
    2: "self_collision_avoidance_violation",
    3: "joint_velocity_violation",
    6: "joint_reflex",
    7: "cartesian_reflex",
    12: "joint_motion_generator_position_limits_violation",
    13: "joint_motion_generator_velocity_limits_violation",
    14: "joint_motion_generator_velocity_discontinuity",
    15: "joint_motion_generator_acceleration_discontinuity",
    25: "communication_constraints_violation",
    26: "power_limit_violation",
}
_TIMEOUT = 1.0  # seconds
_RECOVERY_TIMEOUT = 10.0


class StoppedRobot:
    """A connection of its own, which must be closed before franky's is opened."""

    def __init__(self, host: str) -> None:
        self._commands = socket.create_connection((host, _PORT), _TIMEOUT)
        self._commands.settimeout(_RECOVERY_TIMEOUT)
        self._states = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._states.settimeout(_TIMEOUT)
        self._states.bind((self._commands.getsockname()[0], 0))
        self._robot = self._commands.getpeername()[0]
        self._requests = 0
        self._ask(_CONNECT, struct.pack("<2H", _VERSION, self._states.getsockname()[1]), "connect")

    def read(self) -> tuple[Reading, str, list[str]] | None:
        """The newest state, its mode and its errors, by franky's names."""
        datagram, (sender, _) = self._states.recvfrom(4096)
        while select.select([self._states], [], [], 0)[0]:
            datagram, (sender, _) = self._states.recvfrom(4096)
        if sender != self._robot or len(datagram) != _STATE.size:
            return None
        milliseconds, *joints, errors, last_errors, mode = _STATE.unpack(datagram)
        reading = Reading(
            ticks=milliseconds / 1000,
            effort=joints[:7],
            position=joints[7:14],
            target=joints[14:21],
            velocity=joints[21:],
        )
        raised = (index for index, error in enumerate(errors) if error or last_errors[index])
        return reading, _MODES[mode], [_ERRORS.get(index, f"error {index}") for index in raised]

    def recover(self) -> None:
        self._ask(_RECOVER, b"", "recover")

    def close(self) -> None:
        self._commands.close()
        self._states.close()

    def _ask(self, command: int, body: bytes, what: str) -> None:
        self._requests += 1
        self._commands.sendall(
            _HEADER.pack(command, self._requests, _HEADER.size + len(body)) + body
        )
        with self._commands.makefile("rb") as replies:
            _, _, size = _HEADER.unpack(replies.read(_HEADER.size))
            status = replies.read(size - _HEADER.size)[0]
        if status:
            raise DeviceError(f"it would not {what} (status {status}). See Desk")
