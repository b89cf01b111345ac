"""Ties one entry of a manifest to the station, with errors that point at its line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.hal.device import Device
from robot_io.hal.samples import Vector
from robot_io.policy.manifest import Scaled
from robot_io.station.station import Station
from robot_io.station.yaml_file import Document, Key


@dataclass(frozen=True)
class Scaling:
    offset: Vector
    scale: Vector
    bounds: np.ndarray | None

    def clip(self, values: Vector) -> Vector:
        return values if self.bounds is None else np.clip(values, *self.bounds)


@dataclass(frozen=True)
class Binding:
    station: Station
    document: Document
    key: Key

    def error(self, field: str, problem: str) -> InputError:
        return self.document.error((*self.key, field), problem)

    def device(self, name: str, kinds: Sequence[str]) -> Device:
        devices = self.station.devices
        fitting = [device.name for device in devices.values() if device.kind in kinds]
        if name not in devices:
            raise self.error(
                "device", f'the station has no device "{name}". {suggest(name, fitting or devices)}'
            )
        if name not in fitting:
            raise self.error(
                "device",
                f"{name} is a {devices[name].kind}, and this needs one of: {', '.join(kinds)}.",
            )
        return devices[name]

    def joints(self, device: Device, names: Sequence[str] | None) -> list[int]:
        for name in names or ():
            if name not in device.joints:
                raise self.error(
                    "joints", f'{device.name} has no joint "{name}". {suggest(name, device.joints)}'
                )
        if names and len(set(names)) < len(names):
            raise self.error("joints", "a joint is listed twice.")
        return [device.joints.index(name) for name in names or device.joints]

    def scaling(self, entry: Scaled, size: int, home: Vector | None = None) -> Scaling:
        if entry.offset is not None:
            offset = self.sized("offset", entry.offset, size)
        elif home is not None:
            offset = home
        else:
            raise self.error("offset", "`home` is only for joint positions; give numbers.")
        return Scaling(
            offset, self.sized("scale", entry.scale, size), self.ranges("clip", entry.clip, size)
        )

    def ranges(self, field: str, pairs: Sequence | None, size: int) -> np.ndarray | None:
        """The lower bounds, then the upper."""
        if pairs is None:
            return None
        if any(low > high for low, high in pairs):
            raise self.error(field, "write [low, high], low first.")
        return self.sized(field, pairs, size).T

    def sized(self, field: str, values: Sequence, size: int) -> np.ndarray:
        if len(values) not in (1, size):
            raise self.error(field, f"there are {len(values)} values; give one, or {size}.")
        return np.array(list(values) * (size // len(values)), float)
