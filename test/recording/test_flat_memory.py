import re
import subprocess
import sys

import pytest

# A child's ru_maxrss starts from its parent's, so it reads its own peak.
MEASURED = """
import atexit
from robot_io.cli import main
atexit.register(lambda: print(open("/proc/self/status").read()))
main()
"""
# Raw images take 7 MiB a second, so keeping any part of them would show.
STATION = "extends: so101\ndevices: {wrist: {size: [320, 240]}}\nrecording: {cameras: raw}"


def peak(*words):
    command = [sys.executable, "-c", MEASURED, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return int(re.search(r"VmHWM:\s+(\d+)", result.stdout)[1]) >> 10


def peaks(station, folder, length):
    """In MiB."""
    bag = folder / f"{length}/episode_000000"
    run = (f"station:={station}", "policy:=so101_demo", "clock:=lockstep")
    return {
        "record": peak("launch", "policy", *run, f"record:={bag.parent}", f"duration:={length}"),
        "inspect": peak("inspect", bag, "--html", folder / "r.html"),
        "export": peak("export", "lerobot", bag, "--out", folder / f"out{length}"),
    }


@pytest.mark.long
def test_memory_does_not_grow_with_an_episodes_images(write, tmp_path):
    short, long = (peaks(write("s.yaml", STATION), tmp_path, length) for length in (1.5, 8))
    print(f"MiB: {short}, {long}")
    # The longer has 43 MiB more of them.
    assert all(long[job] - short[job] < 30 for job in short), (short, long)


@pytest.mark.long
def test_memory_is_the_same_for_an_episode_ten_times_as_long(write, tmp_path):
    short, long = (peaks(write("s.yaml", STATION), tmp_path, length) for length in (3, 30))
    print(f"MiB: {short}, {long}")
    assert all(long[job] <= 1.2 * short[job] for job in short), (short, long)
