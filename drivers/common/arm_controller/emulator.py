"""An emulated controller: TCP servers on a loopback address of its own, and a fixed cycle."""

import contextlib
import math
import os
import select
import socket
import struct
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from robot_io.emulation import Emulator, Joints
from robot_io.hal import Device, DeviceError, clock

_ABORT = struct.pack("ii", 1, 0)


@dataclass(eq=False)
class Client:
    line: socket.socket
    port: int
    unread: bytes = b""
    state: Any = None
    """The emulator's own."""

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # it has gone, and the next read will say so
            if self.line.send(data) < len(data):
                self.line.shutdown(socket.SHUT_RDWR)  # it has long stopped reading

    def take(self, header: int, size: Callable[[bytes], int]) -> bytes:
        """The next whole message, or nothing. `size` tells its length from its header."""
        end = max(size(self.unread), header) if len(self.unread) >= header else math.inf
        if len(self.unread) < end:
            return b""
        message = self.unread[: int(end)]
        self.unread = self.unread[int(end) :]
        return message


class ArmMotors:
    """They follow their goal with a lag, and keep still when they have no new one."""

    def __init__(self, joints: Joints) -> None:
        self.joints = joints
        self.lag = 0.01
        self.goal = self.aim = joints.position

    def halt(self) -> None:
        self.goal = self.aim

    def tick(self, seconds: float) -> None:
        step = (self.goal - self.aim) * -math.expm1(-seconds / self.lag)
        self.aim, joints = self.aim + step, self.joints
        joints.drive(kp=joints.kp, kd=joints.kd, position=self.aim, velocity=step / seconds)


class ControllerEmulator(Emulator):
    """The SDKs' ports are fixed, so each emulator takes the address that its process ID spells."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **Emulator.faults_known,
        "freeze": "It goes on sending its last state, with the same timestamp.",
    }
    period: ClassVar[float]

    @property
    @abstractmethod
    def ports(self) -> tuple[int, ...]:
        """Those that it listens on now."""

    @abstractmethod
    def receive(self, client: Client) -> None:
        """Answers what is unread. It is also called once when the client connects."""

    @abstractmethod
    def cycle(self) -> None:
        """Once a period, unless it is frozen or silent."""

    @abstractmethod
    def publish(self) -> None:
        """Sends the state as the last cycle left it."""

    def part(self, kind: str) -> Device | None:
        return next((device for device in self.devices if device.kind == kind), None)

    def open(self) -> dict[str, Any]:
        self.host = socket.inet_ntoa(struct.pack(">I", 127 << 24 | 1 << 23 | os.getpid()))
        self.arm = next(device for device in self.devices if device.kind == "arm")
        self.motors = ArmMotors(self.world.joints(self.arm.joints))
        self.clients: dict[socket.socket, Client] = {}
        self.others: dict[socket.socket, Callable[[socket.socket], None]] = {}
        """More sockets to wait on, and what reads each."""
        self._listeners: dict[socket.socket, int] = {}
        self._started = self._due = clock.now()
        self.seconds = 0.0
        """The controller's clock."""
        self._messages: dict[object, int] = {}
        self._plug()
        return {"host": self.host}

    def step(self) -> None:
        if "unplug" in self.faults:
            self.close()
        elif tuple(self._listeners.values()) != self.ports:
            self.close()
            self._plug()
        is_silent = "silence" in self.faults
        is_running = not (is_silent or "freeze" in self.faults)
        lines = [*self._listeners, *self.clients, *self.others] if is_running else []
        wait = max(self._due - clock.now(), 0) / clock.SECOND
        for line in select.select(lines, [], [], wait)[0]:
            self.others.get(line, self._attend)(line)
        if (now := clock.now()) >= self._due:
            period = clock.nanoseconds(self.period)
            self._due += ((now - self._due) // period + 1) * period
            if is_running:
                before = self.seconds
                self.seconds = (self._due - self._started) / clock.SECOND
                self.cycle()
                self.motors.tick(self.seconds - before)
            if not is_silent:
                self.publish()

    def upset(self, stream: object, message: bytes, damaged: bytes) -> bytes:
        """The network's checksums catch flipped bits, so `damaged` is a malformed message."""
        count = self._messages[stream] = self._messages.get(stream, 0) + 1
        for fault, usually, result in (("drop", 200, b""), ("garbage", 1, damaged)):
            if (
                fault in self.faults
                and count % max(round(self.faults.value(fault, usually)), 1) == 0
            ):
                return result
        return message

    def at(self, port: int) -> list[Client]:
        return [client for client in self.clients.values() if client.port == port]

    def close(self) -> None:
        for line in self.clients:
            line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _ABORT)
        for line in (*self._listeners, *self.clients):
            line.close()
        self._listeners = {}
        self.clients = {}

    def _plug(self) -> None:
        for port in self.ports:
            try:
                self._listeners[socket.create_server((self.host, port))] = port
            except OSError as error:
                raise DeviceError(
                    f"it can't listen on {self.host}:{port} ({os.strerror(error.errno or 0)}). "
                    "End the program that has that port on every address, such as a simulator"
                ) from None

    def _attend(self, line: socket.socket) -> None:
        if line in self._listeners:
            port = self._listeners[line]
            line = line.accept()[0]
            line.setblocking(False)
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.clients[line] = Client(line, port)
        else:
            data = b""
            with contextlib.suppress(OSError):
                data = line.recv(65536)
            if not data:
                return self.clients.pop(line).line.close()
            self.clients[line].unread += data
        try:
            self.receive(self.clients[line])
        except (struct.error, LookupError, ValueError):  # not the protocol
            self.clients.pop(line).line.close()
