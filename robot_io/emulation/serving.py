"""Runs one emulator, and takes requests to inject faults. Private."""

import importlib
import json
import threading
import traceback
from pathlib import Path
from typing import Any

from robot_io.emulation.emulator import Emulator
from robot_io.emulation.layout import Layout
from robot_io.emulation.world import World
from robot_io.errors import DeviceError, suggest
from robot_io.files.atomic import write_whole
from robot_io.hal.registry import driver_options, load_driver
from robot_io.ipc.run_folder import RunFolder
from robot_io.ipc.sockets import Message, Server
from robot_io.timing import clock

WORLD = "world"
_START_TIMEOUT = 50 * clock.SECOND


def emulator_of(driver: str) -> type[Emulator]:
    module, _, name = load_driver(driver).emulator.partition(":")
    return getattr(importlib.import_module(module), name)


def announce(folder: Path, name: str, options: dict[str, Any]) -> None:
    write_whole(folder / f"{name}.up", json.dumps(options).encode())


def wait_for(folder: Path, name: str) -> dict[str, Any]:
    """Waits until the world or an emulator is up. Returns the driver options to reach it."""
    deadline = clock.now() + _START_TIMEOUT
    while not (folder / f"{name}.up").exists():
        failure = folder / f"{name}.failed"
        if failure.exists():
            raise DeviceError(f"the emulator did not start: {failure.read_text()}")
        if clock.now() > deadline or not folder.exists():
            raise DeviceError("the emulator did not start")
        clock.sleep(0.01)
    return json.loads((folder / f"{name}.up").read_text())


class Serving:
    """One running emulator, and the socket on which it takes faults."""

    def __init__(self, folder: Path, node: str) -> None:
        layout = Layout.load(folder)
        wire = layout.wires[node]
        kind = emulator_of(wire.driver)
        devices = tuple(layout.devices[d] for d in wire.options)
        options = driver_options(load_driver(wire.driver), wire.options)
        self.preempts = wire.preempts
        wait_for(folder, WORLD)
        self.emulator = kind(devices, options, World(folder), folder)
        self.options = self.emulator.open()
        self._server = Server(RunFolder(folder).socket(node), self._answer)
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def step(self) -> None:
        self.emulator.step()

    def run_on_a_thread(self) -> None:
        def run() -> None:
            try:
                while not self._closing.is_set():
                    self.step()
            except Exception:  # the driver finds it silent
                traceback.print_exc()

        self._thread = threading.Thread(target=run, daemon=True, name="emulator")
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(2)
        self.emulator.close()
        self.emulator.world.close()

    def _answer(self, request: Message) -> Message:
        known = {**self.emulator.faults_known, "none": "Ends every injected fault."}
        fault = request.get("fault")
        if fault:
            if fault not in known:
                return {"error": f'its emulator has no fault "{fault}". {suggest(fault, known)}'}
            self.emulator.faults.inject(fault, request["value"], request["seconds"])
        return {"faults": known}
