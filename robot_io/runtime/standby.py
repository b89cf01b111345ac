"""Puts a node's devices in their fallback when that node dies or freezes.

python -m robot_io.runtime.standby NODE RUN_FOLDER SUPERVISOR_PID LISTENING_SOCKET
"""

import contextlib
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path

from robot_io.errors import DeviceError, InputError
from robot_io.hal.device import Device
from robot_io.hal.registry import load_driver
from robot_io.ipc import parent
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.device.opening import OpenDriver, emulation_folder
from robot_io.nodes.device.sensing import describe
from robot_io.nodes.device.standby_line import RELEASED, WATCHING
from robot_io.runtime.terminal import say
from robot_io.safety.standby import BEAT, LEAVING, NodeWatch
from robot_io.station.spec.station import ConnectionPlan, Station
from robot_io.timing import clock
from robot_io.timing.priority import STOP_PRIORITY, highest_priority

_LAST_TRIES = clock.SECOND
"""How long it goes on trying to stop a device, once the station is ending."""


class Standby:
    """It watches one node at a time, and keeps the devices from that one's loss to the next."""

    def __init__(
        self,
        connection: ConnectionPlan,
        station: Station,
        listener: socket.socket,
        make_driver: Callable[[], OpenDriver],
        is_ending: Callable[[], bool],
    ) -> None:
        """`make_driver` gives one that is not yet open."""
        self._node = connection.node
        self._station = station
        self._listener = listener
        self._make_driver = make_driver
        self._is_ending = is_ending
        devices = (station.devices[name] for name in connection.devices)
        self._devices = [device for device in devices if device.actuated]
        self._driver_type = load_driver(connection.driver)

    def run(self) -> None:
        rules = [self._station.rules[device.name] for device in self._devices]
        while line := self._next_node():
            with line, contextlib.closing(self._make_driver()) as driver:
                with contextlib.suppress(DeviceError, InputError):  # the node names the cause
                    driver.driver.stand_by()
                watch = NodeWatch(self._driver_type, rules)
                self._follow(line, watch)
                if watch.has_left_devices_unattended:
                    self._keep(driver, watch)

    def _next_node(self) -> socket.socket | None:
        while not select.select([self._listener], [], [], 0.1)[0]:
            if self._is_ending():
                return None
        line = self._listener.accept()[0]
        line.setblocking(False)
        with contextlib.suppress(OSError):
            line.send(RELEASED)
        return line

    def _follow(self, line: socket.socket, watch: NodeWatch) -> None:
        """Answers the node's beats, and returns when it has gone."""
        while True:
            if not select.select([line], [], [], BEAT / clock.SECOND)[0]:
                if watch.is_frozen():
                    self._kill(line)
                    return
                continue
            try:
                words = line.recv(4096)
            except ConnectionResetError:
                return
            if not words:
                return
            watch.receive(words)
            if LEAVING in words:
                return
            with contextlib.suppress(OSError):
                line.send(WATCHING)

    def _kill(self, line: socket.socket) -> None:
        """Or it would keep its port, and might wake up and send an old command."""
        peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        with contextlib.suppress(ProcessLookupError):
            os.kill(struct.unpack("3i", peer)[0], signal.SIGKILL)

    def _keep(self, opened: OpenDriver, watch: NodeWatch) -> None:
        """Stops the devices, and then reads them, as some drivers repeat a stop when read."""
        unstopped = list(self._devices)
        period = 1 / max(device.rate for device in self._devices)
        last_try = clock.now() + _LAST_TRIES
        while True:
            problem = self._stop_and_read(opened, watch, unstopped)
            is_wanted = select.select([self._listener], [], [], period)[0] or self._is_ending()
            if is_wanted and not unstopped:
                return
            if is_wanted and clock.now() > last_try:
                names = ", ".join(device.name for device in unstopped)
                say(f"{names} could not be stopped: {problem}. Use the robot's own stop.")
                return

    def _stop_and_read(self, opened: OpenDriver, watch: NodeWatch, unstopped: list[Device]) -> str:
        problem = ""
        for device in self._devices:
            try:
                opened.open()
                if device in unstopped:
                    how = watch.stop_for(device, self._station.rules[device.name])
                    opened.driver.stop(device, how, clock.now())
                    unstopped.remove(device)
                    say(f"The node {self._node} is lost. Its standby told {device.name} to {how}.")
                opened.driver.read(device, clock.now())
            except Exception as error:  # a vendor's SDK can raise anything
                problem = describe(error)
        return problem


def main(node: str, run: RunFolder, supervisor: int, listener: socket.socket) -> None:
    station = Plan.load(run.plan).station
    connection = next(c for c in station.connections if c.node == node)
    if not connection.emulated:  # above the node's loop, which may be spinning
        with contextlib.suppress(OSError):
            priority = os.sched_param(min(STOP_PRIORITY, highest_priority()))
            os.sched_setscheduler(0, os.SCHED_FIFO, priority)
    signals: list[int] = []
    for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(ending, lambda number, _: signals.append(number))
    emulation = emulation_folder()
    Standby(
        connection,
        station,
        listener,
        lambda: OpenDriver(connection, station, lambda *_: None, emulation, opens=False),
        lambda: bool(signals) or parent.has_ended(supervisor),
    ).run()


if __name__ == "__main__":
    os.setpgid(0, 0)  # Ctrl-C is for the supervisor
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    joined = RunFolder(Path(sys.argv[2]))
    joined.join()
    try:
        main(sys.argv[1], joined, int(sys.argv[3]), socket.socket(fileno=int(sys.argv[4])))
    except DeviceError as error:  # its emulator did not start
        say(f"The standby of {sys.argv[1]}: {error}.")
    finally:
        joined.leave()
    os._exit(0)  # a vendor's thread must not keep the process alive
