"""Publishes the teleop node's commands. Devices see one source, whichever input moves them."""

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import TELEOP_SOURCE, JointCommand, ToolCommand
from robot_io.station.spec.station import Station
from robot_io.timing import clock
from robot_io.transport import streams
from robot_io.transport.bus import Bus


class CommandPublisher:
    """A controller keeps a device until it releases it. Other sources' devices are left alone."""

    def __init__(self, station: Station, bus: Bus) -> None:
        self.devices = {d.name: d for d in station.actuated if d.kind != "legs"}
        devices = self.devices.items()
        self._joints = {name: bus.publisher(streams.command(d)) for name, d in devices}
        self._tools = {
            name: bus.publisher(streams.tool_command(d)) for name, d in devices if d.kind == "arm"
        }
        self._readers = {name: bus.subscriber(streams.sent(d), depth=2) for name, d in devices}
        self._sent: dict[str, JointCommand] = {}
        self._holders: dict[str, object] = {}
        self._taking: set[str] = set()

    @property
    def connected(self) -> bool:
        return all(p.readers for p in (*self._joints.values(), *self._tools.values()))

    def receive(self) -> list[str]:
        """Returns the devices that another source has taken."""
        lost = []
        for name, reader in self._readers.items():
            samples = reader.receive()
            if not samples:
                continue
            was_ours = self.obeys(name)
            self._sent[name] = samples[-1]
            if self.obeys(name):
                self._taking.discard(name)
            elif was_ours and samples[-1].source and name in self._holders:
                del self._holders[name]
                lost.append(name)
        return lost

    def obeys(self, device: str) -> bool:
        return device in self._sent and self._sent[device].source == TELEOP_SOURCE

    def holds(self, controller: object, device: str) -> bool:
        return self._holders.get(device) is controller

    def is_open_to(self, controller: object, device: str) -> bool:
        sent = self._sent.get(device)
        if sent is None or sent.position is None:
            return False
        if self._holders.get(device, controller) is not controller:
            return False
        return sent.source in ("", TELEOP_SOURCE) or device in self._taking

    def position(self, device: str) -> Vector:
        """What it was last sent."""
        return np.asarray(self._sent[device].position)

    def rest(self, device: str) -> Vector:
        """Where it would come to rest, from what it was last sent."""
        sent = self._sent[device]
        braking = 2 * np.array(self.devices[device].limits.acceleration)
        speed = 0.0 if sent.velocity is None else sent.velocity
        return np.asarray(sent.position) + speed * np.abs(speed) / braking

    def send(self, controller: object, device: str, command: JointCommand | ToolCommand) -> None:
        self._holders[device] = controller
        command.takeover = not self.obeys(device)  # it may have been taken from us before
        self._publish(device, command)

    def release(self, controller: object, device: str) -> None:
        if self.holds(controller, device):
            del self._holders[device]
            self._publish(device, JointCommand(stamp=0, release=True))

    def take_all(self) -> None:
        """Each brakes, and waits for an input."""
        self._taking = set(self.devices)
        for name, device in self.devices.items():
            if self.is_open_to(self, name):
                goal = JointCommand(stamp=0, name=device.joints, position=self.rest(name))
                goal.takeover = True
                self._publish(name, goal)

    def hand_back(self) -> None:
        self._taking.clear()
        for name, sent in self._sent.items():
            if sent.source in ("", TELEOP_SOURCE):
                self._publish(name, JointCommand(stamp=0, release=True, takeover=True))
        self._holders.clear()

    def forget(self) -> None:
        """After a stop, which has voided every command."""
        self._holders.clear()
        self._taking.clear()
        self._sent.clear()

    def _publish(self, device: str, command: JointCommand | ToolCommand) -> None:
        command.source = TELEOP_SOURCE
        command.issued = clock.now()
        if isinstance(command, ToolCommand):
            self._tools[device].publish(command)
        else:
            self._joints[device].publish(command)
