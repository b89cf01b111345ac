"""Makes the component that goes by a node's name. Each imports only what it needs."""

from collections.abc import Callable

from robot_io.components.component import Component
from robot_io.components.plan import Plan
from robot_io.control.operator import COORDINATOR, POLICY, STOP_BUTTON, SYNCHRONIZER
from robot_io.transport.bus import Bus


def make_component(
    name: str, plan: Plan, bus: Bus, clock: Callable[[], int], restarted: bool = False
) -> Component:
    if name == COORDINATOR:
        from robot_io.components.coordinator import Coordinator

        return Coordinator(plan, bus, clock())
    if name == SYNCHRONIZER:
        from robot_io.components.synchronizer import Synchronizer

        return Synchronizer(plan, bus, clock())
    if name == POLICY:
        from robot_io.components.policy_runner import PolicyRunner

        return PolicyRunner(plan, bus, clock())
    if name == STOP_BUTTON:
        from robot_io.components.stop_button import StopButton

        return StopButton(plan, bus, clock(), restarted)
    from robot_io.components.device_node import DeviceNode

    connection = next(c for c in plan.station.connections if c.node == name)
    return DeviceNode(connection, plan, bus, clock)
