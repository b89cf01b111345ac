"""Motion by key or by the page's buttons. Each request lasts a moment, so silence stops it."""

import numpy as np

from robot_io.errors import StationError, suggest
from robot_io.hal.samples import Joy
from robot_io.ipc.sockets import Message
from robot_io.station.spec.station import Station
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import JointPilot, ToolPilot
from robot_io.timing.clock import nanoseconds

TOP_SPEEDS = np.repeat([0.15, 1.2], 3)  # m/s and rad/s
LONGEST_LEASE = 0.4  # seconds
SPACES = ("world", "tool", "joints")


class Jog:
    """`axes` are from -1 to 1: a tool's six motions and its gripper, or else a device's joints."""

    def __init__(self, station: Station, helm: CommandPublisher) -> None:
        self._publisher = helm
        self._tools = station.teleop.tools
        self._tool_pilots = {arm: ToolPilot(arm, helm) for arm in self._tools}
        self._joint_pilots = {name: JointPilot(name, helm) for name in helm.devices}
        self.device = ""
        self.space = "world"
        self._axes = np.zeros(0)
        self._until = 0

    def request(self, request: Message, now: int) -> None:
        device = request["device"]
        space = request["space"]
        axes = np.array(request["axes"], float)
        known = self._joint_pilots if space == "joints" else self._tool_pilots
        if device not in known or space not in SPACES:
            raise StationError(f'"{device}" can\'t be jogged like that. {suggest(device, known)}')
        count = len(self._publisher.devices[device].joints) if space == "joints" else 7
        if axes.shape != (count,) or not (np.abs(axes) <= 1).all():
            raise StationError(f"a jog takes {count} numbers from -1 to 1.")
        gripper = self._tools[device].gripper if space != "joints" and axes[6] else ""
        if gripper and self._joint_pilots[gripper].problem:
            raise StationError(self._joint_pilots[gripper].problem)
        if axes.any() and self._is_taken(device):
            raise StationError(f"{device} is being driven. If a leader has it, pause the leaders.")
        if (device, space) != (self.device, self.space):
            self.let_go()
        self.device = device
        self.space = space
        self._axes = axes
        self._until = now + nanoseconds(min(request["lease"], LONGEST_LEASE))

    def drive(self, seconds: float, now: int) -> Joy | None:
        """Returns what to record: the axes, and as buttons the device's and the space's number."""
        if not self.device:
            return None
        device = self.device
        axes = self._axes * (now < self._until)
        if self.space == "joints":
            self._joint_pilots[device].run(axes, seconds, now)
        else:
            self._tool_pilots[device].step(axes[:6] * TOP_SPEEDS * seconds, self.space, now)
            if gripper := self._tools[device].gripper:
                self._joint_pilots[gripper].open(axes[6], seconds, now)
        if now > self._until + nanoseconds(LONGEST_LEASE):
            self.let_go()
        numbers = list(self._publisher.devices).index(device), SPACES.index(self.space)
        return Joy(stamp=now, axes=axes, buttons=numbers)

    def _is_taken(self, device: str) -> bool:
        pilots = (self._joint_pilots[device], self._tool_pilots.get(device))
        return not any(self._publisher.is_open_to(pilot, device) for pilot in pilots if pilot)

    def let_go(self) -> None:
        self.device = ""
        for pilot in (*self._tool_pilots.values(), *self._joint_pilots.values()):
            pilot.let_go()
