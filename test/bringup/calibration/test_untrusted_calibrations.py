"""A calibration that is known to be off gives no lines for the station file."""

import pytest
from click.testing import CliRunner
from hand_eye_scene import SQUARE_MM
from payload_rests import POSES

from robot_io.cli.calibrate_payload import payload


def test_a_payload_that_was_touched(rest_in, monkeypatch):
    rests = rest_in(POSES, touched=[2])
    monkeypatch.setattr("robot_io.cli.calibrate_payload._from_bag", lambda *_: rests)
    result = CliRunner().invoke(payload, ["--bag", "any"])
    assert result.exit_code == 1 and "not to be trusted" in result.output
    assert "payload:" not in result.output


@pytest.mark.long
def test_a_camera_that_saw_squares_of_another_size(calibrate):
    result = calibrate("wrist", "--square-mm", 1.05 * SQUARE_MM["wrist"])
    assert result.exit_code == 1 and "The squares seem to be" in result.stdout
    assert "mount: {" not in result.stdout
