"""The benchmarks' baseline: a publisher and a subscriber as rclpy's tutorials write them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from sensor_msgs.msg import Image, JointState

from robot_io.runtime.process.realtime import apply_scheduling
from robot_io.station.spec.station import Scheduling
from robot_io.timing.clock import SECOND
from robot_io.transport.ros import discovery

# Shared memory alone, so that an image is not cut into pieces that fit a datagram.
_TUNED = """<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <maxMessageSize>4194304</maxMessageSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="tuned" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>large</transport_id></userTransports>
    </rtps>
  </participant>
</profiles>
"""


def schedule_as_ours(priority: int) -> None:
    """A baseline gets the priority and locked memory that our node has, where that is permitted."""
    apply_scheduling(Scheduling(), priority, Path(os.devnull))  # ours has said what is not


def tune_fast_dds(profile: Path) -> None:
    """Gives it a 32 MB segment, and no network. `profile` is a file to write."""
    profile.write_text(_TUNED)
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"  # or ROS adds its own transports


class PlainRclpy:
    """One end of a topic of joint states or images."""

    def __init__(self, namespace: str, role: str, images: bool) -> None:
        with discovery.as_chosen():
            rclpy.init(args=[])
            self._node = rclpy.create_node(role, namespace=f"/{namespace}")
        self._type = Image if images else JointState

    def writer(self, payload: np.ndarray) -> Callable[[int], None]:
        publisher = self._node.create_publisher(self._type, "plain", 10)
        names = [f"j{index}" for index in range(len(payload))]

        def write(stamp: int) -> None:
            if self._type is Image:
                height, width, _ = payload.shape
                message = Image(height=height, width=width, step=3 * width, encoding="rgb8")
                message.data.frombytes(payload.data.cast("B"))
            else:
                values = payload.tolist()
                message = JointState(name=names, position=values, velocity=values, effort=values)
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
            publisher.publish(message)

        return write

    def read(self, arrived: Callable[[int], None], done: Callable[[], bool]) -> None:
        def receive(message: Any) -> None:
            arrived(message.header.stamp.sec * SECOND + message.header.stamp.nanosec)

        self._node.create_subscription(self._type, "plain", receive, 10)
        executor = rclpy.executors.SingleThreadedExecutor()
        executor.add_node(self._node)
        while not done():
            executor.spin_once(timeout_sec=0.5)

    def close(self) -> None:
        self._node.destroy_node()
        rclpy.shutdown()
