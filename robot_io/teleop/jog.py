"""Motion by key or by the page's buttons. Each request lasts a moment, so silence stops it."""

from collections.abc import Callable, Sequence

import numpy as np

from robot_io.errors import StationError, suggest
from robot_io.geometry.vector import Vector
from robot_io.hal.samples import Joy
from robot_io.station.spec.station import Station
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import JointController, ToolController
from robot_io.timing.clock import nanoseconds

TOP_SPEEDS = np.repeat([0.15, 1.2], 3)  # m/s and rad/s
LONGEST_LEASE = 0.4  # seconds
_DRAG_GAIN = 5.0  # 1/s: the speed for each metre that the tool is from a dragged target
_FARTHEST_TARGET = 1000.0  # metres
SPACES = ("world", "tool", "joints")


class Jog:
    """`axes` are from -1 to 1: a tool's six motions and its gripper, or else a device's joints.

    With a `target`, the tool moves toward that point in the world, and the first axis is its speed.
    """

    def __init__(
        self,
        station: Station,
        publisher: CommandPublisher,
        tool_position: Callable[[str], Vector | None],
    ) -> None:
        self._tool_position = tool_position
        self._target: Vector | None = None
        self._publisher = publisher
        self._tools = station.teleop.tools
        self._tool_controllers = {arm: ToolController(arm, publisher) for arm in self._tools}
        self._joint_controllers = {
            name: JointController(name, publisher) for name in publisher.devices
        }
        self.device = ""
        self.space = "world"
        self._axes = np.zeros(0)
        self._until = 0

    def request(
        self,
        device: str,
        space: str,
        values: Sequence[float],
        target: Sequence[float] | None,
        lease: float,
        now: int,
    ) -> None:
        axes = np.array(values, float)
        known = self._joint_controllers if space == "joints" else self._tool_controllers
        if device not in known or space not in SPACES:
            raise StationError(f'"{device}" can\'t be jogged like that. {suggest(device, known)}')
        count = len(self._publisher.devices[device].joints) if space == "joints" else 7
        if axes.shape != (count,) or not (np.abs(axes) <= 1).all():
            raise StationError(f"a jog takes {count} numbers from -1 to 1.")
        if target is not None:
            is_point = len(target) == 3 and (np.abs(target) < _FARTHEST_TARGET).all()
            if space != "world" or not is_point:
                raise StationError("a jog's target is x, y and z in the world.")
        gripper = self._tools[device].gripper if space != "joints" and axes[6] else ""
        if gripper and self._joint_controllers[gripper].problem:
            raise StationError(self._joint_controllers[gripper].problem)
        if axes.any() and self._is_taken(device):
            raise StationError(f"{device} is being driven. If a leader has it, pause the leaders.")
        if (device, space) != (self.device, self.space):
            self.release()
        self.device = device
        self.space = space
        self._axes = axes
        self._target = None if target is None else np.array(target, float)
        self._until = now + nanoseconds(min(lease, LONGEST_LEASE))

    def drive(self, seconds: float, now: int) -> Joy | None:
        """Returns what to record: the axes, and as buttons the device's and the space's number."""
        if not self.device:
            return None
        device = self.device
        axes = self._axes if now < self._until else np.zeros_like(self._axes)
        if self._target is not None:
            axes = np.concatenate([self._toward(self._target, abs(axes[0])), axes[3:]])
        if self.space == "joints":
            self._joint_controllers[device].run(axes, seconds, now)
        else:
            self._tool_controllers[device].step(axes[:6] * TOP_SPEEDS * seconds, self.space, now)
            gripper = self._tools[device].gripper
            if gripper:
                self._joint_controllers[gripper].open(axes[6], seconds, now)
        if now > self._until + nanoseconds(LONGEST_LEASE):
            self.release()
        numbers = list(self._publisher.devices).index(device), SPACES.index(self.space)
        return Joy(stamp=now, axes=axes, buttons=numbers)

    def _toward(self, target: Vector, speed: float) -> Vector:
        """The three axes that lead straight to the target, and slow down near it."""
        position = self._tool_position(self.device)
        if position is None:
            return np.zeros(3)
        axes = (target - position) * _DRAG_GAIN / TOP_SPEEDS[0]
        size = float(np.linalg.norm(axes))
        return axes * (speed / size) if size > speed else axes

    def _is_taken(self, device: str) -> bool:
        controllers = (self._joint_controllers[device], self._tool_controllers.get(device))
        return not any(
            self._publisher.is_open_to(controller, device)
            for controller in controllers
            if controller
        )

    def release(self) -> None:
        self.device = ""
        for controller in (*self._tool_controllers.values(), *self._joint_controllers.values()):
            controller.release()
