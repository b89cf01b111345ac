import numpy as np
import pytest
from bags import decoded, lockstep, wave

import robot_io


def replay(cli, bag, station, into, status=0):
    arguments = (f"station:={station}", "clock:=lockstep", f"record:={into}")
    return cli("replay", bag, *arguments, "--json", status=status)


def test_a_replay_goes_to_the_start_and_repeats_the_motion(blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path / "first") as robot:
        robot.command("arm", position={"shoulder_pan": 0.6})
        robot.sleep(2)
        robot.stop_episode()
        bag = robot.start_episode()
        wave(robot, 1)
        robot.sleep(1)  # longer than the watchdog allows a stream that is not released
        robot.command("arm", position={"elbow_flex": 0.1})
        robot.sleep(1)
    report = replay(cli, bag, blind_so101, tmp_path / "again")
    assert (report["success"], report["commands"]) == (True, 101)
    first = list(robot_io.read_frames(bag, 100))
    again = list(robot_io.read_frames(tmp_path / "again/episode_000000", 100))
    began = next(f.index for f in again if f["arm"].command and f["arm"].command.position[0] == 0)
    for original, repeated in zip(first[:100], again[began:], strict=False):
        assert repeated["arm"].position == pytest.approx(original["arm"].position, abs=0.02)
    assert again[-1]["arm"].position == pytest.approx(first[-1]["arm"].position, abs=0.02)


def test_a_replay_is_held_to_the_limits_of_the_station_that_plays_it(episode, write, tmp_path, cli):
    limits = "{limits: {position: {shoulder_pan: [-0.05, 0.05]}}}"
    station = write("s.yaml", f"extends: so101\ndevices: {{wrist: null, arm: {limits}}}")
    replay(cli, episode, station, tmp_path)
    topics = decoded(tmp_path / "episode_000000")
    assert max(m.position[0] for m in topics["/arm/command"]) > 0.14
    assert np.abs([m.position[0] for m in topics["/arm/sent"]]).max() <= 0.05


def test_a_replay_ends_when_safety_stops_the_station(episode, write, tmp_path, cli):
    arm = "{limits: {tracking_error: 1e-5}}"
    station = write("s.yaml", f"extends: so101\ndevices: {{wrist: null, arm: {arm}}}")
    assert "fallback: arm" in replay(cli, episode, station, tmp_path, status=3)["message"]


def test_a_replay_on_another_robot_is_refused(episode, write, cli):
    station = write("s.yaml", "extends: so101\ndevices: {wrist: null, gripper: null}")
    said = cli("replay", episode, f"station:={station}", "clock:=lockstep", status=2)
    assert "commands gripper (gripper), and the station has no such device" in said
