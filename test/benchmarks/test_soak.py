"""The synthetic driver, and the short form of benchmarks/soak.py."""

import json
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from mcap.reader import make_reader
from paths import ROOT

from robot_io.hal import Setpoint
from robot_io.nodes.device.opening import OpenDriver
from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.bag import Bag
from robot_io.recording.write.bag_writer import BagWriter
from robot_io.station.resolve.load import load_station

BENCHMARKS = ROOT / "benchmarks"
STATION = """
extends: fr3
devices:
  arm: {hardware: {driver: synthetic}}
  ft: {kind: force_torque, mount: {link: fr3_hand}, hardware: arm}
  imu: {kind: imu, mount: {link: fr3_hand}, hardware: arm}
  noisy: {kind: camera, size: [160, 120], mount: {}, hardware: arm}
  clean: {kind: camera, size: [160, 120], mount: {}, hardware: {connection: arm, noise: 0}}
"""


def test_synthetic_joints_follow_and_sensors_are_noisy(write):
    station = load_station(str(write("s.yaml", STATION)), {"": "hardware"})
    driver = OpenDriver(station.connections[0], station, lambda *_: None).driver

    def read(name):
        return driver.read(station.devices[name], 7)[-1]

    arm = station.devices["arm"]
    goal = np.linspace(0.1, 0.7, 7)
    assert tuple(read("arm").position) == arm.home
    driver.write(arm, Setpoint(mode="position", position=goal, velocity=-goal), 0)
    assert np.array_equal([read("arm").position, read("arm").velocity], [goal, -goal])
    driver.stop(arm, "hold", 0)
    assert np.array_equal([read("arm").position, read("arm").velocity], [goal, 0 * goal])
    assert 0.03 < np.std([read("ft").force for _ in range(100)]) < 0.07
    assert read("imu").linear_acceleration == pytest.approx([0, 0, 9.81], abs=0.3)
    for camera, noise in ("noisy", 6), ("clean", 0):
        first, second = (read(camera).image.astype(float) for _ in range(2))
        typical_step = np.median(np.abs(np.diff(first, axis=1)))  # 0.95 sigma, but for the edges
        assert typical_step == pytest.approx(noise, abs=1)
        assert (np.abs(first - second) > 40).mean() > 0.05, "the edges move"


def test_a_long_bag_is_indexed_in_little_memory(tmp_path):
    writer = BagWriter(path := tmp_path / "a.mcap")
    topics = [f"/t{n}" for n in range(20)]
    for topic in topics:
        writer.add_channel(Channel(topic, "std_msgs/msg/UInt8", b"uint8 data"))
    tracemalloc.start()
    for chunk in range(200):
        for topic in topics:
            writer.write(topic, chunk, chunk, chunk, bytes([0, 1, 0, 0, chunk]))
        writer.mcap.flush()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    writer.close()
    assert held < 200 * 500
    with path.open("rb") as file:
        reader = make_reader(file)
        assert len(reader.get_summary().chunk_indexes) == 200
        found = reader.iter_messages("/t7", reverse=True)  # which needs the index
        assert [message.data[4] for _, _, message in found] == list(range(200))[::-1]


def spoil_log(folder):
    lines = [json.loads(line) for line in (folder / "run.jsonl").read_text().splitlines()]
    last = [line["moment"] for line in lines if "moment" in line][-1]
    last["missed"]["ft0"] += 1000
    last["processes"]["station"]["private"] *= 2
    (folder / "run.jsonl").write_text("\n".join(map(json.dumps, lines)))


def leave_a_sample_out(folder, topic):
    episode = folder / "episode_000000"
    shutil.move(episode, whole := folder / "whole")
    episode.mkdir()
    with Bag(whole) as bag:
        writer = BagWriter(episode / "a.mcap")
        messages = list(bag.messages())
        messages.remove([message for message in messages if message.topic == topic][5])
        kept = bag.metadata.keys() - {"crc32", "sent"}
        writer.describe(**{key: bag.metadata[key] for key in kept})
        for channel in bag.channels.values():
            writer.add_channel(channel)
        for message in messages:
            writer.write(message.topic, message.time, message.stamp, message.sequence, message.data)
        writer.close()


@pytest.mark.realtime
def test_a_light_soak_loses_nothing_and_its_checks_can_fail(tmp_path, monkeypatch):
    light = "--minutes 0.06 --arms 1 --arm-rate 50 --sensors 1 --sensor-rate 50 --cameras 2 "
    light += "--camera-rate 5 --width 64 --height 48 --filters all"
    command = [sys.executable, BENCHMARKS / "soak.py", tmp_path, *light.split()]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200)
    figures = json.loads((tmp_path / "figures.json").read_text())
    said = ended.stdout + ended.stderr
    assert ended.returncode == bool(figures["failures"]), said
    # A busy computer can stall the commands, and a few seconds say nothing of memory.
    of_the_computer = ("The memory", "The station stopped", "arm0 took only")
    assert [text for text in figures["failures"] if not text.startswith(of_the_computer)] == []
    assert figures["lost"] == {} and figures["devices"]["camera1"]["samples"] > 5, said
    assert {"synchronizer", "arm0_driver", "cameras0_driver"} < figures["processes"].keys()

    monkeypatch.syspath_prepend(BENCHMARKS)
    from soak_checks import check

    spoil_log(tmp_path)
    leave_a_sample_out(tmp_path, "/arm0/joint_states")
    failures = " ".join(check(tmp_path)["failures"])
    for words in ("/arm0/joint_states lost 1 ", "ft0 counted 1", "The memory of station grew"):
        assert words in failures
    shutil.rmtree(tmp_path / "episode_000000")
    assert "synchronizer" in check(tmp_path)["processes"], "the other figures outlast the bag"
