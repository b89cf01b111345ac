import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from world import world

import robot_io

EYE = {"kind": "camera", "size": [96, 72], "rate": 5, "depth": True}


def test_a_moving_cameras_pose_and_intrinsics_put_what_it_sees_where_it_is(turntable):
    """The image is over 0.1 s old, in which the camera turns by much more than the tolerance."""
    eye = EYE | {"mount": {"link": "table", "xyz": [0.1, 0.05, 1]}}
    with robot_io.start(turntable(eye=eye), clock="lockstep") as robot:
        robot.command("arm", position=-0.4)
        robot.sleep(0.5)
        robot.command("arm", position=0.6)
        robot.sleep(0.25)
        frame = robot.observe()
        ball = world(robot)[1].body("ball").xpos.copy()
    seen = frame["eye"]
    assert seen.age > 0.1 and frame["arm"].velocity[0] > 1
    rows, columns = np.nonzero(seen.image[..., 0] > 100)
    fx, fy, cx, cy = seen.intrinsics
    ray = [(columns.mean() - cx) / fx, (rows.mean() - cy) / fy, 1]
    ray = Rotation.from_quat(seen.orientation).apply(ray / np.linalg.norm(ray))
    toward = (ball - seen.position) / np.linalg.norm(ball - seen.position)
    assert ray == pytest.approx(toward, abs=0.02)


def test_a_camera_that_something_unmeasured_carries_has_no_pose(turntable):
    station = turntable(eye=EYE | {"mount": {"link": "ball"}})
    with robot_io.start(station, clock="lockstep") as robot:
        seen = robot.observe()["eye"]
    assert seen.position is None and seen.orientation is None and len(seen.intrinsics) == 4
