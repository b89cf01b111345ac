"""What a force sensor feels at rest, in several poses."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from wrist_station import wrist_station

from robot_io.bringup.calibration.payload_fit import RestingPoses
from robot_io.station.resolve.load import load_station

POSES = [[0, 0], [0.7, 0], [0.5, 0.7], [-0.2, 0.9], [-0.6, 0.1]]


@pytest.fixture
def rest_in(write):
    """A noisy, biased sensor under 2 kg, computed here with no help from the code under test."""
    rules = load_station(str(write("wrist.yaml", wrist_station()))).rules["ft"].wrench

    def rest_in(poses, sign=1, touched=()):
        rests = RestingPoses("ft", rules)
        random = np.random.default_rng(1)
        time = 0
        for index, (pitch, yaw) in enumerate(poses):
            level = math.cos(pitch)
            down = np.array([-math.sin(pitch), level * math.sin(yaw), level * math.cos(yaw)])
            weight = sign * 2 * 9.81 * down
            for _ in range(30):
                force = weight + 7 + random.normal(0, 0.1, 3) + (3 if index in touched else 0)
                torque = np.cross([0.01, -0.03, 0.08], weight) - 1 + random.normal(0, 0.005, 3)
                arm = SimpleNamespace(position=np.array([pitch, yaw]), stale=False)
                felt = SimpleNamespace(force=force, torque=torque, stale=False)
                time += 0.02
                rests.add(time, {"arm": arm, "ft": felt})
        return rests

    return rest_in
