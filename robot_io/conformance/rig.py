"""One driver in the test's own process, with its emulator and its world."""

import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from robot_io.emulation.remote import Values, block_at, inject_at, move_at
from robot_io.emulation.world import World
from robot_io.errors import DeviceError
from robot_io.hal import Sample, Setpoint
from robot_io.nodes.device.opening import OpenDriver
from robot_io.runtime.emulators import Emulators
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io.transport import streams


class Rig:
    """Ticks the driver as a device node would, but with no safety layer. Use it in `with`."""

    def __init__(self, station: str | os.PathLike, device: str) -> None:
        loaded = load_station(os.fspath(station), {"": "emulated"})
        self.device = loaded.devices[device]
        self._plan = next(c for c in loaded.connections if device in c.devices)
        if not self._plan.emulated:
            raise ValueError(f"{device} has no driver with an emulator.")
        self._station = msgspec.structs.replace(loaded, connections=(self._plan,))
        self.samples: list[Any] = []
        """All that the device has given, of any type. `latest` has only those of the main one."""
        self.latest: Any = None
        self.error = ""
        """Why the last read failed, until one gives a sample."""
        self.setpoint: Setpoint | None = None
        """Written on every tick, if set."""
        self._emitted: deque[Sample] = deque()
        self._folder = Path(tempfile.mkdtemp(prefix="robot_io-"))  # short, for sockets
        self.emulators = Emulators(self._station, self._folder / "emulation")
        self.world = World(self.emulators.folder)
        self._opened: OpenDriver | None = None
        try:
            self.reopen()
        except BaseException:
            self.close()
            raise

    def reopen(self) -> None:
        """As a restarted node would."""
        self.disconnect()
        self._opened = OpenDriver(self._plan, self._station, self._emit, self.emulators.folder)
        self.driver = self._opened.driver

    def disconnect(self) -> None:
        opened = self._opened
        self._opened = None
        if opened:
            opened.close()

    def inject(self, fault: str, value: float | None = None, seconds: float | None = None) -> None:
        inject_at(self.emulators.folder, self.device.name, fault, value, seconds)

    def move(self, values: Values) -> None:
        """As `robot_io.emulation.move`."""
        move_at(self.emulators.folder, self.device.name, values)

    def block(self, joint: str, blocked: bool = True) -> None:
        block_at(self.emulators.folder, self.device.name, joint, blocked)

    def tick(self) -> list[Any]:
        """Reads, writes, and sleeps for the rest of a period. Returns the new main samples."""
        now = clock.now()
        new: list[Sample] = []
        for device in self.driver.connection.devices:
            try:
                read = self.driver.read(device, now)
                if device is self.device:
                    new += read
            except DeviceError as error:
                if device is self.device:
                    self.error = str(error)
        while self._emitted:
            new.append(self._emitted.popleft())
        self.samples += new
        main = [s for s in new if type(s) is streams.measured_by(self.device)[0].type]
        if main:
            assert main[-1].stamp <= clock.now(), "a stamp is in the future"
            self.latest = main[-1]
            self.error = ""
        if self.setpoint:
            try:
                self.driver.write(self.device, self.setpoint, now)
            except DeviceError as error:
                self.error = self.error or str(error)
        clock.sleep(1 / self.device.rate - (clock.now() - now) / clock.SECOND)
        return main

    def run(self, seconds: float) -> list[Any]:
        end = clock.now() + clock.nanoseconds(seconds)
        new = []
        while clock.now() < end:
            new += self.tick()
        return new

    def until(self, condition: Callable[[], Any], what: str, timeout: float = 15) -> None:
        deadline = clock.now() + clock.nanoseconds(timeout)
        while not condition():
            assert clock.now() < deadline, f"waited {timeout} s for {what}. {self.error}"
            self.tick()

    def fresh(self) -> Any:
        """A sample captured from now on."""
        asked = clock.now()
        self.until(lambda: self.latest and self.latest.stamp > asked, "a new sample")
        return self.latest

    def after(self, seconds: float) -> Any:
        """Runs for that long, and then returns a fresh sample."""
        self.run(seconds)
        return self.fresh()

    def close(self) -> None:
        try:
            self.disconnect()
        finally:
            self.world.close()
            self.emulators.stop()
            shutil.rmtree(self._folder)

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _emit(self, device: str, sample: Sample) -> None:
        if device == self.device.name:
            self._emitted.append(sample)
