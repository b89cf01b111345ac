"""What a stock JointTrajectoryController makes of the messages on its topic."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_io.hal import clock
from robot_io.transport.ros import dds


class StockTrajectory:
    """Each message replaces the last, and starts from the measured position.

    It interpolates linearly, as the real one does between points that have no velocities.
    """

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = list(joints)
        self._times: list[int] = []
        self._points = np.empty((0, len(joints)))

    def take(self, message: Any, measured: np.ndarray, now: int) -> bool:
        """False for a message that the real one only logs."""
        names = list(message.joint_names)
        points = message.points
        times = [dds.nanoseconds(point.time_from_start) for point in points]
        if sorted(names) != sorted(self._joints) or not points or any(points[-1].velocities):
            return False
        if any(len(point.positions) != len(names) or point.effort for point in points):
            return False
        if (np.diff(times) <= 0).any():
            return False
        stamp = dds.nanoseconds(message.header.stamp)
        start = stamp - clock.wall_offset() if stamp else now
        if start + times[-1] < now:
            return False
        order = [names.index(joint) for joint in self._joints]
        self._times = [start + time for time in times]
        self._points = np.array([point.positions for point in points])[:, order]
        if now < self._times[0]:
            self._times.insert(0, now)
            self._points = np.vstack([measured, self._points])
        return True

    def command(self, now: int) -> np.ndarray | None:
        if not self._times:
            return None
        times = np.subtract(self._times, now)
        return np.array([np.interp(0, times, column) for column in self._points.T])
