"""The manifest for a policy that is a Python function."""

from collections.abc import Iterable
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.hal.device import Device
from robot_io.station.model.attributes import names_of
from robot_io.station.spec.station import Station

Terms = dict[str, dict[str, Any]]


def function_manifest(station: Station, rate: float, observe: Iterable[str] | None) -> dict:
    """Its inputs are named as a Gymnasium observation's, and its output is every joint's position.

    `observe` names devices, bodies of the simulated scene, or keys. Default: every device.
    """
    known: Terms = {}
    for name, device in station.devices.items():
        known |= {f"{name}.{field}": term for field, term in _terms(device).items()}
    wanted = list(known if observe is None else [observe] if isinstance(observe, str) else observe)
    for body in names_of(station.model(), "body"):
        if body not in station.devices:
            known |= {f"{body}.{field}": term for field, term in _pose(body).items()}
    inputs = {"time": {"term": "time"}, "task": {"term": "task"}}
    for name in wanted:
        found = {k: term for k, term in known.items() if name in (k, k.rpartition(".")[0])}
        if not found:
            hint = suggest(name, [*dict.fromkeys(key.rpartition(".")[0] for key in known), *known])
            raise InputError(f'observe: there is no "{name}". {hint}')
        inputs |= found
    outputs = {"action": [{"device": device.name} for device in station.actuated]}
    return {"rate": rate, "inputs": inputs, "outputs": outputs}


def _terms(device: Device) -> Terms:
    of = {"device": device.name}
    terms: Terms = {}
    if device.actuated:
        terms |= {f: {"term": f"joint_{f}", **of} for f in ("position", "velocity", "effort")}
    if device.kind == "arm":
        tool = {"term": "tool_pose", "continuous": False, **of}
        terms["tool_position"] = tool | {"part": "position"}
        terms["tool_orientation"] = tool | {"part": "rotation"}
    elif device.kind == "camera":
        terms["image"] = {"term": "image", **of}
        if device.depth:
            terms["depth"] = {"term": "depth", **of}
    elif device.kind == "force_torque":
        terms["force"] = {"term": "wrench", "pick": [0, 1, 2], **of}
        terms["torque"] = {"term": "wrench", "pick": [3, 4, 5], **of}
    elif device.kind == "imu":
        terms |= {
            f: {"term": f, **of} for f in ("gravity", "angular_velocity", "linear_acceleration")
        }
    elif device.kind == "pose":
        terms |= _pose(device.name)
        terms |= {f: {"term": f, **of} for f in ("linear_velocity", "angular_velocity")}
    return terms


def _pose(name: str) -> Terms:
    pose = {"term": "object_pose", "object": name}
    return {"position": pose | {"part": "position"}, "orientation": pose | {"part": "rotation"}}
