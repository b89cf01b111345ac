"""An emulated controller: TCP servers on a loopback address of its own, and a fixed cycle."""

import contextlib
import math
import os
import select
import socket
import struct
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from robot_io.emulation import Emulator, Joints
from robot_io.hal import Device, DeviceError, clock

_ABORT = struct.pack("ii", 1, 0)


@dataclass(eq=False)
class Client:
    """One TCP connection to an emulated controller."""

    connection: socket.socket
    port: int
    unread: bytes = b""
    state: Any = None
    """For the emulator's own use."""

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # it has gone, and the next read will say so
            if self.connection.send(data) < len(data):
                self.connection.shutdown(socket.SHUT_RDWR)  # it has long stopped reading

    def messages(self, header: int, size: Callable[[bytes], int]) -> Iterator[bytes]:
        """Takes each whole message from `unread`. `size` tells its length from its header."""
        while len(self.unread) >= header:
            end = max(size(self.unread), header)
            if len(self.unread) < end:
                return
            message = self.unread[:end]
            self.unread = self.unread[end:]
            yield message


class ArmMotors:
    """An arm's motors. They follow their goal with a lag, and keep still with no new one."""

    def __init__(self, joints: Joints) -> None:
        self.joints = joints
        self.lag = 0.01
        self.goal = joints.position
        self.setpoint = self.goal

    def halt(self) -> None:
        self.goal = self.setpoint

    def tick(self, seconds: float) -> None:
        step = (self.goal - self.setpoint) * -math.expm1(-seconds / self.lag)
        self.setpoint = self.setpoint + step
        joints = self.joints
        joints.drive(kp=joints.kp, kd=joints.kd, position=self.setpoint, velocity=step / seconds)


class ControllerEmulator(Emulator):
    """The base of controllers' emulators. The SDKs' ports are fixed, so each emulator makes a
    loopback address of its own from its process ID."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **Emulator.faults_known,
        "freeze": "It goes on sending its last state, with the same timestamp.",
    }
    period: ClassVar[float]

    @property
    @abstractmethod
    def ports(self) -> tuple[int, ...]:
        """The ports that it listens on now."""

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
        self._started = clock.now()
        self._due = self._started
        self.seconds = 0.0
        """The controller's clock."""
        self._messages: dict[object, int] = {}
        self._listen()
        return {"host": self.host}

    def step(self) -> None:
        if "unplug" in self.faults:
            self.close()
        elif tuple(self._listeners.values()) != self.ports:
            self.close()
            self._listen()
        is_silent = "silence" in self.faults
        is_running = not (is_silent or "freeze" in self.faults)
        sockets = [*self._listeners, *self.clients, *self.others] if is_running else []
        wait = max(self._due - clock.now(), 0) / clock.SECOND
        for connection in select.select(sockets, [], [], wait)[0]:
            self.others.get(connection, self._serve)(connection)
        now = clock.now()
        if now >= self._due:
            period = clock.nanoseconds(self.period)
            self._due += ((now - self._due) // period + 1) * period
            if is_running:
                before = self.seconds
                self.seconds = (self._due - self._started) / clock.SECOND
                self.cycle()
                self.motors.tick(self.seconds - before)
            if not is_silent:
                self.publish()

    def apply_faults(self, stream: object, message: bytes, damaged: bytes) -> bytes:
        """What to send in place of `message`: itself, nothing, or `damaged`.

        The network's checksums catch flipped bits, so `damaged` is a malformed message.
        """
        count = self._messages.get(stream, 0) + 1
        self._messages[stream] = count
        if self.faults.strikes("drop", count, 200):
            return b""
        if self.faults.strikes("garbage", count, 1):
            return damaged
        return message

    def clients_on(self, port: int) -> list[Client]:
        return [client for client in self.clients.values() if client.port == port]

    def close(self) -> None:
        for connection in self.clients:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _ABORT)
        for connection in (*self._listeners, *self.clients):
            connection.close()
        self._listeners = {}
        self.clients = {}

    def _listen(self) -> None:
        for port in self.ports:
            try:
                self._listeners[socket.create_server((self.host, port))] = port
            except OSError as error:
                raise DeviceError(
                    f"it can't listen on {self.host}:{port} ({os.strerror(error.errno or 0)}). "
                    "End the program that has that port on every address, such as a simulator"
                ) from None

    def _serve(self, connection: socket.socket) -> None:
        if connection in self._listeners:
            port = self._listeners[connection]
            connection = connection.accept()[0]
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.clients[connection] = Client(connection, port)
        else:
            data = b""
            with contextlib.suppress(OSError):
                data = connection.recv(65536)
            if not data:
                self.clients.pop(connection).connection.close()
                return
            self.clients[connection].unread += data
        try:
            self.receive(self.clients[connection])
        except (struct.error, LookupError, ValueError):  # not the protocol
            self.clients.pop(connection).connection.close()
