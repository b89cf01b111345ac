"""Starts and ends the processes behind an emulated station: its world, and its emulators."""

import os
import subprocess
from pathlib import Path

from robot_io.emulation.layout import Wire
from robot_io.emulation.serial_line import SerialEmulator
from robot_io.emulation.serving import WORLD, emulator_of
from robot_io.hal.imperfections import draw
from robot_io.ipc.python import module_command
from robot_io.station.spec.station import Station
from robot_io.timing.priority import favour


def preempts(station: Station, node: str) -> bool:
    """Whether a node and its emulator take a real-time priority.

    A serial bus waits for an answer within each tick. Makers' SDKs for networks may spin, and with
    a real-time priority they would starve the world.
    """
    return node in station.emulated_joint_nodes and all(
        connection.emulated and issubclass(emulator_of(connection.driver), SerialEmulator)
        for connection in station.connections
        if connection.node == node
    )


class Emulators:
    """One process for the world, and one for each emulator that does not run in its node."""

    def __init__(self, station: Station, folder: Path, seed: int = 0) -> None:
        from robot_io.emulation.physics import lay_out  # it brings in MuJoCo
        from robot_io.sim.edits import edited

        self.folder = folder
        wires = {
            c.name: Wire(c.driver, c.options, preempts(station, c.node))
            for c in station.connections
            if c.emulated
        }
        folder.mkdir()
        values = draw(station.imperfections, seed)
        (folder / "model.mjb").write_bytes(edited(station.model(), station.imperfections, values))
        lay_out(station.model(), station.devices, wires).save(folder)
        apart = [node for node, wire in wires.items() if not emulator_of(wire.driver).in_process]
        self._processes = {
            name: subprocess.Popen(
                module_command("robot_io.emulation", name, str(folder), str(os.getpid())),
                stdin=subprocess.DEVNULL,
                stdout=2,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONSAFEPATH": "1"},
            )
            for name in (WORLD, *apart)
        }
        if favoured := station.emulated_joint_nodes:
            for name in self._processes.keys() & {WORLD, *favoured}:
                favour(self._processes[name].pid)

    def failure(self) -> str:
        """One that has died would look like a dead device, so it is named."""
        for name, process in self._processes.items():
            if process.poll() is not None:
                what = "world" if name == WORLD else f"device behind {name}"
                return f"The emulated {what} ended with status {process.returncode}."
        return ""

    def stop(self) -> None:
        for process in self._processes.values():
            process.kill()  # they keep nothing
        for process in self._processes.values():
            process.wait()
