import dataclasses
import json
import re

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from hand_eye_scene import MOUNTS, SQUARE_MM
from scipy.spatial.transform import Rotation

from robot_io import InputError, StationError
from robot_io.bringup.calibration import hand_eye, transforms
from robot_io.bringup.calibration.board import Sighting
from robot_io.bringup.calibration.hand_eye_lens import Lens
from robot_io.bringup.calibration.hand_eye_views import Links
from robot_io.cli.calibrate_camera import camera as command
from robot_io.station.resolve.load import load_station
from robot_io_drivers.uvc.camera_info import read_camera_info


def matrix(mount):
    return transforms.pose(
        Rotation.from_euler("xyz", mount["rpy"]).as_matrix(), np.array(mount["xyz"])
    )


def error(found, truth):
    """Degrees and millimetres."""
    change = np.linalg.solve(truth, found)
    turn = Rotation.from_matrix(change[:3, :3]).magnitude()
    return np.array([np.degrees(turn), 1000 * np.linalg.norm(change[:3, 3])])


def test_a_camera_on_the_wrist_and_its_lens(calibrate, tmp_path):
    result = calibrate("wrist", "--lens", tmp_path / "lens.yaml", believed={"link": "gripper_link"})
    mount = yaml.safe_load(result.stdout[result.stdout.index("devices:") :])["devices"]["wrist"]
    off = error(matrix(mount["mount"]), matrix(MOUNTS["wrist"]))
    print("Degrees and mm off:", off)
    assert mount["mount"]["link"] == "gripper_link" and (off < [1, 5]).all()
    info, _ = read_camera_info(tmp_path / "lens.yaml", (640, 480))
    assert info.intrinsics == pytest.approx([415.7, 415.7, 319.5, 239.5], abs=3)


def test_a_fixed_camera_that_has_been_knocked(calibrate):
    before = {**MOUNTS["front"], "rpy": [0.04, 0.05, 3.1 + np.radians(2).item()]}
    result = calibrate("front", "--check", "--json", believed=before)
    report = json.loads(result.stdout)
    off = error(matrix(report["mount"]), matrix(MOUNTS["front"]))
    print("Degrees and mm off:", off)
    assert (off < [1, 5]).all() and not report["warning"]
    assert (result.exit_code, report["moved"]) == (1, True)
    assert np.degrees(report["change"]["angle"]) == pytest.approx(2, abs=0.5)


def test_one_that_has_not(calibrate):
    result = calibrate("wrist", "--check")
    assert result.exit_code == 0 and "wrist has not moved" in result.stdout


def test_ending_too_early_gives_no_mount(calibrate):
    with pytest.raises(StationError, match="at least 8 are needed"):
        calibrate("front", max_moves=1)


LENS = Lens.of(np.array([440, 437, 305, 244]), np.array([-0.36, 0.11, 0.001, 0.0005, 0]))
TRUTH = matrix(MOUNTS["wrist"])


def made_up_views(count=12, axes=(1, 1, 1), slack=0.0, scale=1.0, seed=0):
    """`slack` is the arm's error, in radians, and a fifth of that in metres."""
    random = np.random.default_rng(seed)
    views = []
    points = np.array([(x, y, 0) for x in range(6) for y in range(4)]) * 0.03
    for _ in range(count):
        place = np.array([-0.07, -0.04, 0.3]) + random.uniform(-0.05, 0.05, 3)
        seen = transforms.pose(random.uniform(-0.5, 0.5, 3) * axes, place)
        pixels = LENS.project(seen, points * scale) + random.normal(0, 0.2, (24, 2))
        wobble = transforms.pose(random.normal(0, slack, 3), random.normal(0, slack / 5, 3))
        links = wobble @ TRUTH @ transforms.MOUNT_TO_OPTICAL @ seen
        views.append(hand_eye.View(links, Sighting(points, pixels)))
    return views


@pytest.mark.parametrize(
    "views, message",
    [
        ({"count": 7}, "7 views, and at least 8"),
        ({"axes": (0, 0, 1)}, "too alike"),
        ({"axes": (0.1, 0.1, 0.1)}, "too alike"),
        ({"slack": 0.1}, "The views disagree"),
    ],
)
def test_views_that_cannot_fix_a_mount_are_refused(views, message):
    with pytest.raises(StationError, match=message):
        hand_eye.solve(made_up_views(**views), LENS)


