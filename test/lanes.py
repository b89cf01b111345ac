"""Runs the whole suite on two cores.

A whole station needs the computer to itself, so those tests go last and alone. Before them, the
drivers' tests, which mostly wait, run beside the deterministic ones, which give way to them.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import slow_clock

PYTEST = [sys.executable, "-m", "pytest", "-q", "--durations=5", "-m"]
DRIVERS = [*PYTEST, "realtime and driver and not long"]
STATIONS = [*PYTEST, "realtime and not driver and not long"]
DETERMINISTIC = [
    *(*PYTEST, "not realtime and not long", "-n", "2", "--dist=worksteal", "--timeout=900"),
    *("--cov", "--cov-fail-under=100"),
]


def give_way():
    """Linux may share the CPU between sessions first, so the session must give way too."""
    os.setsid()
    os.nice(19)
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text("19")


def main(slowed):
    began = time.monotonic()
    domain = 20 + os.getpid() % 12 * 4
    environment, apart = ({**os.environ, "TEST_DOMAIN": str(domain + n)} for n in (0, 1))
    environment |= slowed
    with tempfile.TemporaryFile("w+") as log:
        beside = subprocess.Popen(
            DETERMINISTIC, stdout=log, stderr=log, env=apart, preexec_fn=give_way
        )
        try:
            statuses = [subprocess.call(DRIVERS, env=environment), beside.wait()]
        finally:
            beside.terminate()
        log.seek(0)
        print(log.read(), flush=True)
    statuses.append(subprocess.call(STATIONS, env=environment))
    print(f"{'Failed' if any(statuses) else 'Passed'}, in {time.monotonic() - began:.0f} s.")
    return any(statuses)


if __name__ == "__main__":
    with slow_clock.slowed(slow_clock.needed()) as added:
        sys.exit(main(added))
