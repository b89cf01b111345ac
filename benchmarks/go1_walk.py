"""Walks the public Go1 policy in real time, on each transport, and measures it from the bag.

    python benchmarks/go1_walk.py FOLDER

FOLDER holds MuJoCo Playground's go1_policy.onnx and scene_mjx_feetonly_flat_terrain.xml. It needs
a quiet computer, and `pip install mcap-ros2-support`.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from mcap_ros2.reader import read_ros2_messages

REFERENCE, TOLERANCE, FALLEN = 4.96, 0.15, 0.2  # metres in 10 s; a share of it; metres high
TERMS = [
    {"term": "linear_velocity", "device": "base"},
    {"term": "angular_velocity", "device": "imu"},
    {"term": "gravity", "device": "imu"},
    {"term": "joint_position", "device": "legs", "offset": "home"},
    {"term": "joint_velocity", "device": "legs"},
    {"term": "last_action"},
    {"term": "command", "default": [0.5, 0, 0]},
]


def walk(folder: Path, transport: str, scratch: Path) -> bool:
    sensor = {"site": "imu", "rate": 250}
    station = {
        "model": str(folder / "scene_mjx_feetonly_flat_terrain.xml"),
        "devices": {
            "legs": {"kind": "legs", "rate": 250},
            "imu": {"kind": "imu", **sensor},
            "base": {"kind": "pose", **sensor},
        },
    }
    manifest = {
        "model": str(folder / "go1_policy.onnx"),
        "rate": 50,
        "inputs": {"obs": TERMS},
        "outputs": {"continuous_actions": {"device": "legs", "scale": 0.5, "offset": "home"}},
    }
    (scratch / "go1.yaml").write_text(json.dumps(station))
    (scratch / "walk.yaml").write_text(json.dumps(manifest))
    words = f"station:=go1.yaml policy:=walk.yaml record:=. duration:=10 transport:={transport}"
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
    sys.exit(not all(passed))
