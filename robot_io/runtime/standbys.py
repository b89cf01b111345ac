"""Starts and ends the standbys of those nodes whose devices are not safe when left alone."""

import os
import socket
import subprocess
from collections.abc import Mapping

from robot_io.emulation.serving import emulator_of
from robot_io.hal.registry import load_driver
from robot_io.ipc.python import module_command
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.device.standby_line import STANDBY_VARIABLE
from robot_io.safety.standby import is_unsafe_alone
from robot_io.station.spec.station import ConnectionPlan, Station

_EXIT_TIMEOUT = 2.5  # seconds; it may first have to stop the devices of a node that was killed


def needs_standby(connection: ConnectionPlan, station: Station) -> bool:
    if connection.simulated or (connection.emulated and emulator_of(connection.driver).in_process):
        return False  # the device ends with the node
    names = (name for name in connection.devices if station.devices[name].actuated)
    return is_unsafe_alone(load_driver(connection.driver), [station.rules[n] for n in names])


class Standbys:
    """Each one's socket is made here, so that it outlasts a restart of either end."""

    def __init__(self, plan: Plan, run: RunFolder, environment: Mapping[str, str]) -> None:
        self._run = run
        self._environment = environment
        self._listeners: dict[str, socket.socket] = {}
        self.processes: dict[str, subprocess.Popen] = {}
        """By the node that each stands by for."""
        for connection in plan.station.connections:
            if connection.node in plan.local_nodes and needs_standby(connection, plan.station):
                listener = socket.socket(socket.AF_UNIX)
                self._listeners[connection.node] = listener
                listener.bind(run.socket(f"{connection.node}.standby"))
                listener.listen()
                self.spawn(connection.node)

    def variables_for(self, node: str) -> dict[str, str]:
        listener = self._listeners.get(node)
        return {STANDBY_VARIABLE: listener.getsockname()} if listener else {}

    def spawn(self, node: str) -> None:
        listener = self._listeners[node].fileno()
        arguments = map(str, (node, self._run.path, os.getpid(), listener))
        self.processes[node] = subprocess.Popen(
            module_command("robot_io.runtime.standby", *arguments),
            pass_fds=[listener],
            stdin=subprocess.DEVNULL,
            stdout=2,
            env=self._environment,
        )

    def stop(self) -> None:
        """Call it once the nodes have ended."""
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(_EXIT_TIMEOUT)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        for listener in self._listeners.values():
            listener.close()
