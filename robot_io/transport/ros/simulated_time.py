"""Reads the stamps of nodes that run with `use_sim_time`."""

from typing import Any

from robot_io.timing import clock
from robot_io.transport.ros import dds


class SimulatedTime:
    """Puts commands that are stamped by /clock onto our own clock."""

    def __init__(self, node: Any, offset: int) -> None:
        """No executor may spin `node`. `offset` turns monotonic time into wall-clock time."""
        self._offset = offset
        self._clock = dds.ClockTopic(node)

    def correct(self, stamp: int) -> int:
        """Takes a stamp that was read as wall-clock time. If it is nearer to the simulator's time
        than to that, it is put as far from now as it is from the simulator's time."""
        if not stamp:
            return 0
        simulated = self._clock.read()
        if simulated is None:
            return stamp
        now = clock.now()
        ahead = stamp + self._offset - simulated
        return now + ahead if abs(ahead) < abs(stamp - now) else stamp
