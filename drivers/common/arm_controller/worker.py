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
from robot_io_drivers.common.arm_controller.parts import Order, Part

CONNECTING, RELEASING = 4.0, 1.0  # seconds
_GIVE_UP = clock.SECOND
_ABANDONED = 0.5  # seconds with no order, after which control is given up


def _tell(line: socket.socket, message: object) -> None:
    with contextlib.suppress(OSError):  # the driver is stalled, or gone
        line.send(msgspec.msgpack.encode(message), socket.MSG_DONTWAIT)


def _describe(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:400].rstrip(".!")


class _Served:
    def __init__(self, name: str, part: Part, line: socket.socket, pause: float) -> None:
        self._name = name
        self._part = part
        self._line = line
        self._pause = pause
        self.orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._heard = clock.now()
        self._error = ""
        self._fault = ""
        self._turn = 0
        self._turns = 0
        self._reset = 0
        self.obeying = threading.Thread(target=self._obey, daemon=True)
        self.obeying.start()
        threading.Thread(target=self._sense, daemon=True).start()

    @property
    def failure(self) -> str:
        is_silent = clock.now() - self._heard > _GIVE_UP
        return self._error or (f"the {self._name} is frozen or cut off" if is_silent else "")

    def _sense(self) -> None:
        ticks = None
        while True:
            turn = self._turn
            reset = self._reset
            try:
                reading = self._part.sense()
            except Exception as error:
                self._error = _describe(error)
                return
            with self._lock:
                if reading and reading.ticks != ticks and reset == self._reset:
                    ticks = reading.ticks
                    self._heard = clock.now()
                    if reading.fault and not self._fault:
                        self.orders.put(Order(self._name, "stop"))
                    reading.fault = self._fault = reading.fault or self._fault
                    reading.part = self._name
                    reading.arrival = self._heard
                    reading.turn = turn
                    reading.reset = reset
                    _tell(self._line, reading)
            clock.sleep(self._pause)

    def _obey(self) -> None:
        while True:
            try:
                order = self.orders.get(timeout=_ABANDONED)
            except queue.Empty:
                order = Order(self._name, "stop")
            if order is None:
                return self._release()
            if order.verb != "move":
                self._release()
            if order.verb == "reset":
                self._recover(order.number)
            elif order.verb == "limp":
                self._power_off()
            elif order.verb == "move" and not self._fault and self.orders.empty():
                self._move(order)

    def _move(self, order: Order) -> None:
        try:
            if self._turn and order.number == self._turn:
                self._part.move(order.position, order.velocity)
            elif not (self._turn or order.number):
                self._part.engage()
                self._turn = self._turns = self._turns + 1
        except Exception as error:
            clock.sleep(0.05)  # the controller's own account of it is the better one
            self._fault = self._fault or _describe(error)
            self._release()

    def _release(self) -> None:
        turn = self._turn
        self._turn = 0
        try:
            if turn:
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


def main(module: str, settings: dict, line: socket.socket) -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the supervisor
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends even a process that is stuck
    try:
        connect = importlib.import_module(module).connect
        signal.setitimer(signal.ITIMER_REAL, CONNECTING)
        parts: dict[str, Part] = connect(**settings)
    except Exception as error:
        return _tell(line, _describe(error))
    _tell(line, [(name, part.identity) for name, part in parts.items()])
    served = {
        name: _Served(name, part, line, 0.5 / settings["rate"]) for name, part in parts.items()
    }
    with contextlib.suppress(OSError):
        raise_threads_below(os.getppid())  # a restarted worker has inherited nothing
        while not (failure := next(filter(None, (s.failure for s in served.values())), "")):
            signal.setitimer(signal.ITIMER_REAL, CONNECTING)
            if select.select([line], [], [], 0.1)[0]:
                if not (message := line.recv(4096)):
                    break
                order = msgspec.msgpack.decode(message, type=Order)
                served[order.part].orders.put(order)
        _tell(line, failure)
    signal.setitimer(signal.ITIMER_REAL, RELEASING)
    for one in served.values():
        one.orders.put(None)
    for one in served.values():
        one.obeying.join()
    os._exit(0)  # the SDKs' destructors sleep, or wait for the controller


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), socket.socket(fileno=int(sys.argv[3])))
    os._exit(0)
