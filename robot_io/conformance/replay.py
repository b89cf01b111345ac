"""Replays a recorded serial or CAN wire to a driver, so that a user's report can become a test."""

import os
from pathlib import Path
from typing import Any

from robot_io.conformance.wire_players import CanPlayer, SerialPlayer, read_log
from robot_io.errors import DeviceError, InputError, suggest
from robot_io.hal import Connection, Sample, Setpoint
from robot_io.hal.registry import driver_options, load_driver
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock

_SPARE_TIME = 5 * clock.SECOND
_LAST_TICKS = 3


class Replay:
    """Opens a device's driver on a wire log of `robot-io bringup`. Use it in `with`.

    The station's own port or channel is never used. A driver that can't open raises DeviceError.
    """

    def __init__(self, station: str | os.PathLike, device: str, log: str | os.PathLike) -> None:
        entries = read_log(Path(log))
        loaded = load_station(os.fspath(station), {"": "sim", device: "emulated"})
        plan = next((c for c in loaded.connections if device in c.devices and c.emulated), None)
        if plan is None:
            raise InputError(f'"{device}" has no driver. {suggest(device, loaded.devices)}')
        kind = load_driver(plan.driver)
        self.device = loaded.devices[device]
        self.samples: list[Any] = []
        self.errors: list[str] = []
        """Why reads and writes failed, in order."""
        self.setpoint: Setpoint | None = None
        """Written on every tick, if set."""
        self._duration = entries[-1].time - entries[0].time
        wire = entries[0].opened
        self._player = SerialPlayer(entries) if wire == "serial" else CanPlayer(entries)
        try:
            if not self._player.address.keys() <= set(kind.addresses):
                raise InputError(f"{log} is of a {wire} wire, which {device} does not have.")
            blocks = {name: block | self._player.address for name, block in plan.options.items()}
            connection = Connection(
                devices=tuple(loaded.devices[name] for name in plan.devices),
                options=driver_options(kind, blocks),
                emit=self._emit,
                model=loaded.model,
                emulator=self._player,
            )
            self.driver = kind(connection)
            self.driver.open()
        except BaseException:
            self._player.close()
            raise

    @property
    def sent(self) -> list[Any]:
        """What the driver has sent: bytes, or the identifier and bytes of each CAN frame."""
        return list(self._player.sent)

    def tick(self) -> None:
        """Reads, writes, and sleeps for the rest of a period."""
        now = clock.now()
        for device in self.driver.connection.devices:
            try:
                for sample in self.driver.read(device, now):
                    self._emit(device.name, sample)
                if self.setpoint and device is self.device:
                    self.driver.write(device, self.setpoint, now)
            except DeviceError as error:
                if device is self.device:
                    self.errors.append(str(error))
        clock.sleep(1 / self.device.rate - (clock.now() - now) / clock.SECOND)

    def run(self) -> list[Any]:
        """Ticks until the log has no more to say, and returns `samples`."""
        deadline = clock.now() + 2 * self._duration + _SPARE_TIME
        while not self._player.finished:
            if clock.now() > deadline:
                raise DeviceError("the driver no longer asks what the log has the answers to")
            self.tick()
        for _ in range(_LAST_TICKS):
            self.tick()
        return self.samples

    def close(self) -> None:
        try:
            self.driver.close()
        finally:
            self._player.close()

    def __enter__(self) -> "Replay":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _emit(self, device: str, sample: Sample) -> None:
        if device == self.device.name:
            self.samples.append(sample)
