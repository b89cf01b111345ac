"""The interface that every emulator implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from robot_io.emulation.world import World
from robot_io.hal.device import Device
from robot_io.timing import clock


class Faults:
    """The faults injected into one emulator. Each has a number, whose meaning is the fault's."""

    def __init__(self) -> None:
        self._injected: dict[str, tuple[float | None, int]] = {}

    def inject(self, fault: str, value: float | None = None, seconds: float | None = None) -> None:
        end = clock.NEVER if seconds is None else clock.now() + clock.nanoseconds(seconds)
        # It is replaced whole, since the emulator reads it on another thread.
        self._injected = {} if fault == "none" else {**self._injected, fault: (value, end)}

    def __contains__(self, fault: str) -> bool:
        return fault in self._injected and clock.now() < self._injected.get(fault, (0, 0))[1]

    def value(self, fault: str, default: float) -> float:
        given = self._injected.get(fault, (None, 0))[0]
        return default if given is None else given

    def strikes(self, fault: str, count: int, usually: int) -> bool:
        """Whether it hits message number `count`. It hits one in VALUE, or one in `usually`."""
        return fault in self and count % max(round(self.value(fault, usually)), 1) == 0

    def take(self, fault: str) -> bool:
        """For an event: true once for each injection. Ask for its value first."""
        return self._injected.pop(fault, None) is not None


class Emulator(ABC):
    """Plays the far end of one driver's connection, from the state of the station's world."""

    faults_known: ClassVar[Mapping[str, str]] = {
        "unplug": "The connection is gone, and comes back under the same identity.",
        "silence": "It is connected, but neither receives nor answers.",
        "garbage": "What it sends is damaged: one message in VALUE (default 1).",
        "drop": "One message in VALUE (default 200) is not sent.",
    }
    in_process: ClassVar[bool] = False
    """It runs on a thread of the driver's process, which has it as `connection.emulator`."""

    def __init__(
        self, devices: tuple[Device, ...], options: Mapping[str, Any], world: World, folder: Path
    ) -> None:
        """`options` are the driver's own. `folder` is for sockets and links."""
        self.devices = devices
        self.options = options
        self.world = world
        self.folder = folder
        self.faults = Faults()

    @abstractmethod
    def open(self) -> dict[str, Any]:
        """Starts to listen, on a pty or on loopback. Returns the driver options to reach it."""

    @abstractmethod
    def step(self) -> None:
        """Called again and again. It waits for work, but for no longer than about 20 ms."""

    @abstractmethod
    def close(self) -> None: ...
