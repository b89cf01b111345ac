"""A hand with coupled joints, on an arm that follows the operator's wrist."""

import inspire_arm
import numpy as np
import pytest
from headsets import SHAPES, UP, headset, station
from world import world

MIRROR = [-1, 1, 1]


def test_the_wrist_moves_the_arm_and_an_inspire_hand_pinches_on_it(tmp_path):
    hand = {"kind": "hand", "joints": inspire_arm.JOINTS, "limits": {"velocity": 4}}
    devices = {"gripper": None, "hand": hand}
    keys = {"model": str(inspire_arm.write_model(tmp_path)), "home": {"gripper": None}}
    with station(tmp_path, "ur5e", devices, **keys) as robot, headset("fed", robot) as xr:
        data = world(robot)[1]

        def pinch_gap():
            return np.linalg.norm(data.body("thumb_tip").xpos - data.body("index_tip").xpos)

        def fingers_after(shape):
            xr.right.shape = SHAPES[shape]
            xr.wait(1)
            return robot.observe()["hand"].position[2:]

        def rise():
            start = xr.tool()[0]
            xr.move(xr.right, 0.04 * UP)
            xr.wait(0.3)
            return xr.tool()[0] - start

        xr.right.shape = SHAPES["open"]
        xr.left.shape = SHAPES["open"] * MIRROR
        assert rise() == pytest.approx([0, 0, 0], abs=5e-4)
        xr.left.shape = SHAPES["index"] * MIRROR  # the clutch
        assert (fingers_after("open") < 0.2).all() and pinch_gap() > 0.05
        fingers_after("index")
        assert pinch_gap() < 0.01
        assert rise() == pytest.approx([0, 0, 0.04], abs=0.002)
        assert pinch_gap() < 0.01
        assert (fingers_after("fist") > 1.2).all()
        assert robot.status()["state"] == "active"
