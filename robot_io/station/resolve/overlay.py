"""Reads a station's `dynamics`: what `robot-io identify` found, or values written by hand."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from pydantic import Field

from robot_io.errors import suggest
from robot_io.files.validation import (
    EVERY,
    GainPerJoint,
    NotNegative,
    PositivePerJoint,
    Section,
    validate,
)
from robot_io.files.yaml_file import Document, Key, read_yaml
from robot_io.hal.device import Device
from robot_io.hal.dynamics import RESIDUAL_INPUTS, Dynamics, JointDynamics
from robot_io.station.resolve.fit_migration import keep_strengths
from robot_io.station.schema.limits import require_own_joints

LONGEST_DELAY = 0.9
_LARGEST_RESIDUAL = 1 << 20  # every bag carries it


class Overlay(Section):
    """How one device's real joints differ from the model."""

    of: Literal["model", "servo"] = "model"
    """What the values below change: the model's own actuators, or the device's soft `servo`.
    Values `of: model` give the whole station the model's actuators."""
    delay: Annotated[NotNegative, Field(le=LONGEST_DELAY)] = 0
    """Seconds from a write to its effect. `simulate_latency` adds to it."""
    gravity_compensation: bool = False
    """Keeps the device's own `gravity_compensation`, which the values below otherwise turn off."""
    kp_scale: PositivePerJoint = Field(default_factory=dict)
    """A factor on whichever stiffness is in force. For BAM's logs, N m/rad for each count of the
    register. Default: 1."""
    kd_scale: GainPerJoint = Field(default_factory=dict)
    """A factor on whichever damping gain is in force. Default: 1."""
    saturation: PositivePerJoint = Field(default_factory=dict)
    """The motor's greatest effort, if that is below the joint's limit. Default: the limit."""
    back_emf: GainPerJoint = Field(default_factory=dict)
    """More damping, while the motor is powered. Default: 0."""
    damping: GainPerJoint = Field(default_factory=dict)
    """Viscous friction. Default: the model's."""
    armature: GainPerJoint = Field(default_factory=dict)
    """The rotor's inertia, as the joint feels it. Default: the model's."""
    friction: GainPerJoint = Field(default_factory=dict)
    """Dry friction. Default: the model's."""
    load_friction: GainPerJoint = Field(default_factory=dict)
    """More dry friction, as a share of the load, below 1. Default: 0."""
    residual: str | None = None
    """The ONNX file of [hybrid dynamics](docs/sim2real.md#hybrid-dynamics), of up to 1 MiB."""


def add_dynamics(devices: dict[str, Device], station: Document) -> list[Path]:
    """Gives the devices theirs, and returns the files read."""
    document = station
    given = station.data.get("dynamics") or {}
    key: Key = ("dynamics",)
    files = []
    if isinstance(given, str):
        files.append(station.file_at(key, given))
        document = read_yaml(files[0])
        given = document.data
        key = ()
    if not isinstance(given, dict):
        raise document.error(key, "write the name of a file, or {DEVICE: {delay: 0.02, ...}}.")
    actuated = [name for name, device in devices.items() if device.actuated]
    is_version_1 = False
    for name, values in given.items():
        if name in actuated:
            overlay = validate(Overlay, values, document, (*key, name))
            dynamics = _read(overlay, devices[name], document, (*key, name))
            devices[name] = msgspec.structs.replace(devices[name], dynamics=dynamics)
            is_version_1 |= "of" not in values and bool(values.keys() - {"delay"})
        elif name in devices or name not in station.data["devices"]:  # else it was left out
            problem = f'there is no actuated device "{name}". {suggest(name, actuated)}'
            raise document.error((*key, name), problem)
    if is_version_1:
        keep_strengths(devices, station)
    return files


def _read(overlay: Overlay, device: Device, document: Document, key: Key) -> Dynamics:
    tables: dict[str, Mapping[str, float]] = {
        name: getattr(overlay, name) for name in JointDynamics.__struct_fields__
    }
    for name, values in tables.items():
        require_own_joints(values, device.joints, document, (*key, name))
    joints = []
    for joint in device.joints:
        found = {name: values.get(joint, values.get(EVERY)) for name, values in tables.items()}
        joints.append(JointDynamics(**{n: v for n, v in found.items() if v is not None}))
        if joints[-1].load_friction >= 1:
            problem = "this is a share of the load, so it must be below 1."
            raise document.error((*key, "load_friction"), problem)
    residual = b""
    if overlay.residual:
        path = document.file_at((*key, "residual"), overlay.residual)
        try:
            residual = _read_residual(path, len(joints))
        except Exception as error:  # onnxruntime's errors share no base class
            problem = (
                f"{path.name} is no residual for {len(joints)} joints, as `robot-io identify` "
                f"writes them: {' '.join(str(error).split())[:200]}"
            )
            raise document.error((*key, "residual"), problem) from None
    return Dynamics(
        joints=tuple(joints),
        delay=overlay.delay,
        residual=residual,
        of=overlay.of,
        gravity_compensation=overlay.gravity_compensation,
    )


def _read_residual(path: Path, joints: int) -> bytes:
    import numpy as np
    import onnxruntime

    if path.stat().st_size > _LARGEST_RESIDUAL:
        raise ValueError(f"it is larger than the limit of {_LARGEST_RESIDUAL >> 20} MiB.")
    network = path.read_bytes()
    session = onnxruntime.InferenceSession(network, providers=["CPUExecutionProvider"])
    state = np.zeros((joints, len(RESIDUAL_INPUTS)), np.float32)
    if (shape := session.run(["effort"], {"state": state})[0].shape) != (joints,):
        raise ValueError(f"its output has the shape {shape}.")
    return network
