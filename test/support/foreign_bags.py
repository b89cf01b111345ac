"""Bags as other software writes them: through rosbags, with nothing of robot_io's."""

import io
import sqlite3
from pathlib import Path

import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH = 1_700_000_000 * 10**9
JOINTS = ("shoulder", "elbow", "wrist")
DELAY = 0.06
KINDS = ("mcap", "sqlite", "humble", "ros1")


def position(joint, time):
    index = JOINTS.index(joint)
    return 0.3 * np.sin((2 + index) * time + index) + 0.1 * np.sin(7.3 * time) + 0.2 * index


def colour(time):
    return [round(40 + 60 * time) % 256, 200, 30]


class ForeignBag:
    """Times are in seconds. `humble` is SQLite with no message definitions in it."""

    def __init__(self, path, kind="mcap", compression=None):
        self.kind = kind
        self.path = Path(f"{path}.bag" if kind == "ros1" else path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.types = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
        self._compression = compression
        self._messages = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        connections = {}
        serialize = self.types.serialize_ros1 if self.kind == "ros1" else self.types.serialize_cdr
        with self._writer() as writer:
            for time, topic, message in sorted(self._messages, key=lambda item: item[0]):
                name = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, name, typestore=self.types)
                writer.write(
                    connections[topic], EPOCH + round(time * 1e9), serialize(message, name)
                )
        if self.kind == "humble":
            database = sqlite3.connect(next(self.path.glob("*.db3")))
            database.executescript(
                "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            )
            database.close()

    def _writer(self):
        if self.kind == "ros1":
            writer = rosbag1.Writer(self.path)
            if self._compression:
                writer.set_compression(writer.CompressionFormat[self._compression])
            return writer
        storage = rosbag2.StoragePlugin["MCAP" if self.kind == "mcap" else "SQLITE3"]
        writer = rosbag2.Writer(self.path, version=8, storage_plugin=storage)
        if self._compression:
            mode = rosbag2.CompressionMode[self._compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        return writer

    def define(self, name, text):
        self.types.register(get_types_from_msg(text, name))

    def make(self, type_name, **fields):
        return self.types.types[type_name.replace("/", "/msg/")](**fields)

    def add(self, topic, time, type_name, **fields):
        self._messages.append((time, topic, self.make(type_name, **fields)))

    def header(self, time):
        """None makes a stamp of zero."""
        seconds, rest = (0, 0) if time is None else divmod(EPOCH + round(time * 1e9), 10**9)
        stamp = self.make("builtin_interfaces/Time", sec=seconds, nanosec=rest)
        counter = {"seq": 0} if self.kind == "ros1" else {}
        return self.make("std_msgs/Header", stamp=stamp, frame_id="", **counter)

    def joints(self, topic, time, values, logged=None):
        self.add(
            topic,
            time if logged is None else logged,
            "sensor_msgs/JointState",
            header=self.header(time),
            name=list(values),
            position=np.array(list(values.values()), float),
            velocity=np.empty(0),
            effort=np.empty(0),
        )

    def numbers(self, topic, time, values):
        layout = self.make("std_msgs/MultiArrayLayout", dim=[], data_offset=0)
        self.add(topic, time, "std_msgs/Float64MultiArray", layout=layout, data=np.array(values))

    def point(self, positions, after=0.0):
        seconds, rest = divmod(round(after * 1e9), 10**9)
        return self.make(
            "trajectory_msgs/JointTrajectoryPoint",
            positions=np.array(positions, float),
            velocities=np.empty(0),
            accelerations=np.empty(0),
            effort=np.empty(0),
            time_from_start=self.make("builtin_interfaces/Duration", sec=seconds, nanosec=rest),
        )

    def trajectory(self, topic, time, names, points):
        """`points` are positions by their time from the start."""
        self.add(
            topic,
            time,
            "trajectory_msgs/JointTrajectory",
            header=self.header(None),
            joint_names=list(names),
            points=[self.point(positions, after) for after, positions in points.items()],
        )

    def image(self, topic, time, pixels, encoding, logged=None):
        logged = time if logged is None else logged
        header = self.header(time)
        if encoding == "jpeg":
            file = io.BytesIO()
            Image.fromarray(pixels).save(file, "JPEG", quality=95)
            data = np.frombuffer(file.getvalue(), np.uint8)
            kind = "sensor_msgs/CompressedImage"
            self.add(topic, logged, kind, header=header, format="jpeg", data=data)
            return
        self.add(
            topic,
            logged,
            "sensor_msgs/Image",
            header=header,
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding=encoding,
            is_bigendian=0,
            step=pixels[0].nbytes,
            data=np.frombuffer(pixels.tobytes(), np.uint8),
        )

    def states(self, start=0.0, end=2.0, joints=JOINTS, topic="/joint_states"):
        """At 100 Hz, logged 30 ms late, with the joints in another order in each message."""
        for step in range(round(start * 100), round(end * 100) + 1):
            turn = step % len(joints)
            values = {j: position(j, step / 100) for j in (*joints[turn:], *joints[:turn])}
            self.joints(topic, step / 100, values, logged=step / 100 + 0.03)

    def robot(self, seconds=2.0):
        """A camera, and an arm that follows a forward controller with another order of joints."""
        self.states(end=seconds)
        for time in np.arange(round(seconds * 50) + 1) / 50:
            targets = [position(joint, time + DELAY) for joint in reversed(JOINTS)]
            self.numbers("/forward_position_controller/commands", time, targets)
        for time in np.arange(round(seconds * 10) + 1) / 10:
            pixels = np.full((32, 48, 3), colour(time)[::-1], np.uint8)
            self.image("/front/color/image_raw", time, pixels, "bgr8", logged=time + 0.08)


def robot_bag(path, kind="mcap", seconds=2.0, compression=None):
    with ForeignBag(path, kind, compression) as bag:
        bag.robot(seconds)
    return bag.path
