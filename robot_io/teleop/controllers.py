"""Turns a hand's motion into streams of commands: steps for a tool, and positions for joints."""

import numpy as np

from robot_io.geometry.poses import quaternion
from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand, ToolCommand
from robot_io.hal.device import UNKNOWN_END
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.timing.clock import SECOND

RATE = 100.0
_LINGER = 3 * SECOND // 10  # for the device to catch up, before it is free for others
_JOG_SHARE = 0.4  # of the velocity limit
_FASTEST_JOG = 3.0  # rad/s, where there is no limit
_MEETING = 0.05  # of a gripper's range


class _Controller:
    """Holds a device while it moves it, and releases it shortly after."""

    def __init__(self, device: str, publisher: CommandPublisher) -> None:
        self.device = device
        self._publisher = publisher
        self._moved_at = -_LINGER

    def release(self) -> None:
        self._moved_at = -_LINGER
        self._publisher.release(self, self.device)

    def _drives(self, moving: bool, now: int) -> bool:
        if moving:
            self._moved_at = now
        if now - self._moved_at >= _LINGER:
            self.release()
            return False
        return self._publisher.is_open_to(self, self.device)


class ToolController(_Controller):
    """Moves an arm's tool by steps."""

    def step(
        self, step: Vector, frame: str, now: int, compliant: bool = False, keep: bool = False
    ) -> None:
        """With `keep`, the arm is not released at rest; nor is a compliant one."""
        if self._drives(keep or compliant or bool(step.any()), now):
            command = ToolCommand(
                stamp=0,
                position=step[:3],
                orientation=quaternion(step[3:]),
                relative_to="target",
                frame=frame,
                compliant=compliant,
                period=1 / RATE,
            )
            self._publisher.send(self, self.device, command)


class JointController(_Controller):
    """Moves a device's joints at given rates, or opens and closes a gripper."""

    def __init__(self, device: str, publisher: CommandPublisher) -> None:
        super().__init__(device, publisher)
        self._limits = publisher.devices[device].limits
        self._top = _JOG_SHARE * np.minimum(self._limits.velocity, _FASTEST_JOG)
        self._apart = 0.0
        ends = [joint.closed_at for joint in publisher.devices[device].model_joints]
        self._opening = np.array([-1 if end == "upper" else 1 for end in ends])
        self.problem = f"{device}: {UNKNOWN_END}." if None in ends else ""
        """Why it can't be opened or closed."""

    def open(self, rate: float, seconds: float, now: int) -> None:
        """`rate` is from -1, to close, to 1."""
        if not self.problem:
            self.run(rate * self._opening, seconds, now)

    def run(self, rates: Vector | float, seconds: float, now: int) -> None:
        """`rates` are from -1 to 1."""
        if self._drives(bool(np.any(rates)), now):
            self._send(self._position() + rates * self._top * seconds)

    def approach(self, goal: Vector, share: float, seconds: float, now: int) -> None:
        """Along a straight line in joint space, at `share` of a jog's top speed."""
        if self._drives(True, now):
            position = self._position()
            way = goal - position
            time_left = float(np.max(np.abs(way) / (share * self._top)))
            self._send(position + way * seconds / max(time_left, seconds))

    def close_by(self, share: float, seconds: float, now: int) -> None:
        """`share` is of the range, from its open end. Nothing moves until the trigger has come to
        the gripper's position; otherwise a trigger at rest would drop what the gripper holds."""
        if not self.problem and self._drives(True, now):
            lower, upper = np.clip([self._limits.lower, self._limits.upper], -np.pi, np.pi)
            position = self._position()
            stride = 2 * self._top * seconds
            shut, wide = np.where(self._opening > 0, [lower, upper], [upper, lower])
            way = wide + share * (shut - wide) - position
            before = self._apart
            self._apart = float(way @ self._opening / (upper - lower).sum())
            met = abs(self._apart) < _MEETING or self._apart * before < 0
            if met or self._publisher.holds(self, self.device):
                self._send(position + np.clip(way, -stride, stride))
        else:
            self._apart = 0.0

    def release(self) -> None:
        super().release()
        self._apart = 0.0

    def _position(self) -> Vector:
        """It never leads by much, so a joint that a filter holds back turns round at once."""
        rest = self._publisher.rest(self.device)
        if not self._publisher.holds(self, self.device):
            return rest
        return np.clip(self._target, rest - self._top / 8, rest + self._top / 8)

    def _send(self, position: Vector) -> None:
        self._target: Vector = position
        joints = self._publisher.devices[self.device].joints
        command = JointCommand(stamp=0, name=joints, position=position, period=1 / RATE)
        self._publisher.send(self, self.device, command)
