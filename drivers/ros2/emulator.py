"""A stand-in for a ros2_control robot or a ROS sensor, under names that no real one has."""

import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar

from robot_io.emulation import Emulator
from robot_io.hal import Device, Rate, clock
from robot_io_drivers.ros2.options import by_controller, resolve

_AHEAD = 3600 * clock.SECOND  # it is another computer, whose clock is wrong


class Ros2Emulator(Emulator):
    """Publishes the devices' topics, and serves their controllers."""

    faults_known: ClassVar[Mapping[str, str]] = {
        **Emulator.faults_known,
        "freeze": "It publishes its last messages again and again, with their old stamps.",
        "deactivate": "Its controllers are deactivated, as by a protective stop.",
    }

    def open(self) -> dict[str, Any]:
        from robot_io.transport.ros.dds import use_udp_alone
        from robot_io_drivers.ros2.emulated_controller import EmulatedController
        from robot_io_drivers.ros2.emulated_topics import Topics
        from robot_io_drivers.ros2.session import Session

        address = {"prefix": f"/emulated_{secrets.token_hex(6)}"}
        options = {name: own.model_copy(update=address) for name, own in self.options.items()}
        options = resolve(self.devices, options)
        self._own = options
        use_udp_alone(self.folder / f"{self.devices[0].name}.xml")  # it ends by being killed
        self._session = Session(address["prefix"][1:])
        self._namespace = address["prefix"]
        self._topics = Topics(self.world, options)
        self._controllers = [
            EmulatedController(group, options, self.world, self.faults)
            for group in by_controller(self.devices, options)
        ]
        self._groups: dict[str, list[Device]] = {}
        for device in self.devices:
            self._groups.setdefault(options[device.name].topic, []).append(device)
        self._rates = {
            topic: Rate(max(device.rate for device in group), early=0.5)  # between the reads
            for topic, group in self._groups.items()
        }
        self._counts: Counter[str] = Counter()
        self._last = {topic: self._measure(topic, False) for topic in self._groups}
        self._plug()
        return address

    def step(self) -> None:
        if "unplug" in self.faults:
            self._unplug()
        elif not self._nodes:
            self._plug()
        due = min(rate.deadline for rate in self._rates.values())
        self._session.executor.spin_once(min(max(due - clock.now(), 0) / clock.SECOND, 0.02))
        now = clock.now()
        stopped = self.faults.take("deactivate")
        for controller in self._controllers:
            if stopped:
                controller.deactivate()
            controller.update(now)
        for topic, rate in self._rates.items():
            if rate.due(now) and self._nodes and "silence" not in self.faults:
                self._publish(topic)

    def close(self) -> None:
        self._unplug()
        self._session.close()

    def _plug(self) -> None:
        from robot_io_drivers.ros2.emulated_controller import serve_manager

        robot = self._session.node("robot", self._namespace)
        self._nodes = [robot]
        self._publishers = {
            topic: robot.create_publisher(type(message), topic, 2)
            for messages in self._last.values()
            for topic, message in messages.items()
        }
        for controller in self._controllers:
            namespace = controller.options.controller.rpartition("/")[0]
            self._nodes.append(self._session.node(controller.name, namespace, parameters=True))
            controller.serve(self._nodes[-1])
        for manager in {c.options.controller_manager for c in self._controllers} - {None}:
            serve_manager(robot, str(manager), self._controllers)
        for node in self._nodes:
            self._session.executor.add_node(node)

    def _unplug(self) -> None:
        if not self._nodes:
            return
        for controller in self._controllers:
            controller.withdraw()
        for node in self._nodes:
            self._session.executor.remove_node(node)
            node.destroy_node()
        self._nodes = []

    def _publish(self, topic: str) -> None:
        self._counts[topic] += 1
        count = self._counts[topic]
        strikes = self.faults.strikes
        if "freeze" not in self.faults:
            self._last[topic] = self._measure(topic, strikes("garbage", count, 1))
        if not strikes("drop", count, 200):
            for name, message in self._last[topic].items():
                self._publishers[name].publish(message)

    def _measure(self, topic: str, damaged: bool) -> dict[str, Any]:
        group = self._groups[topic]
        stamp, messages = self._topics.measure(group, damaged)
        shared = any(self._own[device.name].stamps == "shared" for device in group)
        stamp += clock.wall_offset() if shared else clock.wall_offset() + _AHEAD
        for message in messages.values():
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, clock.SECOND)
        return messages
