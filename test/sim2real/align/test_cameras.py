"""Cameras are found to 3 mm and 0.5 degrees, or refused. `pytest -s` prints the figures."""

import numpy as np
import pytest
from align_scenes import case, error_of

from robot_io.sim2real.align.cameras import TOLERANCE, find_camera
from robot_io.sim2real.align.folder import mount_of
from robot_io.sim2real.align.lens import Lens
from robot_io.sim2real.align.results import camera_notes
from robot_io.sim2real.align.session import Options, open_session
from robot_io.station.resolve.load import load_station

pytestmark = [pytest.mark.long, pytest.mark.timeout(3600)]
SEEDS = range(200, 212)


def attempt(folder, camera, seed, spoil=lambda view: None):
    """The fit, its error in millimetres and degrees, and its notes."""
    bag, station, truth = case(folder, camera, seed)
    with open_session(bag, load_station(str(station)), Options()) as (renderer, views, _):
        for view in views[camera]:
            spoil(view)
        fit = find_camera(renderer, camera, views[camera], TOLERANCE)
    error = error_of(mount_of(renderer.twin, camera, fit.estimate), truth)
    print(f"{camera} {seed}: {error[0]:.2f} mm, {error[1]:.3f}°. {fit.problem}", flush=True)
    return fit, error, camera_notes(renderer.twin, fit)


def is_right(error):
    return error[0] < 3 and error[1] < 0.5


@pytest.mark.parametrize(("camera", "least"), [("front", 9), ("wrist", 7)])
def test_from_5_cm_and_5_degrees_off(tmp_path, camera, least):
    attempts = [attempt(tmp_path / str(seed), camera, seed) for seed in SEEDS]
    right = [is_right(error) for fit, error, _ in attempts if not fit.problem]
    refused = len(SEEDS) - len(right)
    print(f"{camera}: {sum(right)} found, {refused} refused, {right.count(False)} wrong")
    assert all(right)
    assert len(right) >= least


def test_a_joint_that_reads_wrong_and_a_late_camera_are_named_and_do_not_move_it(tmp_path):
    def spoil(view):
        view.positions["shoulder_pan"] -= 0.012
        view.positions["elbow_flex"] -= 0.03
        for joint, velocity in view.velocities.items():
            view.positions[joint] += 0.03 * velocity

    fit, error, notes = attempt(tmp_path, "front", 2, spoil)
    assert not fit.problem
    assert is_right(error)
    assert fit.estimate["offsets", "front"][2] == pytest.approx(0.03, abs=0.005)
    assert fit.estimate["lag", "front"][0] == pytest.approx(-0.03, abs=0.005)
    assert "elbow_flex +0.0" in notes[0]
    assert "ms off" in notes[1]


def test_an_offset_of_the_first_joint_alone_does_not_go_into_the_mount(tmp_path):
    def spoil(view):
        view.positions["shoulder_pan"] -= 0.012

    _, error, notes = attempt(tmp_path, "front", 6, spoil)
    assert is_right(error)
    assert "shoulder_pan +0.01" in notes[0]


def test_a_base_that_cannot_check_the_first_joint_is_named(tmp_path):
    fit, error, notes = attempt(tmp_path, "front", 202)
    assert not fit.problem
    assert is_right(error)
    assert "relies on the calibration of shoulder_pan" in notes[0]


def test_a_lens_with_no_calibration_is_fitted_and_does_not_move_it(tmp_path):
    cv2 = pytest.importorskip("cv2")
    matrix = np.array([[435, 0, 327.5], [0, 435, 233.5], [0, 0, 1]])
    pixels = np.indices((480, 640), np.float32)[::-1].reshape(2, -1).T
    rays = cv2.undistortPoints(pixels[:, None], matrix, np.array([-0.08, 0, 0, 0]))
    guessed = Lens((640, 480), None, np.pi / 3)
    sources = rays.reshape(480, 640, 2) * guessed.pinhole.focal + guessed.pinhole.centre

    def spoil(view):
        view.image = cv2.remap(view.image, sources.astype(np.float32), None, cv2.INTER_LINEAR)
        view.lens = guessed

    fit, error, notes = attempt(tmp_path, "front", 2, spoil)
    assert not fit.problem
    assert is_right(error)
    assert fit.views[0].lens.pinhole.focal == pytest.approx(435, 0.01)
    assert fit.correction.radial == pytest.approx(-0.08, abs=0.03)
    assert "has no calibration" in notes[0]


def test_a_camera_that_is_bumped_late_in_the_recording_is_refused(tmp_path):
    def spoil(view):
        if view.time > 5:
            view.image = np.roll(view.image, (9, 9), (0, 1))

    assert "last images do not match" in attempt(tmp_path, "front", 2, spoil)[0].problem
