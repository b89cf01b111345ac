"""The task: an SO-101 moves a cube from wherever it lies to one place on the table."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import robot_io

PLACE = np.array([0.19, 0.13])
NEAR = 0.02  # metres
STARTS = ((0.17, -0.10), (0.25, 0.05))
SCENE = """<mujoco><worldbody>
  <geom name="table" type="box" pos="0.15 0 -0.025" size="0.6 0.6 0.025"/>
  <body name="cube" pos="{} {} 0.015">
    <freejoint/><geom name="cube" type="box" size="0.015 0.015 0.015" mass="0.02"/>
  </body>
</worldbody></mujoco>"""
STATION = {
    "extends": "so101",
    "scene": "scene.xml",
    "devices": {"wrist": None, "cube": {"kind": "pose", "mount": {"link": "cube"}}},
}


@contextmanager
def start(seed: int, **arguments: object) -> Iterator[robot_io.Robot]:
    """The simulated station, with the cube where this seed puts it."""
    with tempfile.TemporaryDirectory() as folder:
        cube = np.random.default_rng(seed).uniform(*STARTS)
        Path(folder, "scene.xml").write_text(SCENE.format(*cube))
        (station := Path(folder, "so101.yaml")).write_text(json.dumps(STATION))
        with robot_io.start(station, clock="lockstep", seed=seed, **arguments) as robot:
            yield robot


def is_done(robot: robot_io.Robot) -> bool:
    """The cube rests in its place, and the gripper has let go."""
    frame = robot.observe()
    cube = frame["cube"]
    is_open = frame["gripper"].position[0] > 0.4
    rests = cube.position[2] < 0.017 and np.linalg.norm(cube.linear_velocity) < 0.005
    return bool(rests and is_open and np.linalg.norm(cube.position[:2] - PLACE) < NEAR)