def test_a_fisheye_is_not_taken_for_plumb_bob():
    """The pixels are from Kannala and Brandt's formula."""
    terms = np.array([-0.02, 0.01, -0.004, 0.001])
    points = np.array([(x, y, 0) for x in range(6) for y in range(4)]) * 0.03
    board = transforms.pose(np.array([0.3, -0.2, 0.1]), np.array([0.02, -0.04, 0.2]))
    x, y, z = (points @ board[:3, :3].T + board[:3, 3]).T
    angle = np.arctan2(np.hypot(x, y), z)
    radius = angle * (1 + terms @ angle ** np.array([[2], [4], [6], [8]]))
    pixels = 300 * (radius / np.hypot(x, y) * [x, y]).T + [320, 240]
    lens = Lens.of(np.array([300, 300, 320, 240]), terms, "equidistant")
    assert lens.project(board, points) == pytest.approx(pixels)
    assert lens.locate(Sighting(points, pixels)) == pytest.approx(board, abs=1e-5)
    with pytest.raises(InputError, match='"double_sphere" is not supported'):
        Lens.of(np.array([300, 300, 320, 240]), terms, "double_sphere")


def test_a_spoilt_view_is_left_out():
    views = made_up_views()
    views[4] = dataclasses.replace(views[4], links=made_up_views(slack=0.05)[4].links)
    solution = hand_eye.solve(views, LENS)
    assert (solution.left_out, solution.scale) == ([4], 1)
    assert solution.mount == pytest.approx(hand_eye.solve(views[:4] + views[5:], LENS).mount)
    assert (error(solution.mount, TRUTH) < [1, 5]).all()


def test_a_board_that_the_printer_shrank_is_noticed():
    assert hand_eye.solve(made_up_views(scale=0.96), LENS).scale == pytest.approx(0.96, abs=0.005)


def test_a_loose_arm_is_not_taken_for_a_moved_camera():
    solutions = [hand_eye.solve(made_up_views(8, slack=0.01, seed=s), LENS) for s in range(5)]
    assert any((error(solution.mount, TRUTH) > [1, 5]).any() for solution in solutions)
    assert not any(solution.differs_from(TRUTH) for solution in solutions)


@pytest.mark.parametrize("pitch", [0.3, np.pi / 2, -np.pi / 2, 2.0])
def test_angles_hold_for_a_camera_that_looks_straight_down(pitch):
    truth = matrix({"xyz": [0, 0, 0], "rpy": [0.4, pitch, -1.0]})
    assert matrix({"xyz": [0, 0, 0], "rpy": transforms.rpy(truth)}) == pytest.approx(truth)


@pytest.mark.parametrize(
    "names, message",
    [
        (("wrsit", None, None), 'Did you mean "wrist"'),
        (("wrist", "griper_link", None), 'Did you mean "gripper_link"'),
        (("wrist", None, "arm"), "fewer than two joints"),
        (("wrist", "world", "leg"), "which arm holds the board"),
    ],
)
def test_wrong_names(names, message):
    with pytest.raises(InputError, match=message):
        Links(load_station("so101"), *names)


def test_the_board_is_written_once_and_fits_the_page(tmp_path):
    def write(*words):
        return CliRunner().invoke(command, ["--board", str(tmp_path / "a.pdf"), *words])

    for size in ("0.03", "36", "nan"):
        assert "from 5 to 35" in str(write("--square-mm", size).exception)
    assert write("--square-mm", "35").exit_code == 0
    boxes = re.findall(r"(\S+) (\S+) (\S+) \S+ re", (tmp_path / "a.pdf").read_text())
    x, y, side = np.array(boxes, float).T
    assert min(x.min(), y.min(), 279 - (x + side).max(), 210 - (y + side).max()) > 10
    assert "name a new file" in str(write().exception)


@pytest.mark.long
def test_a_camera_that_saw_squares_of_another_size(calibrate):
    result = calibrate("wrist", "--square-mm", 1.05 * SQUARE_MM["wrist"])
    assert result.exit_code == 1 and "The squares seem to be" in result.stdout
    assert "mount: {" not in result.stdout
