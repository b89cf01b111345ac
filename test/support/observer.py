"""A plain rclpy node that knows nothing of robot_io but its message types."""

import threading
from collections import defaultdict

import rclpy
from processes import wait_for
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from robot_io_msgs.msg import SafetyStatus
from std_srvs.srv import Trigger

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Observer:
    def __init__(self, namespace=""):
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("observer", namespace=f"/{namespace}", context=self._context)
        self.heard = defaultdict(list)
        self._clients = {}
        self._done = False
        self.listen("safety/status", SafetyStatus, LATCHED)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while not self._done:
            self._executor.spin_once(0.05)

    def listen(self, topic, kind, qos=qos_profile_sensor_data):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)
        return self.heard[topic]

    def publisher(self, topic, kind, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        wait_for(publisher.get_subscription_count)
        return publisher

    def call(self, service):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(Trigger, service)
        assert self._clients[service].wait_for_service(30)
        future = self._clients[service].call_async(Trigger.Request())
        wait_for(future.done)
        return future.result()

    def status(self, condition):
        """The newest status, once it meets the condition or is in that state."""
        statuses = self.heard["safety/status"]
        holds = condition if callable(condition) else lambda status: status.state == condition
        try:
            return wait_for(lambda: statuses and holds(status := statuses[-1]) and status)
        except AssertionError:
            raise AssertionError(f"never {condition}; the last status is {statuses[-1:]}") from None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._done = True
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()
