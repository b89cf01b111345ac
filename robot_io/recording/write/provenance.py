"""What each bag says of its run, and the files that it carries, so that it stands alone."""

import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import msgspec
import zstandard

from robot_io.errors import InputError
from robot_io.policy.units import describe_joints
from robot_io.recording.format import layout
from robot_io.station.spec.station import Station

_PACKAGES = ("robot_io", "mujoco", "onnxruntime", "mcap", "av", "numpy")


def describe_station(station: Station) -> dict[str, Any]:
    joints = [name for device in station.actuated for name in device.joints]
    return {
        "station": station.name,
        "devices": msgspec.to_builtins(station.devices),
        "drivers": {name: c.driver for c in station.connections for name in c.devices},
        "emulated": [name for c in station.connections if c.emulated for name in c.devices],
        "joints": describe_joints(station.model(), joints),
        "wrenches": {
            name: msgspec.to_builtins(rules.wrench)
            for name, rules in station.rules.items()
            if rules.wrench
        },
        "sync": {
            "rate": station.recording.frame_rate,
            "camera": station.recording.frame_camera,
            "patience": layout.frame_timeout(station) / 1e9,
            "topics": {
                name: msgspec.to_builtins(topic.role)
                for name, topic in layout.aligned_topics(station).items()
            },
        },
        "versions": {"python": platform.python_version(), **{n: _version(n) for n in _PACKAGES}},
    }


def check_definitions(station: Station) -> None:
    """Of other nodes' topics, so that a missing one is found before anything moves."""
    for name in station.recording.topics.values():
        from robot_io.transport.ros import cdr  # it brings in rclpy

        cdr.definition(cdr.message_class(name))


def gather_files(station: Station, manifest: str) -> dict[str, bytes]:
    """Read at launch: a file that is edited during the run must not pass for the one in use."""
    paths = {f"station/{i}/{Path(file).name}": file for i, file in enumerate(station.files)}
    for device, file in station.recording.calibrations.items():
        if Path(file).is_file():  # a simulated station needs none
            paths[f"calibration/{device}/{Path(file).name}"] = file
    if manifest:
        paths[f"policy/{Path(manifest).name}"] = manifest
    try:
        files = {storable(name): Path(path).read_bytes() for name, path in paths.items()}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    return {**files, "model.mjb.zst": zstandard.compress(station.compiled_model)}


def storable(text: str) -> str:
    """UTF-8 has no way to store the bytes of a name in another encoding."""
    return text.encode(errors="replace").decode()


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
