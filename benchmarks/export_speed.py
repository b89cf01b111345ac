"""Times `robot-io export lerobot` against LeRobot's own writer, on the same frames and codec.

    python benchmarks/export_speed.py FOLDER --python LEROBOT_PYTHON [--episodes 4] [--seconds 6]

Ours is the whole command: starting, judging and decoding the bags, and writing. LeRobot is given
the decoded frames in memory, and is timed from its first frame to its finished dataset.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import robot_io
from robot_io.datasets.lerobot.videos import H264

STATION = "extends: so101\ndevices: {wrist: {size: [640, 480]}}\n"


def record(folder: Path, episodes: int, seconds: float) -> None:
    """One episode and copies of it, and its frames as arrays."""
    (folder / "station.yaml").write_text(STATION)
    arguments = {"policy": "so101_pick", "clock": "lockstep", "task": "Move the cube"}
    with robot_io.start(folder / "station.yaml", record=folder / "runs", **arguments) as robot:
        robot.sleep(seconds)
    first = folder / "runs/episode_000000"
    for number in range(1, episodes):
        shutil.copytree(first, folder / f"runs/episode_{number:06d}")
    frames = list(robot_io.read_frames(first))
    np.save(folder / "images.npy", [frame["wrist"].image for frame in frames])
    np.save(folder / "joints.npy", [[*f["arm"].position, *f["gripper"].position] for f in frames])


def time_ours(folder: Path) -> tuple[float, int]:
    """The seconds, and the number of frames."""
    shutil.rmtree(folder / "ours", ignore_errors=True)
    words = ["export", "lerobot", str(folder / "runs"), "--out", str(folder / "ours"), "--json"]
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "robot_io", *words], capture_output=True, check=True
    )
    return time.perf_counter() - began, json.loads(done.stdout)["frames"]


def time_lerobot(folder: Path, python: str, episodes: int) -> dict[str, dict[str, float]]:
    script = Path(__file__).with_name("lerobot_writer.py")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hf")}
    command = [python, str(script), str(folder), str(episodes), json.dumps(H264)]
    subprocess.run(command, env=os.environ | offline, stdout=sys.stderr, check=True)
    return json.loads((folder / "lerobot.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", required=True, help="One that has LeRobot.")
    parser.add_argument("--episodes", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if not (options.folder / "runs").exists():
        record(options.folder, options.episodes, options.seconds)
    seconds, frames = time_ours(options.folder)
    theirs = time_lerobot(options.folder, options.python, options.episodes)
    for figures in theirs.values():
        figures["times_as_long"] = figures["seconds"] / seconds
    print(json.dumps({"robot_io": {"seconds": seconds, "frames": frames}, **theirs}, indent=2))


if __name__ == "__main__":
    main()
