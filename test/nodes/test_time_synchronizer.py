"""Recording in real time, by separate processes."""

import os
import random
import signal
import time

import pytest
import rclpy
from bags import counts, counts_by_rosbags, decoded, seconds
from geometry_msgs.msg import PointStamped
from processes import is_running, run, run_json, wait_for
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from robot_io_msgs.srv import Episode
from std_msgs.msg import String

import robot_io
from robot_io.ipc.run_folder import RunFolder
from robot_io.recording.inspect.summary import summarize
from robot_io.recording.write.recovery import recover
from robot_io.timing import clock

STATION = """
extends: so101
devices:
  wrist: {size: [64, 48], latency: 0.06, hardware: {driver: clocked, delay: 0.06}}
"""
ARGUMENTS = {"backend": "sim,wrist:hardware", "enable": True}


@pytest.fixture
def node():
    rclpy.init(args=[], context=(context := rclpy.Context()))
    node = rclpy.create_node("outsider", context=context)
    yield node
    node.destroy_node()
    context.shutdown()


def call(node, act, **labels):
    client = node.create_client(Episode, f"/episode/{act}")
    assert client.wait_for_service(30)
    answer = client.call_async(Episode.Request(**labels))
    rclpy.spin_until_future_complete(node, answer, SingleThreadedExecutor(context=node.context), 30)
    return answer.result()


@pytest.mark.parametrize("transport", ["shm", "ros"])
def test_services_run_episodes_with_other_nodes_topics(write, tmp_path, launch, node, transport):
    topics = (
        "{/note: std_msgs/String, /point: geometry_msgs/msg/PointStamped, /never: std_msgs/Bool}"
    )
    station = write("s.yaml", f"{STATION}recording: {{topics: {topics}}}")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    notes = node.create_publisher(String, "/note", latched)
    notes.publish(String(data="Said once, before the launch."))
    points = node.create_publisher(PointStamped, "/point", qos_profile_sensor_data)
    running = launch("station", station=station, record=tmp_path, transport=transport, **ARGUMENTS)
    wait_for(lambda: points.get_subscription_count() and notes.get_subscription_count())
    first = tmp_path / "episode_000000"
    wait_for(lambda: any(first.glob("*.mcap")) and counts(summarize(first)).get("/note"))
    assert "still being recorded" in run("recover", first).stderr
    assert call(node, "discard").path == str(tmp_path / "discarded/episode_000000")
    assert not first.exists() and not call(node, "stop").success
    bag = tmp_path / call(node, "start", task="Point").path
    wait_for(
        lambda: (
            points.publish(PointStamped())
            or (any(bag.glob("*.mcap")) and counts(summarize(bag)).get("/point", 0) > 20)
        )
    )
    assert not call(node, "stop", outcome="splendid").success
    assert call(node, "stop", outcome="success", notes="Fine.").message == f"Saved {bag}."

    summary = summarize(bag)
    messages = decoded(bag)
    assert (summary["task"], summary["outcome"], summary["notes"]) == ("Point", "success", "Fine.")
    assert counts_by_rosbags(bag) == counts(summary) and counts(summary)["/never"] == 0
    assert [m.data for m in messages["/note"]] == ["Said once, before the launch."]
    start = summary["start"]
    end = summary["start"] + summary["duration"]
    pictures = [seconds(m.timestamp) for m in messages["/wrist/image_raw"]]
    assert pictures[0] <= start and pictures[-1] > end - 1 / 30
    frames = [seconds(m.header.stamp) for m in messages["/sync/frame"]]
    assert frames[0] - start <= 1 / 30 >= end - frames[-1]
    assert running.status()["state"] == "active" and running.end() == 0


def test_the_command_line_runs_episodes_and_replays(episode, blind_so101, tmp_path, launch):
    running = launch("station", station=blind_so101, record=tmp_path, enable=False)
    assert "robot-io enable" in run("replay", episode).stderr
    running.operator.enable()
    path = run_json("episode", "start", "--task", "Again")["path"]
    assert run_json("replay", episode.with_name("episode_000002"))["commands"] == 100
    assert run("episode", "stop", "--outcome", "success").stdout == f"Saved {path}.\n"
    pans = [frame["arm"].position[0] for frame in robot_io.read_frames(path)]
    assert max(pans) > 0.1 and min(pans) < -0.1


@pytest.mark.timeout(600)
@pytest.mark.parametrize("kills", [1, pytest.param(20, marks=pytest.mark.long)])
def test_killing_the_whole_station_loses_at_most_a_second(kills, write, tmp_path, launch):
    station = write("s.yaml", STATION)
    chance = random.Random(0)
    losses = []
    for number in range(kills):
        running = launch("station", station=station, record=tmp_path, **ARGUMENTS)
        processes = [running.process.pid, *running.nodes().values()]
        time.sleep(chance.uniform(1, 2))  # the moment is the test's input
        killed = (clock.now() + clock.wall_offset()) / 1e9
        for pid in processes:
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda pids=processes: not any(map(is_running, pids)))
        wait_for(lambda path=running.run.path: path not in [r.path for r in RunFolder.running()])
        bag = tmp_path / f"episode_{number:06d}"
        assert recover(bag)["changed"]
        messages = decoded(bag)
        last = [messages[topic][-1].header.stamp for topic in ("/arm/joint_states", "/sync/frame")]
        last.append(messages["/wrist/image_raw"][-1].timestamp)
        losses.append(killed - min(map(seconds, last)))
    RunFolder.claim("").leave()  # sweeps what the last one left
    print(f"lost {min(losses):.2f} to {max(losses):.2f} s")
    assert max(losses) <= 1
