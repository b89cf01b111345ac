"""robot-io calibrate payload, on bags and on a running station."""

import json
import threading

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from payload_rests import (
    POSES,
)
from processes import wait_for
from wrist_station import wrist_station

import robot_io
from robot_io.cli.calibrate_payload import payload
from robot_io.errors import InputError

MOUNT = "xyz: [0.01, 0.02, 0], rpy: [0, 0, 1.5707963]"
CENTER = [-0.02, 0.01, 0.05]  # of the model's tool, seen from that mount


def record(write, poses, keys=""):
    path = write("wrist.yaml", wrist_station(keys, MOUNT))
    with robot_io.start(path, clock="lockstep", record=path.parent / "bags") as robot:
        for pose in poses:
            robot.command("arm", position=pose)
            robot.sleep(1.1)
            assert robot.status()["state"] == "active", robot.status()["reason"]
    return str(path.parent / "bags/episode_000000")


def test_a_bag_gives_the_payload_whatever_was_taken_off_already(write):
    bag = record(write, POSES, "payload: {mass: 0.4, center: [0.1, 0, 0]}, frame: arm_tool")
    result = CliRunner().invoke(payload, ["--bag", bag])
    assert result.exit_code == 0 and "root mean square" in result.output
    found = yaml.safe_load(result.output.rpartition("\n\n")[2])["devices"]["ft"]["payload"]
    assert found["mass"] == pytest.approx(1, abs=0.002)
    assert found["center"] == pytest.approx(CENTER, abs=0.0005)
    assert 'Did you mean "ft"' in str(CliRunner().invoke(payload, ["tf", "--bag", bag]).exception)


def test_too_few_orientations_are_rejected(write):
    result = CliRunner().invoke(payload, ["--bag", record(write, [[0, 0], [1, 0], [1, 0.1]])])
    assert isinstance(result.exception, InputError)
    assert "too few orientations: 2" in str(result.exception)


def test_noise_and_bias_leave_small_residuals(rest_in):
    fit = rest_in(POSES).fit()
    assert fit.mass == pytest.approx(2, abs=0.005) and not fit.warning
    assert fit.center == pytest.approx([0.01, -0.03, 0.08], abs=0.0005)
    assert 0.005 < fit.force_residual < 0.06 and 0.0002 < fit.torque_residual < 0.003


def test_a_touch_shows_in_the_residuals_unless_it_ends(rest_in):
    fit = rest_in(POSES, touched=[2]).fit()
    assert np.argmax([pose["force_residual"] for pose in fit.poses]) == 2 and fit.warning
    assert not rest_in([*POSES, POSES[2]], touched=[2]).fit().warning


def test_alike_orientations_and_a_wrong_sign_are_rejected(rest_in):
    with pytest.raises(InputError, match="too much alike"):
        rest_in([[step / 5, 0] for step in range(5)]).fit()
    with pytest.raises(InputError, match="pull upward"):
        rest_in(POSES, sign=-1).fit()


def test_a_running_station_gives_the_payload(write, monkeypatch):
    path = write("wrist.yaml", wrist_station("", MOUNT))
    robot = robot_io.start(path, clock="lockstep")
    session = robot._session
    poses = iter(POSES)
    moved_at = []

    def sleep(_, seconds):
        if not moved_at or robot.time > moved_at[-1] + 1.1:
            moved_at.append(robot.time)
            robot.command("arm", position=next(poses))
        session.sleep(round(seconds * 1e9))

    monkeypatch.setattr(robot_io.Robot, "sleep", sleep)
    monkeypatch.setattr("robot_io.runtime.sessions.Attached", lambda _: session)
    monkeypatch.setattr("robot_io.ipc.run_folder.RunFolder.find_one", lambda _: None)
    result = CliRunner().invoke(payload, ["--poses", "4", "--json"], catch_exceptions=False)
    assert result.exit_code == 0 and "4 of 4 taken" in result.stderr
    found = json.loads(result.stdout)
    assert found["mass"] == pytest.approx(1, abs=0.01)
    assert found["center"] == pytest.approx(CENTER, abs=0.001)


@pytest.mark.long
def test_a_running_station_with_the_sensor_in_a_process_of_its_own(write, launch):
    keys = "payload: model, hardware: {driver: bota}, limits: {force: 200}"  # the wrist is jerky
    station = launch(
        "station", station=write("a.yaml", wrist_station(keys, MOUNT)), backend="emulated"
    )
    results = []
    arguments = ["--poses", "4", "--timeout", "30", "--json"]
    command = threading.Thread(
        target=lambda: results.append(CliRunner().invoke(payload, arguments))
    )
    with robot_io.connect() as robot:
        command.start()
        for pose in POSES * 3:
            if command.is_alive():
                robot.command("arm", position=pose)
                wait_for(lambda p=pose: np.allclose(robot.observe()["arm"].position, p, atol=0.02))
                command.join(0.8)
                assert np.abs(robot.observe()["ft"].force).max() < 0.2
    command.join()
    assert results[0].exit_code == 0, (results[0].exception, results[0].output)
    found = json.loads(results[0].stdout)
    assert found["mass"] == pytest.approx(1, abs=0.01)
    assert found["center"] == pytest.approx(CENTER, abs=0.001)
    assert station.end() == 0, station.output


def test_a_payload_that_was_touched(rest_in, monkeypatch):
    rests = rest_in(POSES, touched=[2])
    monkeypatch.setattr("robot_io.cli.calibrate_payload._from_bag", lambda *_: rests)
    result = CliRunner().invoke(payload, ["--bag", "any"])
    assert result.exit_code == 1 and "not to be trusted" in result.output
    assert "payload:" not in result.output
