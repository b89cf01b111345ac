"""Prints a latched robot description: python -m robot_io.ros_api.read_description TOPIC."""

import os
import sys
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import String

from robot_io.timing import clock
from robot_io.transport.ros.graph import Graph

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_TIMEOUT = 5 * clock.SECOND


def main(topic: str) -> str | None:
    graph = Graph("")
    received: list[Any] = []
    try:
        node = graph.node(f"robot_io_description_{os.getpid()}")
        for qos in (LATCHED, qos_profile_sensor_data):  # some repeat it instead
            node.create_subscription(String, topic, received.append, qos)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        deadline = clock.now() + _TIMEOUT
        while not received and clock.now() < deadline:
            executor.spin_once(timeout_sec=0.1)
    finally:
        graph.close()
    if not received:
        return (
            f"nothing publishes {topic} in ROS domain {os.environ.get('ROS_DOMAIN_ID', 0)}. Start "
            "the robot's ROS driver, or name a URDF file. If the driver is on another computer, "
            "set ROBOT_IO_ROS_NETWORK=on."
        )
    sys.stdout.buffer.write(received[0].data.encode())
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
