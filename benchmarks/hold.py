"""Holds stations on their emulators while recording, and checks that the computer carried them.

    python benchmarks/hold.py [STATION...] [--minutes 5]

With no station it takes every built-in one in turn. It fails if a station stops, or if any joints
get under 97% of their rate into the bag. Cameras may give way: their share is only printed.
"""

import argparse
import tempfile
from pathlib import Path

import robot_io
from robot_io.bench.figures import CpuMeter, node_processes
from robot_io.recording.inspect.summary import summarize
from robot_io.recording.read.finding import find_bags
from robot_io.station.resolve.files import config_folder

LEAST_SHARE = 0.97


def hold(station: str, folder: Path, seconds: float) -> list[str]:
    """Returns the reason, if the station stopped."""
    warnings: dict[str, None] = {}
    with robot_io.start(station, backend="emulated", record=folder) as robot:
        meter = CpuMeter(list(node_processes().values()))
        end = robot.time + seconds
        while robot.time < end:
            robot.sleep(max(min(end - robot.time, 1), 0))
            status = robot.status()
            warnings |= dict.fromkeys(status["warnings"])
            if status["state"] != "active":
                return [f"{status['state']}, {end - robot.time:.0f} s early: {status['reason']}"]
        print(f"  The nodes took {meter.read():.0%} of a core, without the emulators.")
    for warning in list(warnings)[:10]:
        print(f"  Warning: {warning}")
    return []


def check_rates(folder: Path) -> list[str]:
    """Returns the joints that fell short."""
    failures = []
    summary = summarize(find_bags(folder)[0])
    for name, topic in summary["topics"].items():
        if not topic.get("expected_rate"):
            continue
        share = topic["count"] / (topic["expected_rate"] * summary["duration"])
        print(f"  {name:32}{share:7.1%} of {topic['expected_rate']:g} Hz")
        if name.endswith("/joint_states") and share < LEAST_SHARE:
            failures.append(f"{name} kept only {share:.1%} of its rate.")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stations", nargs="*")
    parser.add_argument("--minutes", type=float, default=5, help="for each station")
    given = parser.parse_args()
    built_in = sorted(path.stem for path in (config_folder() / "stations").glob("*.yaml"))
    failed = []
    for station in given.stations or built_in:
        print(station, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                failures = hold(station, Path(folder), 60 * given.minutes)
                failures += check_rates(Path(folder))
            except (robot_io.InputError, robot_io.StationError) as error:
                failures = [str(error)]
        for failure in failures:
            print(f"  FAILED: {failure}", flush=True)
        if failures:
            failed.append(station)
    print(f"Failed: {', '.join(failed)}." if failed else "Passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    raise SystemExit(main())
