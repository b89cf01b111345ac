"""Decides which driver serves each device, from the `backend` argument and `hardware` blocks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.hal.registry import SIMULATOR, driver_names, load_driver
from robot_io.station.schema import DeviceEntry
from robot_io.station.station import ConnectionPlan
from robot_io.station.validation import Section, unknown_key, validate
from robot_io.station.yaml_file import Document

HAND_HELD = ("leader", "input")


def plan_connections(
    entries: Mapping[str, DeviceEntry], backends: Mapping[str, str], document: Document
) -> list[ConnectionPlan]:
    """Hand-held devices are in none unless they are on hardware: nobody moves a simulated one."""
    for name in filter(None, backends):
        if name not in entries:
            raise InputError(
                f'backend: the station has no device "{name}". {suggest(name, entries)}'
            )
    if "emulated" in backends.values():
        raise InputError("backend: no installed driver has an emulator. Use sim or hardware.")
    simulated: list[str] = []
    shared: dict[str, dict[str, dict[str, Any]]] = {}
    for name, entry in entries.items():
        host, block = _read_block(name, entries, document)
        backend = backends.get(name, backends.get(host, backends[""]))
        driver = str(_read_block(host, entries, document)[1].get("driver", ""))
        if backend == "hardware" or driver in driver_names():
            options = _read_options(name, host, driver, block, entry, document)
        if backend == "hardware":
            shared.setdefault(host, {})[name] = options
        elif entry.kind not in HAND_HELD:
            simulated.append(name)
    plans = [ConnectionPlan("sim", SIMULATOR, tuple(simulated), {}, True)] if simulated else []
    for host, members in shared.items():
        if host not in members:
            raise InputError(
                f"backend: {next(iter(members))} is on {host}'s connection, so "
                f"{host} must be on hardware too."
            )
        driver = entries[host].hardware["driver"]
        members = {name: options or members[host] for name, options in members.items()}
        plans.append(ConnectionPlan(f"{host}_driver", driver, tuple(members), members, False))
    return plans


def _read_block(
    name: str, entries: Mapping[str, DeviceEntry], document: Document
) -> tuple[str, dict[str, Any]]:
    """The device whose connection this one uses, and its own `hardware` keys."""
    block, key = entries[name].hardware, ("devices", name, "hardware")
    block = {"connection": block} if isinstance(block, str) else block or {}
    if not isinstance(block, dict):
        raise document.error(key, "write {driver: NAME, ...}, or the name of another device.")
    host = str(block.get("connection", name))
    if host not in entries:
        raise document.error(key, f'the station has no device "{host}". {suggest(host, entries)}')
    own = entries[host].hardware
    if "connection" in block and (isinstance(own, str) or "connection" in _keys(own)):
        raise document.error(key, f"{host} has no connection of its own; name the one that has.")
    return host, block


def _keys(block: object) -> list[str]:
    return list(block) if isinstance(block, dict) else []


def _read_options(
    name: str, host: str, driver_name: str, block: dict, entry: DeviceEntry, document: Document
) -> dict[str, Any]:
    key = ("devices", name, "hardware")
    if not driver_name:
        raise document.error(
            ("devices", host, "hardware"),
            f"on hardware this needs {{driver: NAME}}; installed are: {', '.join(driver_names())}. "
            f"Or remove the device with `{host}: null`.",
        )
    try:
        driver = load_driver(driver_name)
    except InputError as error:
        raise document.error(("devices", host, "hardware", "driver"), str(error)) from None
    if entry.kind not in driver.kinds:
        problem = f"{driver_name} serves only: {', '.join(driver.kinds)}; this is a {entry.kind}."
        raise document.error(key, problem)
    given = {k: v for k, v in block.items() if k not in ("driver", "connection")}
    if name != host and not given:
        return {}
    model = driver.Options or Section
    for option in given.keys() - model.model_fields.keys():
        raise document.error((*key, option), unknown_key(option, model.model_fields))
    for option, value in validate(model, given, document, key):
        if isinstance(value, Path) and option in given:
            given[option] = str(document.path_at((*key, option), value))
    return given
