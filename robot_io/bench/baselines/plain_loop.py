"""A benchmark's baseline: a timer, a publisher and a subscriber, as rclpy's tutorials have them."""

import contextlib
from typing import Any

import rclpy
from sensor_msgs.msg import JointState

from robot_io.bench.baselines.plain_rclpy import schedule_as_ours
from robot_io.timing.priority import MOTION_PRIORITY
from robot_io.transport.ros import discovery


def run_loop(namespace: str, rate: int, joints: int, commanded: Any) -> None:
    """It publishes where it was last told to be, and checks nothing."""
    node = _node(namespace, "loop")
    names = [f"j{n}" for n in range(joints)]
    target = [0.0] * joints
    publisher = node.create_publisher(JointState, "joint_states", 10)
    is_first = True

    def tick() -> None:
        message = JointState(name=names, position=target, velocity=[0.0] * joints)
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)

    def obey(message: Any) -> None:
        nonlocal is_first
        target[:] = message.position
        if is_first:
            is_first = False
            commanded.set()

    node.create_subscription(JointState, "command", obey, 10)
    node.create_timer(1 / rate, tick)
    schedule_as_ours(MOTION_PRIORITY)
    _spin(node)


def run_source(namespace: str, rate: int, joints: int) -> None:
    node = _node(namespace, "source")
    message = JointState(position=[0.1] * joints)
    publisher = node.create_publisher(JointState, "command", 10)
    node.create_timer(1 / rate, lambda: publisher.publish(message))
    _spin(node)


def _node(namespace: str, name: str) -> Any:
    with discovery.as_chosen():
        rclpy.init(args=[])
        return rclpy.create_node(name, namespace=f"/{namespace}")


def _spin(node: Any) -> None:
    with contextlib.suppress(Exception):  # SIGTERM ends its context, at any point
        rclpy.spin(node)
    node.destroy_node()
