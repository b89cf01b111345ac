"""How long `robot-io --help` takes to answer, and a station to be ready, from the command on.

It fails unless the medians are within 0.3 s and 3 s. A first run of each is not counted: it may
have to compile Python's bytecode, and read the libraries from the disk.
"""

import argparse
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

from robot_io.timing import clock

COMMAND = str(Path(sys.executable).with_name("robot-io"))
HELP_LIMIT = 0.3
READY_LIMIT = 3.0


def seconds_to_help() -> float:
    began = clock.now()
    subprocess.run([COMMAND, "--help"], check=True, stdout=subprocess.DEVNULL)
    return (clock.now() - began) / clock.SECOND


def seconds_to_ready(station: str) -> float:
    began = clock.now()
    said = ""
    words = [COMMAND, "launch", "station", f"station:={station}"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as launch:
        for line in launch.stderr or ():
            said += line
            if " is ready: " in line:
                seconds = (clock.now() - began) / clock.SECOND
                launch.send_signal(signal.SIGINT)
                launch.communicate()
                return seconds
    raise SystemExit(f"{station} did not get ready:\n{said}")


def holds(name: str, measure: Callable[[], float], limit: float, runs: int) -> bool:
    first, *times = (measure() for _ in range(runs + 1))
    print(
        f"{name}: {median(times):.2f} s, from {min(times):.2f} to {max(times):.2f} in {runs} runs "
        f"({first:.2f} s at first). The limit is {limit:g} s."
    )
    return median(times) <= limit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--station", default="so101")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    passed = [
        holds("--help", seconds_to_help, HELP_LIMIT, given.runs),
        holds(given.station, lambda: seconds_to_ready(given.station), READY_LIMIT, given.runs),
    ]
    raise SystemExit(0 if all(passed) else 1)
