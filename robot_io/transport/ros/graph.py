"""A process's place in the ROS graph."""

import contextlib
import threading
from typing import Any

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from robot_io.transport.ros import discovery


class Graph:
    def __init__(self, namespace: str) -> None:
        self._namespace = f"/{namespace}"
        self._context = rclpy.Context()
        # By default a signal would shut the context down before the robot has stopped.
        signals = SignalHandlerOptions.NO
        with discovery.as_chosen():
            rclpy.init(args=[], context=self._context, signal_handler_options=signals)
        self._nodes: list[Any] = []
        self._threads: dict[threading.Thread, Any] = {}
        self._closing = False

    def node(self, name: str) -> Any:
        # DDS opens its sockets with the first. Later ones may be a driver's, on its own thread.
        with contextlib.nullcontext() if self._nodes else discovery.as_chosen():
            node = rclpy.create_node(
                name,
                namespace=self._namespace,
                context=self._context,
                enable_rosout=False,
                start_parameter_services=False,
            )
        self._nodes.append(node)
        return node

    def spin(self, node: Any) -> None:
        """Serves the node's services on a thread."""
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(node)
        thread = threading.Thread(target=self._spin, args=(executor,), daemon=True)
        self._threads[thread] = executor
        thread.start()

    def close(self) -> None:
        self._closing = True
        for thread, executor in self._threads.items():
            executor.wake()
            thread.join(0.5)
        for node in self._nodes:
            node.destroy_node()
        self._context.try_shutdown()
        self._context.destroy()

    def _spin(self, executor: Any) -> None:
        with contextlib.suppress(ExternalShutdownException, InvalidHandle):  # closed meanwhile
            while not self._closing:
                executor.spin_once(timeout_sec=10)  # each turn takes the GIL from the loop
