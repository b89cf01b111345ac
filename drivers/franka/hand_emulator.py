"""The Franka Hand, which answers a command only once it has been carried out."""

import struct
from collections.abc import Callable

from robot_io.emulation import World
from robot_io.hal import Device, clock
from robot_io_drivers.common.finger_motors import FingerMotors
from robot_io_drivers.franka import protocol

_OPEN = 0.08  # metres between the fingers
_ARRIVED = 0.002  # metres
_UNSUCCESSFUL = 2
_ABORTED = 3


class Hand:
    """An emulated hand. A new command aborts the one under way."""

    def __init__(self, world: World, device: Device) -> None:
        self._fingers = FingerMotors(world.joints(device.joints))
        joint = device.model_joints[0]
        self._closed, opened = joint.stroke
        self._scale = (opened - self._closed) / _OPEN
        self._reply: Callable[[int], None] | None = None
        self._accepted = (0.0, 0.0)
        self._grasps = False
        self._is_grasped = False
        self.is_homed = True

    def handle_command(self, command: int, body: bytes, reply: Callable[[int], None]) -> None:
        self._finish(_ABORTED)
        self._reply = reply
        self._grasps = command == protocol.GRASP
        self._is_grasped = False
        if command == protocol.STOP_HAND:
            self._fingers.halt()
            self._finish(protocol.SUCCESS)
        elif command == protocol.GRASP:
            width, inner, outer, speed, _ = struct.unpack("<5d", body)
            self._go(0, speed, width - inner, width + outer)
        else:
            if command == protocol.HOME_HAND:
                self.is_homed = True
            width, speed = struct.unpack("<2d", body) if body else (_OPEN, 0.1)
            self._go(width, speed, width - _ARRIVED, width + _ARRIVED)

    def tick(self) -> None:
        fingers = self._fingers
        fingers.tick(clock.now())
        if self._reply and not fingers.is_running and abs(fingers.joints.velocity[0]) < 0.002:
            if self._accepted[0] <= self._width <= self._accepted[1]:
                self._is_grasped = self._grasps
                self._finish(protocol.SUCCESS)
            elif self._grasps:  # a blocked move goes on trying
                self._finish(_UNSUCCESSFUL)

    def state(self, milliseconds: int) -> bytes:
        max_width = _OPEN if self.is_homed else 0.0
        return protocol.HAND_STATE.pack(
            milliseconds % 2**32, self._width, max_width, self._is_grasped, 30
        )

    @property
    def _width(self) -> float:
        return (self._fingers.joints.position[0] - self._closed) / self._scale

    def _go(self, width: float, speed: float, min_width: float, max_width: float) -> None:
        self._fingers.go(self._closed + width * self._scale, speed * self._scale)
        self._accepted = min_width, max_width

    def _finish(self, status: int) -> None:
        reply = self._reply
        self._reply = None
        if reply:
            reply(status)
