"""Reads the names of parameters, which are those of a station's `imperfections`, with dots."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from robot_io.errors import InputError
from robot_io.files.yaml_file import Document, Key
from robot_io.hal.imperfections import Imperfections
from robot_io.station.resolve.imperfections import read_imperfections
from robot_io.station.spec.station import Station
from robot_io.twin.physics import changes_motion

_CHANGES = ("set", "scale", "add")


class _Argument(Document):
    """Words an error for a parameter, which has no file and no line."""

    def error(self, key: Key, problem: str) -> InputError:
        return InputError(f"parameters: {self.path}: {problem}")


def read_parameters(
    values: Mapping[str, np.ndarray], station: Station, model: mujoco.MjModel
) -> dict[str, Imperfections]:
    """For each name, the imperfections that it stands for: several, if it names no one joint."""
    found: dict[str, Imperfections] = {}
    for name, value in values.items():
        argument = _Argument(Path(name))
        if name.startswith("start"):
            raise argument.error((), "give this in `start`, such as {'cube.position': [0, 0, 1]}.")
        if name.startswith("pushes") or name.endswith("_jitter"):
            raise argument.error((), "nothing in the twin is random. A known push is BODY.force.")
        section = nested({name: [float(value.min()), float(value.max())]})
        meant, _ = read_imperfections(section, argument, (), station.devices, model)
        if not (meant and all(changes_motion(each, meant) for each in meant)):
            raise argument.error((), "this does not change the motion, which is all the twin has.")
        for other, others in found.items():
            if others.keys() & meant.keys():
                raise argument.error((), f"{other} already sets this.")
        found[name] = meant
    return found


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """As a station file has them under `imperfections`."""
    section: dict[str, Any] = {}
    for name, value in values.items():
        keys = name.split(".", 3 if name.startswith("devices.") else 1)
        if keys[0] == "model" and len(keys) == 2:
            path, _, how = keys[1].rpartition(".")
            keys[1:] = [path, how] if how in _CHANGES else [keys[1], "set"]
        inner = section
        for key in keys[:-1]:
            inner = inner.setdefault(key, {})
        inner[keys[-1]] = value
    return section


def require_smooth(names: Mapping[str, Any]) -> None:
    for name in names:
        if name.endswith(".actuation_delay"):
            raise InputError(
                f"parameters: {name}: a delay acts in whole steps of the physics, and so has no "
                "slope. Set it in the station file. `robot-io identify` measures it."
            )
