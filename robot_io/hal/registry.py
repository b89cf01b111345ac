"""Finds drivers by name, in the entry-point group `robot_io.drivers`. Private."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.hal.driver import Driver

GROUP = "robot_io.drivers"
SIMULATOR = "mujoco"


@cache
def _installed(search_path: tuple[str, ...]) -> EntryPoints:
    """Looking reads a file of every package, so it is done once for each `sys.path`."""
    return entry_points(group=GROUP)


def driver_names() -> list[str]:
    return sorted(_installed(tuple(sys.path)).names)


def load_driver(name: str) -> type[Driver]:
    found = _installed(tuple(sys.path)).select(name=name)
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
    """Each device's `hardware` block as the driver's `Options`, or None if it declares none."""
    if driver.Options is None:
        return dict.fromkeys(blocks)
    return {name: driver.Options(**block) for name, block in blocks.items()}
