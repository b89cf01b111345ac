"""Slow, full and failing disks."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from bags import counts_by_rosbags, decoded, lockstep
from processes import wait_for

import robot_io
from robot_io.hal import Wrench
from robot_io.recording.format.layout import Topic
from robot_io.recording.format.metadata import Channel
from robot_io.recording.inspect.summary import summarize
from robot_io.recording.read.bag import Bag
from robot_io.recording.write import recorder
from robot_io.recording.write.bag_writer import BagWriter
from robot_io.transport.streams import Stream


def assert_accounts_add_up(bag):
    topics = summarize(bag)["topics"]
    assert all(t["count"] + t["dropped"] == t["sent"] for t in topics.values())
    return topics


@pytest.mark.parametrize("room", [10_000, 1000])
def test_a_stalled_disk_holds_nobody_up_and_every_sample_is_accounted_for(
    tmp_path, monkeypatch, room
):
    moving = threading.Event()
    fsync = os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (moving.wait(), fsync(file)))
    monkeypatch.setattr(recorder, "OTHER_BACKLOG", room * 1024 - 1)
    writing = recorder.Recorder(tmp_path, {"/w": Topic(Stream("w", Wrench))}, 0, {}, {})
    assert "too slow" in wait_for(lambda: writing.warning)
    for number in range(1, 2001):
        sample = Wrench(stamp=number, sequence=number, force=np.full(3, number), torque=np.zeros(3))
        writing.put_all("/w", [(sample, number)])
    assert ("lost samples, first of /w: the disk" in writing.warning) == (room < 2000)
    moving.set()
    writing.finish()
    assert writing.wait(30)
    written = [m.wrench.force.x for m in decoded(tmp_path)["/w"]]
    assert written == list(range(1, min(room, 2000) + 1))
    with Bag(tmp_path) as bag:
        assert (bag.metadata["sent"], bag.metadata["dropped"]) == (
            {"/w": 2000},
            {"/w": 2000 - len(written)},
        )


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounting = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]
    if subprocess.run(mounting, capture_output=True).returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("a small file system can't be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving):
    with (disk / "filler").open("wb") as file:
        free = os.statvfs(disk)
        os.posix_fallocate(file.fileno(), 0, free.f_bavail * free.f_frsize - leaving)


def test_on_a_full_disk_control_goes_on_and_the_bag_is_closed(small_disk, write, launch):
    station = write(
        "s.yaml", "extends: so101\ndevices: {wrist: null}\nrecording: {min_free_mb: 40}"
    )
    running = launch("station", station=station, record=small_disk)
    bag = small_disk / "episode_000000"
    wait_for(lambda: any(bag.glob("*.mcap")) and summarize(bag)["duration"] > 0.5)
    fill(small_disk, leaving=1 << 20)
    wait_for(lambda: "[warning] The disk filled up" in running.output)
    with robot_io.connect() as robot:
        robot.command("gripper", position=0.1)
        wait_for(lambda: robot.observe()["gripper"].position[0] < 0.15)
        with pytest.raises(robot_io.StationError, match="The disk filled up"):
            robot.stop_episode("success")
        with pytest.raises(robot_io.StationError, match="an episode needs 40 MB"):
            robot.start_episode()
    assert running.end() == 3
    topics = assert_accounts_add_up(bag)
    assert topics["/gripper/command"]["dropped"] == 1 and topics["/arm/joint_states"]["dropped"]
    assert counts_by_rosbags(bag)["/arm/joint_states"] > 50


def test_recording_resumes_when_room_is_made(small_disk, write):
    text = "extends: so101\ndevices: {wrist: {size: [32, 32]}}\nrecording: {min_free_mb: 40}"
    bag = small_disk / "episode_000000"
    with (
        pytest.raises(robot_io.InputError, match="filled up"),
        lockstep(write("s.yaml", text), record=small_disk) as robot,
    ):
        robot.sleep(0.5)
        fill(small_disk, leaving=1 << 20)
        wait_for(lambda: robot.sleep(0.1) or robot.status()["warnings"])
        robot.sleep(2)
        (small_disk / "filler").unlink()
        wait_for(lambda: robot.sleep(0.1) or summarize(bag)["duration"] > robot.time - 1.5)
    camera = assert_accounts_add_up(bag)["/wrist/image_raw"]
    assert camera["dropped"] and camera["gaps"]
    assert not list(robot_io.read_frames(bag))[-1]["wrist"].stale


def test_after_a_failed_write_the_accounts_are_still_stored(blind_so101, tmp_path, launch, cli):
    running = launch("station", station=blind_so101, record=tmp_path)
    bag = tmp_path / "episode_000000"
    wait_for(lambda: any(bag.glob("*.mcap")) and summarize(bag)["duration"] > 1)
    limit = next(bag.glob("*.mcap")).stat().st_size + 30_000
    resource.prlimit(running.nodes()["synchronizer"], resource.RLIMIT_FSIZE, (limit, limit))
    wait_for(lambda: "failed: File too large" in running.output)
    assert running.status()["state"] == "active"
    assert running.end() == 3
    assert assert_accounts_add_up(bag)["/arm/joint_states"]["dropped"]
    assert cli("recover", bag, "--json")["lost_messages"] == 0


@pytest.mark.parametrize("cause", [errno.EIO, errno.ENOSPC])
def test_a_disk_that_keeps_failing_costs_nothing_that_was_flushed(tmp_path, monkeypatch, cause):
    writer = BagWriter(tmp_path / "a.mcap")
    writer.add_channel(Channel("/n", "std_msgs/msg/UInt8", b"uint8 data"))
    for number in range(20):
        writer.write("/n", number, number, number, bytes([0, 1, 0, 0, number]))
        writer.flush()

    def fail(file):
        raise OSError(cause, os.strerror(cause))

    monkeypatch.setattr(os, "fsync", fail)
    writer.abandon(lambda written: {"sent": written})
    assert summarize(tmp_path)["topics"]["/n"]["count"] == 20


def test_an_idle_episode_is_not_taken_over_on_a_disk_without_room(
    blind_so101, tmp_path, monkeypatch
):
    with lockstep(blind_so101, record=tmp_path) as robot:
        robot.sleep(0.2)
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100 * 10**6))
        with pytest.raises(robot_io.StationError, match="an episode needs 200 MB"):
            robot.start_episode()


def test_what_a_stalled_recorder_missed_is_counted(blind_so101, tmp_path, launch):
    running = launch("station", station=blind_so101, record=tmp_path)
    bag = tmp_path / "episode_000000"
    wait_for(lambda: any(bag.glob("*.mcap")) and summarize(bag)["duration"] > 0)
    with robot_io.connect() as robot:
        os.kill(node := running.nodes()["synchronizer"], signal.SIGSTOP)
        first = robot.observe()["arm"].sequence
        wait_for(lambda: robot.observe()["arm"].sequence > first + 300)
        os.kill(node, signal.SIGCONT)
    wait_for(lambda: "has lost samples" in running.output)
    assert running.end() == 0
    joints = assert_accounts_add_up(bag)["/arm/joint_states"]
    with Bag(bag) as opened:
        numbers = [m.sequence for m in opened.messages() if m.topic == "/arm/joint_states"]
    assert joints["dropped"] >= 100 and joints["sent"] == numbers[-1] - numbers[0] + 1
