"""Runs the linters and the whole suite on two cores.

A whole station needs the computer to itself, so those tests go last and alone. Before them, the
drivers' tests, which mostly wait, run beside all else, which gives way to them.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PYTEST = [sys.executable, "-m", "pytest", "-q", "--durations=5", "-m"]
DRIVERS = [*PYTEST, "realtime and driver and not long"]
STATIONS = [*PYTEST, "realtime and not driver and not long"]
DETERMINISTIC = [*PYTEST, "not realtime and not long", "--timeout=900"]
BESIDE = [
    [*DETERMINISTIC, "--ignore=test/safety", "-n", "2", "--dist=worksteal"],
    [*DETERMINISTIC, "test/safety", "--cov", "--cov-fail-under=100"],
    ["make", "--no-print-directory", "lint"],
]


def give_way():
    """Linux may share the CPU between sessions first, so the session must give way too."""
    os.setsid()
    os.nice(19)
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text("19")


def in_domain(domain):
    return {**os.environ, "TEST_DOMAIN": str(domain)}


@contextlib.contextmanager
def in_background(command, domain):
    """Its output is shown at the end, so that it is not mixed with another's."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, env=in_domain(domain), preexec_fn=give_way
        )
        try:
            yield process
        finally:
            process.terminate()
        log.seek(0)
        print(log.read(), flush=True)


def main():
    began = time.monotonic()
    domain = 20 + os.getpid() % 12 * 4
    with contextlib.ExitStack() as stack:
        beside = [
            stack.enter_context(in_background(command, domain + 1 + 2 * n))
            for n, command in enumerate(BESIDE)
        ]
        statuses = [subprocess.call(DRIVERS, env=in_domain(domain))]
        statuses += [process.wait() for process in beside]
    statuses.append(subprocess.call(STATIONS, env=in_domain(domain)))
    print(f"{'Failed' if any(statuses) else 'Passed'}, in {time.monotonic() - began:.0f} s.")
    return any(statuses)


if __name__ == "__main__":
    sys.exit(main())
