"""The `realtime` section of a station file, and the `process` key of its devices."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator, BeforeValidator, Field

from robot_io.errors import suggest
from robot_io.files.validation import Section, as_list
from robot_io.files.yaml_file import Document
from robot_io.hal.device import ACTUATED
from robot_io.ipc.operator import OWN_NODES
from robot_io.station.spec.hosts import gateway_node, link_node
from robot_io.station.spec.station import EVERY_NODE, ConnectionPlan, Scheduling

_MOST_DEVICE_NODES = 24
_FIXED_NODES = (*OWN_NODES, "sim")


def _off_as_zero(value: object) -> object:
    if value is True:
        raise ValueError("expected a number, or off")
    return 0 if value is False or str(value).lower() == "off" else value


def _process_name(name: str) -> str:
    if name.lower() in (EVERY_NODE, *_FIXED_NODES, "off", "false", "none"):
        raise ValueError("should be a name that means nothing else; or leave the key out")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError("should be up to 40 letters, digits and underscores, a letter first")
    return name


def _cpu_list(value: object) -> object:
    """Also as `taskset` takes them: 0,2-3."""
    if isinstance(value, str) and re.fullmatch(r"(\d{1,4}(-\d{1,4})?(, ?|$))+", value):
        spans = [part.split("-") for part in value.split(",") if part.strip()]
        return [cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)]
    return as_list(value)


Cpu = Annotated[int, Field(ge=0, lt=1024, strict=True)]
ProcessName = Annotated[str, AfterValidator(_process_name)]


class Realtime(Section):
    """How the kernel schedules one node."""

    priority: Annotated[int, Field(ge=0, le=98), BeforeValidator(_off_as_zero)] | None = None
    """The SCHED_FIFO priority of the node's loop, or `off`. Default: from 25 to 45 for the nodes
    that control real hardware, and `off` for the rest."""
    cpus: Annotated[list[Cpu], Field(min_length=1), BeforeValidator(_cpu_list)] | None = None
    """Those that the node may run on, from 0: a list, or text such as `0,2-3`. Default: all."""
    lock_memory: bool | None = None
    """Keeps its memory from being paged out. Default: whether it has a priority."""


def share_processes(
    connections: Sequence[ConnectionPlan], entries: Mapping[str, Any], document: Document
) -> tuple[list[ConnectionPlan], list[str]]:
    """Gives connections that name one `process` one node. Also returns notes for the user."""
    for name, entry in entries.items():
        if entry.process in entries and entries[entry.process].process != entry.process:
            problem = f"{entry.process} is a device with a process of its own. Choose another name."
            raise document.error(("devices", name, "process"), problem)
    shared = []
    for plan in connections:
        named = {entries[d].process: d for d in plan.devices if entries[d].process}
        if named and not plan.simulated:
            key = ("devices", list(named.values())[-1], "process")
            if len(named) > 1:
                problem = f"{' and '.join(named.values())} are on one connection. Name one process."
                raise document.error(key, problem)
            moving = [device for device in plan.devices if entries[device].kind in ACTUATED]
            if moving:
                problem = f"{moving[0]} moves, so its loop must wait for no other. Remove this key."
                raise document.error(key, problem)
            plan = msgspec.structs.replace(plan, node=f"{min(named)}_driver", alone=plan.node)
        shared.append(plan)
    count = len({plan.node for plan in shared})
    if count <= _MOST_DEVICE_NODES:
        return shared, []
    return shared, [
        f"The devices take {count} processes. On one computer ROS discovers only 32, with the "
        "station's other nodes and your own. Give sensors the same `process` to share one."
    ]


def scheduling_for(
    given: Mapping[str, Realtime | None],
    devices: Mapping[str, Any],
    connections: Sequence[ConnectionPlan],
    hosts: Iterable[str],
    document: Document,
) -> dict[str, Scheduling]:
    """By node. `devices` are the file's own; those that are simulated or left out have no node."""
    processes = [entry.get("process") for entry in devices.values() if entry]
    named = [*devices, *filter(None, processes)]
    fixed = [EVERY_NODE, *_FIXED_NODES, *map(link_node, hosts), *map(gateway_node, hosts)]
    known = [*fixed, *named, *(f"{name}_driver" for name in named)]
    nodes: dict[str, str] = {}
    for plan in (plan for plan in connections if not plan.simulated):
        names = [*plan.devices, plan.node, plan.node.removesuffix("_driver")]
        nodes |= dict.fromkeys(names, plan.node)
    nodes |= {name: name for name in fixed}
    chosen: dict[str, dict[str, Any]] = {}
    for name, settings in given.items():
        if name not in known:
            problem = f'there is no device or node "{name}". {suggest(name, known)}'
            raise document.error(("realtime", name), problem)
        if settings and settings.priority and name == EVERY_NODE:
            problem = "this would put the recorder level with the motors. Give each node its own."
            raise document.error(("realtime", name, "priority"), problem)
        if settings and name in nodes:
            own = chosen.setdefault(nodes[name], {})
            for key, value in settings.model_dump(exclude_none=True).items():
                if own.setdefault(key, value) != value:
                    problem = f"{name} shares the node {nodes[name]}, which has {own[key]} already."
                    raise document.error(("realtime", name, key), problem)
    common = chosen.get(EVERY_NODE, {})
    return {node: Scheduling(**common | own) for node, own in chosen.items()}
