import json
import re
import subprocess
import sys

import pytest

# A child's ru_maxrss starts from its parent's, so it reads its own peak.
MEASURED = """
import json, sys
from robot_io.cli import command
for words in json.loads(sys.argv[1]):
    try:
        command(words)
    except SystemExit as ending:
        assert not ending.code
    print(open("/proc/self/status").read())
"""
# Raw images take 7 MiB a second, so keeping any part of them would show.
STATION = "extends: so101\ndevices: {wrist: {size: [320, 240]}}\nrecording: {cameras: raw}"


def peaks(*commands):
    """In MiB, after each of the commands, which run in one process."""
    words = json.dumps([list(map(str, command)) for command in commands])
    result = subprocess.run([sys.executable, "-c", MEASURED, words], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return [int(size) >> 10 for size in re.findall(r"VmHWM:\s+(\d+)", result.stdout)]


def jobs(station, folder, length):
    bag = folder / f"{length}/episode_000000"
    run = (f"station:={station}", "policy:=so101_demo", "clock:=lockstep")
    return {
        "record": ("launch", "policy", *run, f"record:={bag.parent}", f"duration:={length}"),
        "inspect": ("inspect", bag, "--html", folder / "r.html"),
        "export": ("export", "lerobot", bag, "--out", folder / f"out{length}"),
    }


def test_memory_does_not_grow_with_an_episodes_images(write, tmp_path):
    short, long = (jobs(write("s.yaml", STATION), tmp_path, length) for length in (1.5, 7))
    for job in short:
        before, after = peaks(short[job], long[job])
        print(job, before, after)
        assert after - before < 25, job  # the longer has 36 MiB more of them


@pytest.mark.long
def test_memory_is_the_same_for_an_episode_ten_times_as_long(write, tmp_path):
    short, long = (
        {name: peaks(job)[0] for name, job in jobs(write("s.yaml", STATION), tmp_path, n).items()}
        for n in (3, 30)
    )
    print(f"MiB: {short}, {long}")
    assert all(long[job] <= 1.2 * short[job] for job in short), (short, long)
