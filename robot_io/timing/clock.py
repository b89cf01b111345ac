"""Time is monotonic nanoseconds. The wall clock is read once per run, here and nowhere else."""

import select
import time

SECOND = 1_000_000_000
NEVER = 2**62

now = time.monotonic_ns


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def sleep(seconds: float) -> None:
    """Unlike time.sleep, this also works under libfaketime, which tests a stepping wall clock."""
    select.select([], [], [], max(seconds, 0))


def wall_offset() -> int:
    """What to add to monotonic time to get ROS time."""
    return time.time_ns() - time.monotonic_ns()
