"""Decides which driver serves each device, from the `backend` argument and `hardware` blocks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from robot_io.errors import InputError, suggest
from robot_io.files.validation import Section, unknown_key, validate
from robot_io.files.yaml_file import Document
from robot_io.hal.driver import Driver
from robot_io.hal.registry import SIMULATOR, driver_names, load_driver
from robot_io.station.resolve.files import config_folder
from robot_io.station.schema.station import DeviceEntry
from robot_io.station.spec.station import ConnectionPlan

HAND_HELD = ("leader", "input")
_SHARED_ADDRESSES = {"port", "host", "channel", "interface", "serial"}
"""The addresses that devices on one connection can't differ in."""


class Wiring(NamedTuple):
    """The connections that run, and those that the station file describes."""

    running: list[ConnectionPlan]
    described: list[ConnectionPlan]
    """Those of installed drivers, also where the simulator stands in for them."""
    notes: list[str]


def plan_connections(
    entries: Mapping[str, DeviceEntry], backends: Mapping[str, str], document: Document
) -> Wiring:
    """Hand-held devices run only on their own drivers: nobody moves a simulated one."""
    for name in filter(None, backends):
        if name not in entries:
            raise InputError(
                f'backend: the station has no device "{name}". {suggest(name, entries)}'
            )
    hosts = {name: _read_block(name, entries, document)[0] for name in entries}
    wiring = Wiring([], [], [])
    simulated = set()
    missing = []
    for host in dict.fromkeys(hosts.values()):
        members = [name for name in entries if hosts[name] == host]
        chosen = {name: backends.get(name, backends.get(host, backends[""])) for name in members}
        backend = chosen[host]
        block = _read_block(host, entries, document)[1]
        for name in members:
            if chosen[name] not in ("sim", backend):
                raise InputError(
                    f"backend: {name} is on {host}'s connection, so {host} must be "
                    f"{'on hardware' if chosen[name] == 'hardware' else 'emulated'} too."
                )
        driver = str(block.get("driver", ""))
        options = {}
        _note_unread(host, driver, members, entries, document)
        if driver and (backend != "sim" or driver in driver_names()):
            try:
                kind = _load(driver, host, document)
                own = {n: _read_options(n, host, driver, kind, entries, document) for n in members}
                options = {name: given or own[host] for name, given in own.items()}
                _note_other_kinds(host, kind, own, entries, document)
                plan = ConnectionPlan(f"{host}_driver", driver, tuple(members), options, True)
                wiring.described.append(plan)
            except InputError as error:
                if backend != "sim" or not _is_built_in(host, document):
                    raise
                wiring.notes.append(f"{host} can only be simulated: {error}")
        if backend == "emulated" and not (driver and kind.emulator):
            if host in backends:
                raise InputError(f"backend: {host} has no driver with an emulator. Use sim.")
            backend = "sim"
            if driver and entries[host].kind not in HAND_HELD:
                wiring.notes.append(f"{host} is simulated: {driver} has no emulator.")
        lack = _missing_for_hardware(driver, block) if backend == "hardware" else ""
        if lack:
            if entries[host].optional and host not in backends:
                wiring.notes.append(f"{host} is left out: {lack}")
            else:
                advice = f"{lack} Or remove the device with `{host}: null`."
                missing.append(str(document.error(("devices", host, "hardware"), advice)))
            continue
        real = [name for name in members if backend != "sim" and chosen[name] == backend]
        simulated |= {n for n in members if n not in real and entries[n].kind not in HAND_HELD}
        if real:
            emulated = backend == "emulated"
            # A rehearsal must have no way to reach the real device.
            hidden = kind.addresses if emulated else ()
            options = {n: {k: v for k, v in options[n].items() if k not in hidden} for n in real}
            wiring.running.append(
                ConnectionPlan(f"{host}_driver", driver, tuple(real), options, False, emulated)
            )
    if missing:
        raise InputError("\n".join(missing))
    if simulated:
        in_order = tuple(name for name in entries if name in simulated)
        wiring.running.insert(0, ConnectionPlan("sim", SIMULATOR, in_order, {}, True))
    return wiring


