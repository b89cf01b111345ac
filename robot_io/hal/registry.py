"""Finds drivers by name, in the entry-point group `robot_io.drivers`. Private."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.hal.driver import Driver

GROUP = "robot_io.drivers"
SIMULATOR = "mujoco"


def driver_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def load_driver(name: str) -> type[Driver]:
    found = entry_points(group=GROUP, name=name)
    if not found:
        raise InputError(f'no driver "{name}" is installed. {suggest(name, driver_names())}')
    try:
        driver = found[name].load()
    except Exception as error:
        raise InputError(f'the driver "{name}" can\'t be imported: {error}') from error
    if not (isinstance(driver, type) and issubclass(driver, Driver)):
        raise InputError(f'the driver "{name}" is not a subclass of robot_io.hal.Driver.')
    return driver


def driver_options(driver: type[Driver], blocks: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {name: driver.Options and driver.Options(**block) for name, block in blocks.items()}
