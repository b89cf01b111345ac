"""Keeps one driver open and read, on a thread of its own. It never writes a setpoint."""

import contextlib
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from robot_io.errors import DeviceError
from robot_io.hal import Device, Driver, Report, Sample
from robot_io.hal.registry import load_driver
from robot_io.nodes.device.opening import OpenDriver
from robot_io.nodes.device.sensing import describe
from robot_io.safety.health import Health, stale_after
from robot_io.station.spec.station import ConnectionPlan, Station
from robot_io.timing import clock
from robot_io.timing.rate import Rate
from robot_io.transport import streams

T = TypeVar("T")
_IDLE_RATE = 50.0
_TIMEOUT = 5 * clock.SECOND
_LONGEST_SLEEP = 0.02


def host_of(plan: ConnectionPlan) -> str:
    """The device whose `hardware` block has the connection."""
    return plan.name.removesuffix("_driver")


class Reader:
    """Reads one connection all the time, since some devices let go unless they get requests."""

    def __init__(self, plan: ConnectionPlan, station: Station, emulation: Path | None) -> None:
        self.plan = plan
        self.host = host_of(plan)
        self.kind = load_driver(plan.driver)
        self.devices = [station.devices[name] for name in plan.devices]
        self.counts: Counter[str] = Counter()
        """Each device's samples so far."""
        self._health = {d.name: Health(d, station.rules[d.name].frozen_after) for d in self.devices}
        self._rates = self._rates_up_to(_IDLE_RATE)
        self._jobs: deque[tuple[Callable[[Driver], Any], Future]] = deque()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._opened: Future = Future()
        self._thread = threading.Thread(target=self._run, args=(station, emulation), daemon=True)
        self._thread.start()

    @property
    def by_hand(self) -> list[Device]:
        """The devices whose joints a hand can move."""
        return [
            d
            for d in self.devices
            if d.kind == "leader" or (d.actuated and self.kind.back_drivable)
        ]

    def wait_until_open(self) -> None:
        self._opened.result()

    def call(self, job: Callable[[Driver], T]) -> T:
        """Runs `job` on the driver's own thread, between two reads."""
        answer: Future = Future()
        self._jobs.append((job, answer))
        return answer.result()

    def reports(self) -> list[Report]:
        return self.call(lambda driver: [driver.report(device) for device in self.devices])

    def lost(self) -> Counter[str]:
        """Devices that share a connection may each report its counts."""
        counts: Counter[str] = Counter()
        for report in self.reports():
            counts |= Counter(report.lost)
        return counts

    def problem(self, device: Device) -> str:
        with self._lock:
            return self._health[device.name].problem(clock.now())

    def fresh(self, device: Device) -> Any:
        """A sample that was captured from now on."""
        asked = clock.now()
        health = self._health[device.name]
        while not (health.latest and health.latest.stamp > asked):
            if clock.now() > asked + _TIMEOUT + stale_after(device):
                raise DeviceError(self.problem(device) or f"{device.name}'s stamps lag far behind")
            clock.sleep(0.005)
        return health.latest

    def mark(self, device: Device) -> tuple[int, int]:
        """The number of its samples, and the last one's stamp."""
        with self._lock:
            latest = self._health[device.name].latest
            return self.counts[device.name], latest.stamp if latest else 0

    def set_full_rate(self, at_full_rate: bool) -> None:
        """Use it only while rates are measured: one process can't read a whole station so fast."""
        self._rates = self._rates_up_to(float("inf") if at_full_rate else _IDLE_RATE)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _rates_up_to(self, limit: float) -> dict[str, Rate]:
        return {device.name: Rate(min(device.rate, limit)) for device in self.devices}

    def _run(self, station: Station, emulation: Path | None) -> None:
        try:
            opened = OpenDriver(self.plan, station, self._keep, emulation)
        except Exception as error:  # a vendor's SDK can raise anything
            self._opened.set_exception(DeviceError(describe(error)))
            return
        self._opened.set_result(None)
        with contextlib.closing(opened):
            while not self._closing.is_set():
                self._read(opened.driver)
                while self._jobs:
                    job, answer = self._jobs.popleft()
                    try:
                        answer.set_result(job(opened.driver))
                    except Exception as error:
                        answer.set_exception(DeviceError(describe(error)))
                due = min(rate.deadline for rate in self._rates.values())
                clock.sleep(min((due - clock.now()) / clock.SECOND, _LONGEST_SLEEP))

    def _read(self, driver: Driver) -> None:
        now = clock.now()
        for device in driver.connection.devices:
            if self._rates[device.name].due(now):
                try:
                    for sample in driver.read(device, now):
                        self._keep(device.name, sample)
                except Exception as error:
                    self._health[device.name].error = describe(error)

    def _keep(self, name: str, sample: Sample) -> None:
        health = self._health[name]
        if type(sample) is not streams.measured_by(health.device)[0].type:
            return
        with self._lock:
            is_new = health.latest is None or sample.stamp > health.latest.stamp
            if is_new and health.accept(sample):
                self.counts[name] += 1