def _note_unread(
    host: str,
    driver: str,
    members: list[str],
    entries: Mapping[str, DeviceEntry],
    document: Document,
) -> None:
    """Names the keys under `hardware` that no driver will see."""
    if driver and driver not in driver_names():
        hint = suggest(driver, driver_names())
        problem = f"it is not installed, so its options are ignored. {hint}"
        document.note(("devices", host, "hardware", "driver"), problem)
    for name in members:
        block = _read_block(name, entries, document)[1]
        key = ("devices", name, "hardware")
        if name != host and block.get("driver", driver) != driver:
            document.note((*key, "driver"), f"this is ignored: {name} is on {host}'s connection.")
        elif not driver and (unread := [option for option in block if option != "connection"]):
            document.note(key, f"{host} has no `driver`, so this is ignored: {', '.join(unread)}.")


def _note_other_kinds(
    host: str,
    driver: type[Driver],
    own: Mapping[str, Mapping[str, Any]],
    entries: Mapping[str, DeviceEntry],
    document: Document,
) -> None:
    """Names the options that reach no device of their kind. One with none takes the host's."""
    for name, given in own.items():
        reached = {entries[n].kind for n in own if n == name or (name == host and not own[n])}
        for option, kinds in driver.option_kinds.items():
            key = ("devices", name, "hardware", option)
            is_users = config_folder() not in document.place(key)[0].parents
            if option in given and is_users and reached.isdisjoint(kinds):
                document.note(
                    key, f"this is ignored here: it is for the kind {' or '.join(kinds)}."
                )


def _is_built_in(host: str, document: Document) -> bool:
    """Whether its driver is one that a built-in station named, and not the user."""
    return config_folder() in document.place(("devices", host, "hardware", "driver"))[0].parents


def _missing_for_hardware(driver: str, block: Mapping[str, Any]) -> str:
    """What a `hardware` block needs before it can reach a real device. Empty if nothing."""
    if not driver:
        return (
            f"on hardware this needs {{driver: NAME}}; installed are: {', '.join(driver_names())}."
        )
    addresses = load_driver(driver).addresses
    if addresses and all(block.get(key) is None for key in addresses):
        return f"on hardware this needs `{addresses[0]}`; `robot-io scan` shows what is plugged in."
    return ""


def _load(driver: str, host: str, document: Document) -> type[Driver]:
    try:
        return load_driver(driver)
    except InputError as error:
        raise document.error(("devices", host, "hardware", "driver"), str(error)) from None


def _read_block(
    name: str, entries: Mapping[str, DeviceEntry], document: Document
) -> tuple[str, dict[str, Any]]:
    """The device whose connection this one uses, and its own `hardware` keys."""
    block = entries[name].hardware
    key = ("devices", name, "hardware")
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
    name: str,
    host: str,
    driver_name: str,
    driver: type[Driver],
    entries: Mapping[str, DeviceEntry],
    document: Document,
) -> dict[str, Any]:
    key = ("devices", name, "hardware")
    kind = entries[name].kind
    if kind not in driver.kinds:
        problem = f"{driver_name} serves only: {', '.join(driver.kinds)}; this is a {kind}."
        raise document.error(key, problem)
    block = _read_block(name, entries, document)[1]
    given = {k: v for k, v in block.items() if k not in ("driver", "connection")}
    if name != host and not given:
        return {}
    model = driver.Options or Section
    for option in given:
        if option not in model.model_fields:
            raise document.error((*key, option), unknown_key(option, model.model_fields))
    own = _read_block(host, entries, document)[1]
    for option in _SHARED_ADDRESSES & set(driver.addresses) & given.keys():
        if given[option] != own.get(option):
            problem = f"{name} is on {host}'s connection, and so at its `{option}`. Remove this."
            raise document.error((*key, option), problem)
    for option, value in validate(model, given, document, key):
        if isinstance(value, Path) and option in given:
            given[option] = str(document.path_at((*key, option), value))
    return given
