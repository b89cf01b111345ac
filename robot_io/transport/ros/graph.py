"""A process's place in the ROS graph."""

import contextlib
import threading
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor

from robot_io.transport.ros import dds


class Graph:
    """The nodes of one namespace, in one context, and the threads that serve them."""

    def __init__(self, namespace: str) -> None:
        self._namespace = f"/{namespace}"
        self._nodes: list[Any] = []
        self._threads: dict[threading.Thread, Any] = {}
        self._closing = False

    def node(self, name: str) -> Any:
        if self._nodes:
            node = dds.create_node(self._nodes[0].context, name, self._namespace)
        else:
            node = dds.first_node(name, self._namespace)
        self._nodes.append(node)
        return node

    def spin(self, node: Any) -> None:
        """Serves the node's services on a thread."""
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        thread = threading.Thread(target=self._spin, args=(executor,), daemon=True)
        self._threads[thread] = executor
        thread.start()

    def close(self) -> None:
        self._closing = True
        for thread, executor in self._threads.items():
            executor.wake()
            thread.join(0.5)
        if self._nodes:
            dds.close(*self._nodes)

    def _spin(self, executor: Any) -> None:
        with contextlib.suppress(ExternalShutdownException, InvalidHandle):  # closed meanwhile
            while not self._closing:
                executor.spin_once(timeout_sec=10)  # each turn takes the GIL from the loop
