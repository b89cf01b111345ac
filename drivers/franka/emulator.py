"""An FR3's controller, for joint position control only: commands on TCP, and 1 kHz on UDP."""

import socket
import struct
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from robot_io_drivers.common.arm_controller.emulator import Client, ControllerEmulator
from robot_io_drivers.franka import protocol
from robot_io_drivers.franka.emulated_motion import MotionGenerator
from robot_io_drivers.franka.hand_emulator import Hand
from robot_io_drivers.franka.protocol import ARM_PORT, HAND_PORT

_MAX_LOST = 20  # packets in a row
_TIMEOUT = 0.25  # seconds for which it waits for a host that is late, as only an emulator can
_MAX_LAG = 50  # ms, after which states are skipped at the next standstill
_HAND_PERIOD = 0.1


class FrankaEmulator(ControllerEmulator):
    """A command past the robot's limits ends in a reflex, in which it takes only a recovery."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **ControllerEmulator.faults_known,
        "reflex": "It stops, as after a collision, until it is told to recover.",
        "estop": "Its user stop is pressed.",
        "unhomed": "The hand forgets its stroke, until it is homed.",
    }
    ports = (ARM_PORT, HAND_PORT)
    period = 0.001

    def open(self) -> dict[str, Any]:
        address = super().open()
        gripper = self.part("gripper")
        self._hand = Hand(self.world, gripper) if gripper else None
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._udp.bind((self.host, 0))
        self.others[self._udp] = self._follow
        self._end_motion: Callable[[int], None] | None = None
        self._errors: set[int] = set()
        self._sent = 0
        self._answered = 0
        self._lost = 0
        self._hand_due = 0.0
        self._waited = 0.0
        self._desired = MotionGenerator(self.motors.setpoint)
        return address | {"realtime": False}

    def receive(self, client: Client) -> None:
        header = protocol.HEADERS[client.port]
        for request in client.messages(header.size, lambda data: header.unpack_from(data)[2]):
            command, number, _ = header.unpack_from(request)
            body = request[header.size :]
            reply = partial(_reply, client, command, number)
            if command == protocol.CONNECT:
                version, udp_port = struct.unpack("<HH", body)
                client.state = (client.connection.getpeername()[0], udp_port)
                ours = protocol.VERSIONS[client.port]
                status = protocol.SUCCESS if version == ours else protocol.INCOMPATIBLE
                reply(status, struct.pack("<H", ours))
            elif client.port == ARM_PORT:
                self._handle_command(command, body, reply)
            elif self._hand:
                self._hand.handle_command(command, body, reply)

    def cycle(self) -> None:
        if self.faults.take("reflex"):
            self._errors = {protocol.CARTESIAN_REFLEX}
        self._waited += self.period
        is_cut_off = (
            self._waited > _TIMEOUT or self._lost > _MAX_LOST or not self.clients_on(ARM_PORT)
        )
        if self._end_motion and is_cut_off:
            self._errors = {protocol.COMMUNICATION_VIOLATION}
        if self._end_motion and self._mode != protocol.MOVING:
            self._halt(protocol.REFLEX_ABORTED if self._errors else protocol.PREEMPTED)
        if self._hand:
            if self.faults.take("unhomed"):
                self._hand.is_homed = False
            self._hand.tick()

    def publish(self) -> None:
        """In a motion, each state waits for the last one's answer, and then they catch up.

        So an ordinary, busy computer loses no packet. Only the fault `drop` does.
        """
        now = round(1000 * self.seconds)
        if not (self._end_motion and self._answered):
            self._send_state(now)
        elif self._answered == self._sent < now:
            may_skip = now > self._sent + _MAX_LAG and self._desired.is_at_rest
            self._send_state(now if may_skip else self._sent + 1)
        if self._hand and self.seconds >= self._hand_due:
            self._hand_due = self.seconds + _HAND_PERIOD
            self._send(HAND_PORT, self._hand.state(now))

    def _send_state(self, milliseconds: int) -> None:
        joints = self.motors.joints
        desired = self._desired
        self._sent = milliseconds
        measured = joints.effort, joints.position, desired.position, joints.velocity
        rows = (*measured, desired.velocity, desired.acceleration)
        arrived = self._send(ARM_PORT, protocol.state(milliseconds, rows, self._mode, self._errors))
        if self._end_motion and self._answered and not arrived:
            desired.coast()
            self._answered = milliseconds
            self._lost += 1

    def _send(self, port: int, state: bytes) -> bool:
        """Whether it reached a client whole."""
        arrived = False
        for client in self.clients_on(port):
            if not client.state:
                continue
            datagram = self.apply_faults(client, state, state[:-1])
            if datagram:
                self._udp.sendto(datagram, client.state)
            if datagram == state:
                arrived = True
        return arrived

    @property
    def _mode(self) -> int:
        if "estop" in self.faults:
            return protocol.USER_STOPPED
        if self._errors:
            return protocol.REFLEX
        return protocol.MOVING if self._end_motion else protocol.IDLE

    def _handle_command(self, command: int, body: bytes, reply: Callable[..., None]) -> None:
        if command == protocol.MOVE:
            if self._mode != protocol.IDLE or any(body[:8]):  # joint impedance, joint positions
                reply(protocol.NOT_POSSIBLE)
                return
            self._end_motion = reply
            self._answered = 0
            self._lost = 0
            self._waited = 0.0
            reply(protocol.STARTED)
            return
        if command == protocol.STOP_MOVE:
            self._halt(protocol.PREEMPTED)
        elif command == protocol.RECOVER and self._mode == protocol.REFLEX:
            self._errors = set()
        elif command != protocol.GET_MODEL and self._mode != protocol.IDLE:
            reply(protocol.REJECTED)
            return
        reply(protocol.SUCCESS, protocol.description() if command == protocol.GET_MODEL else b"")

    def _follow(self, udp: socket.socket) -> None:
        datagram = udp.recv(1024)
        if not self._end_motion or len(datagram) != protocol.COMMAND.size:
            return
        answered, *position, is_over = protocol.COMMAND.unpack(datagram)
        if answered > self._answered:
            self._answered = answered
            self._lost = 0
            self._waited = 0.0
            self._errors |= self._desired.follow(np.array(position))
            self.motors.goal = self._desired.position
        if is_over:  # it must be able to stand still from here
            self._errors |= self._desired.follow(self._desired.position)
        if is_over or self._errors:
            self._halt(protocol.REFLEX_ABORTED if self._errors else protocol.SUCCESS)
        self.publish()

    def _halt(self, status: int) -> None:
        if status != protocol.SUCCESS:
            self.motors.halt()
        self._desired = MotionGenerator(self.motors.goal)
        end = self._end_motion
        self._end_motion = None
        if end:
            end(status)


def _reply(client: Client, command: int, number: int, status: int, body: bytes = b"") -> None:
    body = struct.pack("<B" if client.port == ARM_PORT else "<H", status) + body
    header = protocol.HEADERS[client.port]
    client.send(header.pack(command, number, header.size + len(body)) + body)
