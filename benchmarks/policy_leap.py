"""Counts the goals that the public LEAP hand policy turns its cube to, in five runs of 60 s.

    python benchmarks/policy_leap.py FOLDER

FOLDER holds MuJoCo Playground's leap_reorient_policy.onnx and scene_mjx_cube.xml.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import robot_io

NEAR = 0.4  # radians
FEWEST = 8  # goals in all
DROPPED = -0.05  # metres high
HAND = {"device": "hand"}
IN_WORLD = {"term": "object_pose", "axes": "world"}
TERMS = [
    {"term": "joint_position", **HAND},
    {"term": "tracking_error", **HAND},
    IN_WORLD | {"object": "grasp_site", "relative_to": "cube", "part": "position"},
    IN_WORLD
    | {"object": "cube", "relative_to": "goal", "part": "rotation", "rotation": "matrix"}
    | {"pick": [3, 4, 5, 6, 7, 8]},
    {"term": "last_action"},
]
OUTPUT = {**HAND, "mode": "delta", "relative_to": "requested", "scale": 0.5}


def start(folder: Path, scratch: Path) -> robot_io.Robot:
    devices = {"hand": {"kind": "hand", "rate": 100}}
    station = {"model": str(folder / "scene_mjx_cube.xml"), "devices": devices}
    manifest = {
        "model": str(folder / "leap_reorient_policy.onnx"),
        "rate": 20,
        "inputs": {"obs": TERMS},
        "outputs": {"continuous_actions": OUTPUT},
    }
    (scratch / "leap.yaml").write_text(json.dumps(station))
    (scratch / "turn.yaml").write_text(json.dumps(manifest))
    return robot_io.start(scratch / "leap.yaml", policy=scratch / "turn.yaml", clock="lockstep")


def count_goals(robot: robot_io.Robot, seed: int, seconds: float = 60) -> int:
    """Goals are uniformly random. A run ends when the cube is dropped."""
    world = robot._session.run.components["sim"]._driver.data  # type: ignore[attr-defined]
    random = np.random.default_rng(seed)
    reached = -1
    for _ in range(round(seconds * 20)):
        cube = world.body("cube")
        goal = world.mocap_quat[0]
        if reached < 0 or 2 * np.arccos(min(abs(cube.xquat @ goal), 1)) < NEAR:
            reached = reached + 1
            drawn = random.normal(size=4)
            goal[:] = drawn / np.linalg.norm(drawn)
        if cube.xpos[2] < DROPPED or robot.status()["state"] != "active":
            break
        robot.sleep(0.05)
    return reached


if __name__ == "__main__":
    counts = []
    for seed in range(5):
        with (
            tempfile.TemporaryDirectory() as name,
            start(Path(sys.argv[1]).resolve(), Path(name)) as robot,
        ):
            counts.append(count_goals(robot, seed))
        print(f"seed {seed}: {counts[-1]} goals", flush=True)
    sys.exit(0 if sum(counts) >= FEWEST else 1)
