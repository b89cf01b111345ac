"""What an emulated station's processes share: a description, and the world's state. Private."""

import mmap
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from robot_io.hal.device import Device

DRIVE = ("position", "velocity", "effort", "max_effort", "damping", "kd", "kp", "powered")
"""The rows of `drive`, in the order written. Read backwards, a gain never precedes its target."""
GEARS = ("friction", "armature")
"""The rows of `gears`. They are NaN for a joint that is left as the model has it."""


class Wire(msgspec.Struct, frozen=True):
    """One emulated connection: its driver, and the `hardware` keys of each device on it."""

    driver: str
    options: dict[str, dict[str, Any]]
    preempts: bool
    """Whether its emulator's process takes a real-time priority."""


class Servo(msgspec.Struct, frozen=True):
    """Where one actuated joint is in the world's arrays, and its gains."""

    index: int
    qpos: int
    dof: int
    kp: float
    kd: float


class Layout(msgspec.Struct, frozen=True):
    """Describes the shared state, and what is connected to it."""

    devices: dict[str, Device]
    wires: dict[str, Wire]
    """By the name of the driver's node."""
    servos: dict[str, Servo]
    sensors: dict[str, tuple[int, int]]
    sizes: dict[str, int]
    """The arrays of the state."""

    def save(self, folder: Path) -> None:
        (folder / "layout").write_bytes(msgspec.msgpack.encode(self))
        (folder / "state").write_bytes(bytes(8 * sum(self.sizes.values())))

    @classmethod
    def load(cls, folder: Path) -> "Layout":
        return msgspec.msgpack.decode((folder / "layout").read_bytes(), type=cls)

    def map_state(self, folder: Path) -> dict[str, np.ndarray]:
        """There is no lock: each number is whole, and at worst one step older than the next."""
        with (folder / "state").open("r+b") as file:
            numbers = np.frombuffer(mmap.mmap(file.fileno(), 0), float)
        parts = np.split(numbers, np.cumsum(list(self.sizes.values()))[:-1])
        state = dict(zip(self.sizes, parts, strict=True))
        for name, rows in (("drive", DRIVE), ("gears", GEARS)):
            state[name] = state[name].reshape(len(rows), len(self.servos))
        return state
