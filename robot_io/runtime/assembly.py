"""Makes the component that goes by a node's name. Each imports only what it needs."""

from pathlib import Path
from typing import Any

from robot_io.ipc.operator import (
    CONSOLE,
    COORDINATOR,
    POLICY,
    STOP_BUTTON,
    SYNCHRONIZER,
    TELEOP,
    Operator,
)
from robot_io.nodes.base.component import Component
from robot_io.nodes.base.plan import Plan
from robot_io.transport.bus import Bus


def make_component(
    name: str, plan: Plan, bus: Bus, operator: Operator, restarted: bool = False, node: Any = None
) -> Component:
    """`node` is the process's ROS node, which a gateway uses beside its bus."""
    clock = operator.now
    if name == plan.link:
        from robot_io.ipc.station_key import StationKey
        from robot_io.nodes.link.node import Link
        from robot_io.transport.link.wire import DtlsWire

        wire = DtlsWire(plan.station.hosts, plan.host, StationKey.load(Path(plan.key)), bus.wake)
        return Link(plan, bus, operator, wire, restarted)
    if name == plan.gateway:
        from robot_io.nodes.link.gateway import Gateway
        from robot_io.transport.ros.bus import RosBus

        return Gateway(plan, bus, RosBus(node, plan.time_offset, bus.wake), clock())
    if name == COORDINATOR:
        from robot_io.nodes.coordinator.node import Coordinator

        return Coordinator(plan, bus, operator)
    if name == SYNCHRONIZER:
        from robot_io.nodes.time_synchronizer import Synchronizer

        return Synchronizer(plan, bus, clock())
    if name == POLICY:
        from robot_io.nodes.policy_runner.node import PolicyRunner

        return PolicyRunner(plan, bus, clock())
    if name == TELEOP:
        from robot_io.nodes.teleop import TeleopNode

        return TeleopNode(plan, bus, operator, restarted)
    if name == CONSOLE:
        from robot_io.nodes.console.node import ConsoleNode

        return ConsoleNode(plan, bus, operator)
    if name == STOP_BUTTON:
        from robot_io.nodes.stop_button import StopButton

        return StopButton(plan, bus, clock(), restarted)
    from robot_io.nodes.device.node import DeviceNode

    connection = next(c for c in plan.station.connections if c.node == name)
    return DeviceNode(connection, plan, bus, clock)
