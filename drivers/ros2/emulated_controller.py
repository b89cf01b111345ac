"""The controllers of an emulated ros2_control robot, as strict as the real ones."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rclpy.action import ActionServer
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from robot_io.emulation import Faults, World
from robot_io.hal import Device, clock
from robot_io_drivers.ros2.emulated_trajectory import StockTrajectory
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.session import interfaces


class EmulatedController:
    """It has no limit and no timeout: it holds the last position for ever."""

    def __init__(
        self,
        devices: Sequence[Device],
        options: Mapping[str, Ros2Options],
        world: World,
        faults: Faults,
    ) -> None:
        self.options = options[devices[0].name]
        self._faults = faults
        pairs = {
            theirs.name: (ours, theirs)
            for device in devices
            for ours, theirs in zip(
                device.joints, options[device.name].counterparts(device), strict=True
            )
        }
        self.names = self.options.order or sorted(pairs)
        self._joints = world.joints([pairs[name][0] for name in self.names])
        theirs = [pairs[name][1] for name in self.names]
        self._scale = np.array([joint.scale for joint in theirs])
        self._offset = np.array([joint.offset for joint in theirs])
        self.name = self.options.controller.rpartition("/")[2]
        self.active = not self.options.controller_manager
        self._server: Any = None
        self._trajectory = StockTrajectory(self.names)

    @property
    def claimed_interfaces(self) -> list[str]:
        if not self.active:
            return []
        return [f"{joint}/position" for joint in self.names]

    def serve(self, node: Any) -> None:
        topic = self.options.command
        node.declare_parameter("joints", self.names)
        if self.options.interface == "trajectory":
            node.create_subscription(JointTrajectory, topic, self._on_trajectory, 1)
        elif self.options.interface == "forward":
            node.declare_parameter("interface_name", "position")
            node.create_subscription(Float64MultiArray, topic, lambda m: self._go(m.data), 1)
        else:
            node.declare_parameter("max_effort", 0.0)
            self._action = interfaces("control_msgs.action", "a gripper action").GripperCommand
            self._server = ActionServer(node, self._action, topic, self._on_goal, result_timeout=1)

    def withdraw(self) -> None:
        if self._server:
            self._server.destroy()

    def update(self, now: int) -> None:
        positions = self._trajectory.command(now)
        if self.active and positions is not None:
            self._drive(positions)

    def deactivate(self) -> None:
        self.active = False
        self._trajectory = StockTrajectory(self.names)

    def _on_trajectory(self, message: Any) -> None:
        measured = self._offset + self._scale * self._joints.position
        now = clock.now()
        if self._takes_commands() and self._trajectory.take(message, measured, now):
            self.update(now)

    def _on_goal(self, handle: Any) -> Any:
        """As one that commands effort, it exerts no more than the goal allows."""
        command = handle.request.command
        self._go([command.position], abs(command.max_effort))
        handle.succeed()
        return self._action.Result()

    def _go(self, positions: Sequence[float], most_effort: float = math.inf) -> None:
        if len(positions) != len(self.names):
            self.deactivate()
        if self._takes_commands() and all(map(math.isfinite, positions)):
            self._drive(np.array(positions), most_effort)

    def _takes_commands(self) -> bool:
        return self.active and "silence" not in self._faults

    def _drive(self, positions: np.ndarray, most_effort: float = math.inf) -> None:
        self._joints.drive(
            kp=self._joints.kp,
            kd=self._joints.kd,
            position=(positions - self._offset) / self._scale,
            most_effort=most_effort * np.abs(self._scale),
        )


def serve_manager(node: Any, name: str, controllers: Sequence[EmulatedController]) -> None:
    services = interfaces("controller_manager_msgs.srv", "`controller_manager`")
    state = interfaces("controller_manager_msgs.msg", "`controller_manager`").ControllerState

    def list_controllers(request: Any, response: Any) -> Any:
        response.controller = [
            state(
                name=each.name,
                state="active" if each.active else "inactive",
                claimed_interfaces=each.claimed_interfaces,
            )
            for each in controllers
        ]
        return response

    def switch(request: Any, response: Any) -> Any:
        named = {*request.activate_controllers, *request.deactivate_controllers}
        response.ok = named <= {each.name for each in controllers}
        for each in controllers:
            if response.ok and each.name in request.activate_controllers:
                each.active = True
            elif response.ok and each.name in named:
                each.deactivate()
        return response

    node.create_service(services.ListControllers, f"{name}/list_controllers", list_controllers)
    node.create_service(services.SwitchController, f"{name}/switch_controller", switch)
