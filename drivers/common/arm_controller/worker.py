"""The process that a vendor's SDK runs in: python -m ...worker MODULE SETTINGS SOCKET.

When a controller goes away these SDKs block for good, some with the interpreter's lock held, or
crash. Here that harms no control loop, and the cure is always the same: end, and be started again.
"""

import contextlib
import importlib
import json
import os
import queue
import select
import signal
import socket
import sys
import threading

import msgspec

from robot_io.hal import clock, raise_threads_below
from robot_io_drivers.common.arm_controller.parts import Command, Part

_CONNECT_TIMEOUT = 4.0  # seconds
_RELEASE_TIMEOUT = 1.0  # seconds
_READING_TIMEOUT = clock.SECOND
_COMMAND_TIMEOUT = 0.5  # seconds with no command, after which control is released


def _send(to_driver: socket.socket, message: object) -> None:
    with contextlib.suppress(OSError):  # the driver is stalled, or gone
        to_driver.send(msgspec.msgpack.encode(message), socket.MSG_DONTWAIT)


def _describe(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:400].rstrip(".!")


class _PartRunner:
    """Runs one part: a thread sends its readings, and another carries out its commands."""

    def __init__(self, name: str, part: Part, to_driver: socket.socket, pause: float) -> None:
        self._name = name
        self._part = part
        self._to_driver = to_driver
        self._pause = pause
        self.commands: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._received_at = clock.now()
        self._error = ""
        self._fault = ""
        self._engagement = 0
        self._engagements = 0
        self._reset = 0
        self.command_thread = threading.Thread(target=self._run_commands, daemon=True)
        self.command_thread.start()
        threading.Thread(target=self._sense, daemon=True).start()

    @property
    def failure(self) -> str:
        if self._error:
            return self._error
        if clock.now() - self._received_at > _READING_TIMEOUT:
            return f"the {self._name} is frozen or cut off"
        return ""

    def _sense(self) -> None:
        ticks = None
        while True:
            engagement = self._engagement
            reset = self._reset
            try:
                reading = self._part.sense()
            except Exception as error:
                self._error = _describe(error)
                return
            with self._lock:
                if reading and reading.ticks != ticks and reset == self._reset:
                    ticks = reading.ticks
                    self._received_at = clock.now()
                    if reading.fault and not self._fault:
                        self.commands.put(Command(self._name, "stop"))
                    self._fault = reading.fault or self._fault
                    reading.fault = self._fault
                    reading.part = self._name
                    reading.arrival = self._received_at
                    reading.engagement = engagement
                    reading.reset = reset
                    _send(self._to_driver, reading)
            clock.sleep(self._pause)

    def _run_commands(self) -> None:
        while True:
            try:
                command = self.commands.get(timeout=_COMMAND_TIMEOUT)
            except queue.Empty:
                command = Command(self._name, "stop")
            if command is None:
                self._release()
                return
            if command.action != "move":
                self._release()
            if command.action == "reset":
                self._recover(command.number)
            elif command.action == "limp":
                self._power_off()
            elif command.action == "move" and not self._fault and self.commands.empty():
                self._move(command)

    def _move(self, command: Command) -> None:
        try:
            if self._engagement and command.number == self._engagement:
                self._part.move(command.position, command.velocity)
            elif not (self._engagement or command.number):
                self._part.engage()
                self._engagements += 1
                self._engagement = self._engagements
        except Exception as error:
            clock.sleep(0.05)  # so that the controller's own, better message arrives first
            self._fault = self._fault or _describe(error)
            self._release()

    def _release(self) -> None:
        engagement = self._engagement
        self._engagement = 0
        try:
            if engagement:
                self._part.release()
        except Exception as error:
            self._fault = self._fault or _describe(error)

    def _power_off(self) -> None:
        try:
            self._part.power_off()
        except Exception as error:
            self._fault = f"it could not be switched off: {_describe(error)}"

    def _recover(self, number: int) -> None:
        fault = ""
        try:
            self._part.recover()
        except Exception as error:
            fault = f"the reset failed: {_describe(error)}"
        with self._lock:
            self._fault = fault
            self._reset = number


def _dispatch(to_driver: socket.socket, runners: dict[str, _PartRunner]) -> None:
    """Hands commands to their parts, until a part fails or the driver closes the socket."""
    while True:
        for runner in runners.values():
            failure = runner.failure
            if failure:
                _send(to_driver, failure)
                return
        signal.setitimer(signal.ITIMER_REAL, _CONNECT_TIMEOUT)
        if select.select([to_driver], [], [], 0.1)[0]:
            message = to_driver.recv(4096)
            if not message:
                return
            command = msgspec.msgpack.decode(message, type=Command)
            runners[command.part].commands.put(command)


def main(module: str, settings: dict, to_driver: socket.socket) -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the supervisor
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends even a process that is stuck
    try:
        connect = importlib.import_module(module).connect
        signal.setitimer(signal.ITIMER_REAL, _CONNECT_TIMEOUT)
        parts: dict[str, Part] = connect(**settings)
    except Exception as error:
        _send(to_driver, _describe(error))
        return
    _send(to_driver, [(name, part.identity) for name, part in parts.items()])
    runners = {
        name: _PartRunner(name, part, to_driver, 0.5 / settings["rate"])
        for name, part in parts.items()
    }
    with contextlib.suppress(OSError):
        raise_threads_below(os.getppid())  # a restarted worker has inherited nothing
        _dispatch(to_driver, runners)
    signal.setitimer(signal.ITIMER_REAL, _RELEASE_TIMEOUT)
    for runner in runners.values():
        runner.commands.put(None)
    for runner in runners.values():
        runner.command_thread.join()
    os._exit(0)  # the SDKs' destructors sleep, or wait for the controller


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), socket.socket(fileno=int(sys.argv[3])))
    os._exit(0)
