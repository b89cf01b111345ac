"""Walks the public Go1 policy in real time, on each transport, and measures it from the bag.

    python benchmarks/go1_walk.py FOLDER

FOLDER holds MuJoCo Playground's go1_policy.onnx and scene_mjx_feetonly_flat_terrain.xml. It needs
a quiet computer, and `pip install mcap-ros2-support`.
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

from mcap_ros2.reader import read_ros2_messages

from robot_io.bench.lockstep import write_go1

REFERENCE = 4.96  # metres in 10 s
TOLERANCE = 0.15  # of that
FALLEN = 0.2  # metres high


def walk(folder: Path, transport: str, scratch: Path) -> bool:
    station, policy = (path.name for path in write_go1(folder, scratch))
    words = f"station:={station} policy:={policy} record:=. duration:=10 transport:={transport}"
    command = [sys.executable, "-m", "robot_io", "launch", "policy", *words.split()]
    status = subprocess.run(command, cwd=scratch).returncode
    bag = next(scratch.glob("episode_000000/*.mcap"))
    track = [m.ros_msg.pose.pose.position for m in read_ros2_messages(bag, ["/base/odom"])]
    distance = math.hypot(track[-1].x - track[0].x, track[-1].y - track[0].y)
    lowest = min(point.z for point in track)
    print(f"{transport}: {distance:.2f} m, never lower than {lowest:.2f} m, exit status {status}")
    return status == 0 and abs(distance / REFERENCE - 1) <= TOLERANCE and lowest > FALLEN


if __name__ == "__main__":
    passed = []
    for name in ("shm", "ros"):
        with tempfile.TemporaryDirectory() as directory:
            passed.append(walk(Path(sys.argv[1]).resolve(), name, Path(directory)))
    sys.exit(0 if all(passed) else 1)
