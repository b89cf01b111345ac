"""An episode's series, marks and images, against `read_frames`."""

import json

import av
import numpy as np
import pytest
from bags import SMALL, lockstep, wave
from world import components

import robot_io
from robot_io import InputError
from robot_io.hal.commands import POLICY_SOURCE, TELEOP_SOURCE
from robot_io.nodes.console.playback import Playback
from robot_io.recording.format.labels import set_labels


def decoded(jpeg):
    (frame,) = av.CodecContext.create("mjpeg", "r").decode(av.Packet(jpeg))
    return frame.to_ndarray(format="rgb24").astype(int)


def assert_shows_each_frames_image(playback, frames, order):
    for index in order:
        camera = frames[index]["wrist"]
        image = decoded(playback.image("wrist", camera.stamp + 0.001))
        errors = [np.abs(image - frame["wrist"].image).mean() for frame in frames]
        assert errors[index] < 4 and errors[index] == pytest.approx(min(errors), abs=0.2)


def test_any_time_has_its_image_and_joints_whatever_the_trim(folder):
    path = folder / "episode_000000"
    frames = list(robot_io.read_frames(path))
    set_labels(path, trim=(1, 2))
    playback = Playback(path)
    assert_shows_each_frames_image(playback, frames, [70, 71, 75, 5, 31, 30, 29, 88])
    episode = json.loads(playback.series)
    assert episode["duration"] == pytest.approx(3) and episode["marks"] == []
    rows = np.array(episode["series"]["/arm/joint_states"])
    for frame in frames[1:-1]:
        position = np.interp(frame.time, rows[:, 0], rows[:, 1])
        assert position == pytest.approx(frame["arm"].position[0], abs=0.003)
    with pytest.raises(InputError, match="has no image"):
        playback.image("elbow", 1)


@pytest.mark.parametrize("stored", ["raw", "jpeg"])
def test_images_that_are_no_video_play_too(write, tmp_path, stored):
    station = write(
        "a.yaml", SMALL.replace("64]", "64], rate: 10") + f"recording: {{cameras: {stored}}}"
    )
    with lockstep(station, record=tmp_path) as robot:
        path = robot.start_episode()
        wave(robot, 0.5)
        robot.stop_episode()
    assert_shows_each_frames_image(Playback(path), list(robot_io.read_frames(path)), [3, 1])


def test_stops_drops_and_take_overs_are_marked(stiff_so101, tmp_path):
    with lockstep(stiff_so101, record=tmp_path) as robot:
        robot.sleep(0.1)
        path = robot.start_episode()
        for source in (POLICY_SOURCE, TELEOP_SOURCE):
            command = {"source": source, "period": 0.0, "takeover": True, "release": False}
            position = list(robot.devices["arm"].home)
            robot._operator.request(
                "sim", {"action": "command", "device": "arm", "position": position, **command}
            )
            robot.sleep(0.3)
        sensing = components(robot)["sim"]._sensing["gripper"]
        next(iter(sensing._publishers.values())).sequence += 4
        robot.sleep(0.3)
        robot.estop("A test.")
        robot.sleep(0.3)
        robot.stop_episode()
    marks = json.loads(Playback(path).series)["marks"]
    assert [mark["kind"] for mark in marks] == ["take_over", "drop", "stop"]
    assert [mark["time"] for mark in marks] == pytest.approx([0.3, 0.6, 0.9], abs=0.05)
    assert [mark["text"] for mark in marks[1:]] == ["gripper lost 4 of its samples.", "A test."]
