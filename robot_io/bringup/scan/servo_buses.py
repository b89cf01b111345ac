"""Finds the servo bus behind a station's device."""

from dataclasses import dataclass
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.hal import Device
from robot_io.hal.registry import driver_options, load_driver
from robot_io.station.resolve.load import load_wiring
from robot_io_drivers.common.servo.bus import ServoBus
from robot_io_drivers.common.servo.driver import ServoDriver
from robot_io_drivers.common.servo.joints import ServoJoint, plan_joints


@dataclass(frozen=True)
class StationBus:
    """One servo bus of a station. `host` is the device whose `hardware` names the port."""

    host: str
    driver: type[ServoDriver]
    devices: tuple[Device, ...]
    options: dict[str, Any]

    @property
    def settings(self) -> Any:
        return self.options[self.host]

    def joints(self, calibrated: bool) -> list[ServoJoint]:
        options = self.options
        if not calibrated:
            options = {n: o.model_copy(update={"calibration": None}) for n, o in options.items()}
        return plan_joints(self.devices, options, self.driver.Servo, need_units=calibrated)[0]

    def open(self) -> ServoBus:
        if self.settings.port is None:
            raise InputError(f"{self.host}: give its `hardware` a `port`; see `robot-io scan`.")
        return self.driver.Bus(self.settings.port, self.settings.baud)


def servo_buses(station: str) -> list[StationBus]:
    plans, devices = load_wiring(station)
    buses = []
    for plan in plans:
        driver = load_driver(plan.driver)
        if issubclass(driver, ServoDriver):
            host = plan.node.removesuffix("_driver")
            members = tuple(devices[name] for name in plan.devices)
            buses.append(StationBus(host, driver, members, driver_options(driver, plan.options)))
    return buses


def bus_of(station: str, device: str) -> StationBus:
    buses = {d.name: bus for bus in servo_buses(station) for d in bus.devices}
    if device not in buses:
        raise InputError(f'the station has no "{device}" on a servo bus. {suggest(device, buses)}')
    return buses[device]
