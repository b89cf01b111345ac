import re
import subprocess
import sys

# A child's ru_maxrss starts from its parent's, so it reads its own peak.
MEASURED = """
import atexit
from robot_io.cli import main
atexit.register(lambda: print(open("/proc/self/status").read()))
main()
"""


def peak(*words):
    command = [sys.executable, "-c", MEASURED, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return int(re.search(r"VmHWM:\s+(\d+)", result.stdout)[1]) >> 10


def test_memory_is_the_same_for_an_episode_ten_times_as_long(write, tmp_path):
    # Raw images: the long episode has 200 MB of them, so keeping any part of it would show.
    text = "extends: so101\ndevices: {wrist: {size: [320, 240]}}\nrecording: {cameras: raw}"
    run = (f"station:={write('s.yaml', text)}", "policy:=so101_demo", "clock:=lockstep")
    peaks = []
    for length in (3, 30):
        bag = tmp_path / f"{length}/episode_000000"
        out = tmp_path / f"out{length}"
        peaks.append(
            {
                "record": peak(
                    "launch", "policy", *run, f"record:={bag.parent}", f"duration:={length}"
                ),
                "inspect": peak("inspect", bag, "--html", tmp_path / "r.html"),
                "export": peak("export", "lerobot", bag, "--out", out),
            }
        )
    print(f"MiB: {peaks}")
    short, long = peaks
    assert all(long[job] <= 1.2 * short[job] for job in short), peaks
