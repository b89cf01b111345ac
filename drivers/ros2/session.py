"""The driver's place in the ROS graph, and the one thread that waits on it."""

import importlib
import threading
import traceback
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor

from robot_io.hal import DeviceError, clock
from robot_io.transport.ros import dds

_PERIOD = clock.SECOND // 5


def interfaces(module: str, purpose: str) -> Any:
    """A module of a package that only a ROS installation has."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise DeviceError(
            f"{purpose} needs {module.partition('.')[0]}, which pip does not have. Build robot_io "
            f"with colcon on a ROS installation, after: sudo apt install ros-jazzy-{package}"
        ) from None


class Session:
    """`polled` is the control loop's node, which no executor touches; `spun` is the thread's."""

    def __init__(self, name: str) -> None:
        self.polled = dds.first_node(name, "/")
        self._context = self.polled.context
        self.spun = self.node(f"{name}_requests")
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.spun)
        self.simulator = dds.ClockTopic(self.polled)
        self.periodic: list[Callable[[], None]] = []
        """Each is called on the thread, five times a second."""
        self._due = 0
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True, name="ros2")

    def node(self, name: str, namespace: str = "/", parameters: bool = False) -> Any:
        return dds.create_node(self._context, name, namespace, parameters)

    def start(self) -> None:
        self._thread.start()

    def hurry(self) -> None:
        """Makes the periodic calls now."""
        self._due = 0
        self.executor.wake()

    def call(self, client: Any, request: Any, seconds: float = 1.0) -> Any:
        """Calls a service, from the session's thread. None means that it did not answer."""
        if not client.service_is_ready():
            return None
        future = client.call_async(request)
        deadline = clock.now() + clock.nanoseconds(seconds)
        while not (future.done() or self._closing or clock.now() > deadline):
            self.executor.spin_once(timeout_sec=0.05)
        if future.done():
            return future.result()
        client.remove_pending_request(future)
        return None

    def close(self) -> None:
        self._closing = True
        if self._thread.is_alive():
            self.executor.wake()
            self._thread.join()
        self.executor.shutdown()
        dds.close(self.polled, self.spun)

    def _run(self) -> None:
        while not self._closing:
            try:
                if clock.now() >= self._due:
                    self._due = clock.now() + _PERIOD
                    for call in self.periodic:
                        call()
                self.executor.spin_once(timeout_sec=max(self._due - clock.now(), 0) / clock.SECOND)
            except Exception:  # the other calls, and so the watch on the controller, must go on
                traceback.print_exc()
