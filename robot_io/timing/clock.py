"""Time is monotonic nanoseconds. The wall clock is read once per run, here and nowhere else."""

import time

SECOND = 1_000_000_000
NEVER = 2**62

now = time.monotonic_ns


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def wall_offset() -> int:
    """What to add to monotonic time to get ROS time."""
    return time.time_ns() - time.monotonic_ns()
