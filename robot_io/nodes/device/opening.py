"""Makes and opens a connection's driver, on hardware, in the simulator or against its emulator."""

import contextlib
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from robot_io.errors import DeviceError
from robot_io.hal.driver import Connection, Driver
from robot_io.hal.registry import driver_options, load_driver
from robot_io.hal.samples import Sample
from robot_io.station.spec.station import ConnectionPlan, Station

if TYPE_CHECKING:
    from robot_io.emulation.world import World

EMULATION_VARIABLE = "ROBOT_IO_EMULATION"
"""Tells a node the folder of its station's emulators."""


def emulation_folder() -> Path | None:
    folder = os.environ.get(EMULATION_VARIABLE)
    return Path(folder) if folder else None


class OpenDriver:
    """A driver, and whatever was opened for it, until `close`."""

    def __init__(
        self,
        plan: ConnectionPlan,
        station: Station,
        emit: Callable[[str, Sample], None],
        emulation: Path | None = None,
        lockstep: bool = False,
        seed: int = 0,
        opens: bool = True,
    ) -> None:
        """A standby makes its driver ahead, and calls `open` only when its node is lost."""
        self._is_open = False
        kind = load_driver(plan.driver)
        devices = sorted((station.devices[n] for n in plan.devices), key=lambda d: d.actuated)
        connection = Connection(
            devices=tuple(devices),
            options=driver_options(kind, plan.options),
            emit=emit,
            model=station.model,
            lockstep=lockstep,
            seed=seed,
            imperfections=station.imperfections,
        )
        self._world: World | None = None
        self.is_pinned = True
        """An emulated floating base waits for its first command."""
        with contextlib.ExitStack() as self._stack:
            self.driver: Driver
            if plan.emulated or (plan.simulated and station.emulated):
                if emulation is None:
                    raise DeviceError("its emulator was not started")
                self.driver = self._in_emulated_world(plan, connection, emulation)
            else:
                self.driver = kind(connection)
            if opens:
                self.open()
            stack = self._stack.pop_all()
        self._stack = stack

    def open(self) -> None:
        if not self._is_open:
            self.driver.open()
            self._stack.callback(self.driver.close)
            self._is_open = True

    def unpin(self) -> None:
        if self._world:
            self._world.unpin()
        self.is_pinned = False

    def close(self) -> None:
        self._stack.close()

    def _in_emulated_world(
        self, plan: ConnectionPlan, connection: Connection, folder: Path
    ) -> Driver:
        from robot_io.emulation import serving
        from robot_io.emulation.twin import TwinDriver
        from robot_io.emulation.world import World

        serving.wait_for(folder, serving.WORLD)
        self._world = World(folder)
        if plan.simulated:
            return TwinDriver(connection, self._world)
        kind = load_driver(plan.driver)
        emulator = None
        if serving.emulator_of(plan.driver).in_process:
            served = serving.Serving(folder, plan.name)
            self._stack.callback(served.close)
            served.run_on_a_thread()
            address = served.options
            emulator = served.emulator
        else:
            address = serving.wait_for(folder, plan.name)
        options = driver_options(kind, {d: block | address for d, block in plan.options.items()})
        return kind(dataclasses.replace(connection, options=options, emulator=emulator))
