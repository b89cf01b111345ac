"""Makes bags, and reads them with other people's readers."""

import shutil
from pathlib import Path

import msgspec
import numpy as np
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader

import robot_io
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep

SMALL = "extends: so101\nservo_model: stiff\ndevices: {wrist: {size: [96, 64]}}\n"


def lockstep(station, **arguments):
    return robot_io.start(station, clock="lockstep", **arguments)


def on_simulated_time(station, **arguments):
    """Lockstep for drivers besides MuJoCo, which a user can't ask for."""
    plan = make_plan(parse_arguments({"station": station, "enable": True, **arguments}))
    plan.metadata["time_offset"] = 0
    plan = msgspec.structs.replace(plan, lockstep=True, time_offset=0)
    return robot_io.Robot(InLockstep(plan))


def wave(robot, seconds):
    """Streams a sine to the arm and the gripper at 50 Hz, and lets go."""
    for step in range(round(seconds * 50)):
        for name in ("arm", "gripper"):
            target = np.array(robot.devices[name].home) + 0.15 * np.sin(step / 10)
            robot.command(name, position=target, period=0.02)
        robot.sleep(0.02)
    robot.release("arm")
    robot.release("gripper")


def mcap_of(bag):
    (file,) = Path(bag).glob("*.mcap")
    return file


def cut(bag, into, size):
    """A copy as a crash would have left it."""
    shutil.rmtree(into, ignore_errors=True)
    into.mkdir(parents=True)
    (into / mcap_of(bag).name).write_bytes(mcap_of(bag).read_bytes()[:size])
    return into


def index_of(bag):
    with mcap_of(bag).open("rb") as file:
        return make_reader(file).get_summary()


def decoded(bag):
    """Each topic's messages, by mcap-ros2-support."""
    topics = {}
    with mcap_of(bag).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, _, message in reader.iter_decoded_messages():
            topics.setdefault(channel.topic, []).append(message)
    return topics


def counts_by_rosbags(bag):
    """Having decoded every message, and checked the counts in metadata.yaml."""
    with AnyReader([Path(bag)]) as reader:
        counts = dict.fromkeys(reader.topics, 0)
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)
            counts[connection.topic] += 1
        assert counts == {name: topic.msgcount for name, topic in reader.topics.items()}
    return counts


def counts(summary):
    return {name: topic["count"] for name, topic in summary["topics"].items()}


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9
