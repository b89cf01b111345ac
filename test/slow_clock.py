"""Runs a command on slowed clocks, if this computer is too slow for a station in real time.

    python test/slow_clock.py pytest test/test_lifecycle.py

Each process then sees a quicker computer, and every rate, timeout and assertion stays as it is.
TEST_SLOWDOWN gives the factor; without it, this computer is timed.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from robot_io.timing import clock

SLOWDOWN = int(os.environ.get("SLOWED_BY", 1))
"""The factor that this process runs under."""
_TOO_SLOW = 55e-9  # seconds for one turn of the loop below
_FACTOR = 4  # not fitted to the timing, which varies twofold on a shared computer


def needed():
    if SLOWDOWN > 1:
        return 1  # already slowed
    if chosen := os.environ.get("TEST_SLOWDOWN"):
        if not chosen.isdecimal() or int(chosen) < 1:
            sys.exit(f"TEST_SLOWDOWN must be a whole number, 1 for true clocks; not {chosen!r}.")
        return int(chosen)
    turns = 500_000
    times = []
    for _ in range(15):
        began = time.perf_counter()
        total = 0
        for n in range(turns):
            total += n
        times.append((time.perf_counter() - began) / turns)
    return 1 if statistics.median(times) < _TOO_SLOW else _FACTOR


def preloading(library):
    """LD_PRELOAD with one more library, loaded after the one that slows the clocks."""
    return f"{os.environ.get('LD_PRELOAD', '')} {library}".strip()


@contextlib.contextmanager
def slowed(factor):
    """What to add to the environment of a process, for it and its children."""
    if factor == 1:
        yield {}
        return
    print(f"Real-time tests run on clocks that are {factor} times slower.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/slow_clock.so"
        build = ["cc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library]
        epoch = (clock.now() + clock.wall_offset()) // clock.SECOND
        values = [f"-DSLOWDOWN={factor}", f"-DEPOCH={epoch}L"]
        subprocess.run([*build, *values, Path(__file__).with_suffix(".c"), "-ldl"], check=True)
        yield {"LD_PRELOAD": preloading(library), "SLOWED_BY": str(factor)}


if __name__ == "__main__":
    with slowed(needed()) as added:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | added))
