"""A node's ROS services. Each sends the same request as the command line does."""

from collections.abc import Callable
from functools import partial
from typing import Any

from robot_io_msgs.srv import Episode
from std_srvs.srv import Trigger

from robot_io.errors import InputError, StationError
from robot_io.ipc.episodes import ACTS, act_on_episode
from robot_io.ipc.operator import COORDINATOR, POLICY, SYNCHRONIZER, TELEOP, Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.transport.ros.graph import Graph


def add_services(graph: Graph, name: str, plan: Plan, run: RunFolder) -> None:
    for node in plan.presented_by(name):
        _add_services_of(graph, node, plan, Operator.of(run))


def _add_services_of(graph: Graph, name: str, plan: Plan, operator: Operator) -> None:
    acts: dict[str, Callable[[], str]] = {}
    devices = [device for device, node in plan.device_nodes.items() if node == name]
    estops = [f"{device}/estop" for device in devices]
    if name in plan.safety_nodes:  # each serves it, so that it works whichever of them is dead
        estops.append("estop")
    for service in estops:
        acts[service] = partial(operator.estop, f"The service {service} was called.")
    for device in devices:
        if plan.station.devices[device].kind == "force_torque":
            acts[f"{device}/tare"] = partial(operator.tare, device)
    if name == COORDINATOR:
        acts |= {"enable": operator.enable, "disable": operator.disable, "reset": operator.reset}
    if name == POLICY:
        acts |= {"policy/start": operator.start_policy, "policy/stop": operator.stop_policy}
    if name == TELEOP:
        acts |= {"teleop/take_over": operator.take_over, "teleop/hand_back": operator.hand_back}
    if acts or name == SYNCHRONIZER:
        # A node of their own, since an act waits for others and must not hold up the topics.
        node = graph.node(f"{name}_services")
        for service, act in acts.items():
            node.create_service(Trigger, service, partial(_serve, act))
        if name == SYNCHRONIZER:
            for verb in ACTS:
                serve = partial(_serve_episode, operator, verb)
                node.create_service(Episode, f"episode/{verb}", serve)
        graph.spin(node)


def _serve(act: Callable[[], str], request: Any, response: Any) -> Any:
    try:
        response.message = act()
        response.success = True
    except StationError as refusal:
        response.success = False
        response.message = str(refusal)
    return response


def _serve_episode(operator: Operator, verb: str, request: Any, response: Any) -> Any:
    try:
        path = act_on_episode(operator, verb, request.task, request.outcome, request.notes)
        response.success = True
        response.message = ACTS[verb].format(path)
        response.path = str(path)
    except (InputError, StationError) as refusal:
        response.success = False
        response.message = str(refusal)
    return response
