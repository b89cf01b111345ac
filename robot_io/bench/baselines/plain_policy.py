"""A benchmark's baseline: our guard and policy, in two nodes as rclpy's tutorials write them."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rclpy

from robot_io.bench.baselines.plain_rclpy import schedule_as_ours
from robot_io.hal import JointState, Setpoint
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.safety.guard import Guard
from robot_io.station.spec.station import Station
from robot_io.timing import clock
from robot_io.timing.clock import SECOND
from robot_io.timing.priority import MOTION_PRIORITY, POLICY_PRIORITY
from robot_io.transport import streams
from robot_io.transport.ros import discovery
from robot_io.transport.ros.messages import converter_for

_TIMEOUT = 30 * SECOND


def run_device(
    namespace: str, station: Station, driver: Any, steps: int
) -> tuple[list[int], float]:
    """The driver's delays, and the cores used."""
    (device,) = station.actuated
    guard = Guard(device, station.rules[device.name])
    states = list[JointState]()

    def read() -> None:
        stamp, position = driver.read()
        states[:] = [
            JointState(stamp=stamp, name=device.joints, position=position, velocity=position)
        ]
        publish(states[0])

    def write(command: Any) -> None:
        now = clock.now()
        guard.submit(command, now)
        guard.watch(states[0], now, now)
        setpoint = guard.output(states[0], now, False)
        if isinstance(setpoint, Setpoint):
            driver.write(setpoint.position)

    with _node(namespace, "device") as node:
        publish = _connect(node, streams.measured_by(device)[0], streams.command(device), write)
        read()
        guard.enable(states[0], clock.now())
        node.create_timer(1 / device.rate, read)
        end = clock.now() + _TIMEOUT + steps * SECOND // 10
        schedule_as_ours(MOTION_PRIORITY)
        cpu = _spin(node, lambda: len(driver.delays) >= steps or clock.now() > end)
    return driver.delays, cpu


def run_policy(namespace: str, station: Station, manifest: Path) -> float:
    """It acts on a sample's arrival, as ours does, and not on a timer, which would add a wait."""
    policy = Policy(manifest, station)
    count = itertools.count()
    end = clock.now() + _TIMEOUT
    (action,) = policy.actions
    device = action.device
    last = np.zeros(action.size)

    def act(state: JointState) -> None:
        nonlocal last, end
        if next(count) % round(device.rate / policy.rate) == 0:
            observation = Observation({device.name: state}, values={"last_action": last})
            rows = policy.infer([observation], {}).rows
            publish(action.command(policy.targets(rows, observation)[0][0], 0, 1 / policy.rate))
            last = rows[0]
            end = clock.now() + SECOND // 4

    with _node(namespace, "policy") as node:
        publish = _connect(node, streams.command(device), streams.measured_by(device)[0], act)
        schedule_as_ours(POLICY_PRIORITY)
        return _spin(node, lambda: clock.now() > end)


def _connect(
    node: Any, out: streams.Stream, into: streams.Stream, receive: Callable[[Any], None]
) -> Callable[[Any], None]:
    writing = converter_for(out, 0)
    reading = converter_for(into, 0)
    publisher = node.create_publisher(writing.message_type, out.topic, 10)
    node.create_subscription(
        reading.message_type, into.topic, lambda message: receive(reading.from_message(message)), 10
    )
    return lambda sample: publisher.publish(writing.to_message(sample))


@contextlib.contextmanager
def _node(namespace: str, name: str) -> Iterator[Any]:
    with discovery.as_chosen():
        rclpy.init(args=[])
        node = rclpy.create_node(name, namespace=f"/{namespace}")
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _spin(node: Any, done: Callable[[], bool]) -> float:
    """Returns the cores used."""
    executor = rclpy.executors.SingleThreadedExecutor()
    executor.add_node(node)
    began = clock.now()
    spent = time.process_time_ns()
    while not done():
        executor.spin_once(timeout_sec=0.1)
    return (time.process_time_ns() - spent) / (clock.now() - began)
