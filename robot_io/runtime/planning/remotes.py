"""Finds a robot's own hand-held remote, which its driver declares."""

from robot_io.hal.driver import Remote
from robot_io.hal.registry import driver_options, load_driver
from robot_io.station.spec.station import Station


def remote_of(station: Station) -> Remote | None:
    for connection in station.connections:
        devices = [station.devices[name] for name in connection.devices]
        if any(device.kind == "input" for device in devices):
            driver = load_driver(connection.driver)
            review = driver.review(devices, driver_options(driver, connection.options))
            if review.remote:
                return review.remote
    return None
