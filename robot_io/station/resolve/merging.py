"""Lays a station file over the one that it extends, and notes whatever that takes away."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.files.validation import EVERY
from robot_io.files.yaml_file import Document, Key, read_yaml

# Patterns of dotted keys.
_ONE_OR_EACH = (
    "devices.*.limits.*",
    "devices.*.gains.*",
    "devices.*.servo.*",
    "recording.cameras",
    "dynamics.*.*",
    "imperfections.devices.*.*",
    "imperfections.mass_scale",
    "imperfections.colours",
    "imperfections.start.joints",
)
"""These take one value for all, or a mapping."""
_FOR_SAFETY = (
    "stop_button*",
    "collisions*",
    "constrained*",
    "scene",
    "devices.*.limits*",
    "devices.*.fallback",
    "devices.*.timeout",
    "devices.*.low_pass",
    "devices.*.smooth",
    "devices.*.avoid_collisions",
    "devices.*.tool*",
    "devices.*.frozen_after",
    "devices.*.payload*",
    "devices.*.buttons",
    "devices.*.buttons.estop",
    "devices.*.buttons.deadman",
    "devices.*.buttons.clutch",
    "devices.*.hardware",
    "devices.*.hardware.calibration",
    "devices.*.hardware.watchdog",
    "devices.*.hardware.collision_*",
    "devices.*.hardware.servos*",
)
_AIMS = {"rpy": "look_at", "look_at": "rpy"}
"""Either of a mount's keys takes the place of an inherited other."""
_MONITORED_KINDS = ("force_torque", "imu", "pose", "input")
"""Their limits or buttons can stop a robot."""


class Merger:
    """Mappings merge, other values replace, and a written null removes."""

    def __init__(self, merged: Document, built_in: Path) -> None:
        self._merged = merged
        self._built_in = built_in
        self._removals: dict[Key, str] = {}
        self._removed_keys: dict[Key, set[str]] = {}

    def add(self, child: Document) -> None:
        self._merged.data.pop("name", None)  # a station does not inherit its name
        self._child = child
        self._unchanged = set(child.empty)
        for key in child.empty:
            if len(key) == 2 and key[0] == "devices" and key[1] not in self._devices():
                hint = f" {suggest(key[1], self._devices())}" if self._devices() else ""
                raise child.error(key, f"this device needs at least a `kind`.{hint}")
        self._merge(self._merged.data, child.data, ())
        self._merged.places |= {k: at for k, at in child.places.items() if k not in self._unchanged}
        self._merged.notes += child.notes

    def finish(self) -> None:
        """A removal counts unless a later file has put the whole setting back."""
        self._merged.notes += self._removals.values()

    def _devices(self) -> dict[str, Any]:
        devices = self._merged.data.get("devices")
        return devices if isinstance(devices, dict) else {}

    def _merge(self, into: dict[str, Any], values: dict[str, Any], key: Key) -> None:
        for name, value in values.items():
            here = (*key, name)
            old = into.get(name)
            if value is None:
                self._remove(into, here)
            elif value == {} and (old is not None or here in self._removals):
                self._unchanged.add(here)  # as when every line under it is commented out
            elif isinstance(value, dict):
                if value.keys() >= self._removed_keys.get(here, set()):
                    self._removals.pop(here, None)
                into[name] = self._base_for(old, value, here)
                self._merge(into[name], value, here)
            else:
                self._removals.pop(here, None)
                self._note_replaced(old, value, here)
                self._merged.places.pop((*here, EVERY), None)
                if key[-1:] == ("mount",) and name in _AIMS and _AIMS[name] not in values:
                    into.pop(_AIMS[name], None)
                into[name] = value

    def _remove(self, into: dict[str, Any], key: Key) -> None:
        name = str(key[-1])
        is_device = key[:-1] == ("devices",)
        if is_device and name not in into:
            raise self._child.error(
                key, f"there is no such device to remove. {suggest(name, into)}"
            )
        old = into.get(name)
        of_layout = key[0] == "devices" and key[2:-1] in (("axes",), ("buttons",))
        if is_device:
            guards = isinstance(old, dict) and old.get("kind") in _MONITORED_KINDS
        else:
            guards = (old is not None or of_layout) and _matches(key, _FOR_SAFETY)
        if guards:
            what = f"this {old['kind']} device" if is_device and old else "this safety setting"
            source = "its layout" if old is None else self._merged.line(key)
            self._removals[key] = self._child.remark(key, f"`null` removes {what} of {source}.")
            self._removed_keys[key] = set(old) if isinstance(old, dict) and not is_device else set()
        # Null stays where it marks a removed device or button, or is for the schema to judge.
        if is_device or of_layout or name not in into:
            into[name] = None
        else:
            del into[name]

    def _base_for(self, old: Any, new: dict[str, Any], key: Key) -> dict[str, Any]:
        """What is kept of an inherited value, under a mapping."""
        if _is_hardware(key) and isinstance(old, str):
            old = {"connection": old}
        if isinstance(old, dict):
            if not (_is_hardware(key) and _is_rewired(old, new)):
                return old
            self._note_replaced(old, new, key)
        elif old is not None and _matches(key, _ONE_OR_EACH):
            if key in self._merged.places:
                self._merged.places[(*key, EVERY)] = self._merged.places[key]
            return {EVERY: old}
        else:
            self._note_replaced(old, new, key)
        return {}

    def _note_replaced(self, old: Any, new: Any, key: Key) -> None:
        lost: list[Any] = []
        if isinstance(old, dict) and _is_hardware(key):
            # One driver's options mean nothing to another, so a built-in station's are not missed.
            kept = ("driver", "connection", *(new if isinstance(new, dict) else ()))
            places = {name: self._merged.place((*key, name))[0] for name in old if name not in kept}
            lost = [name for name, path in places.items() if self._built_in not in path.parents]
        elif isinstance(old, dict):
            lost = list(old)
        elif isinstance(old, list) and not all(isinstance(item, int | float) for item in old):
            present = set(map(str, new if isinstance(new, list) else [new]))
            lost = [item for item in old if str(item) not in present]
        elif old is not None and isinstance(new, dict):
            lost = [old]
        if lost and not (key == ("dynamics",) and self._restates(old, new, key)):
            names = ", ".join(map(str, lost[:12])) + (", ..." if lost[12:] else "")
            source = self._merged.line(key)
            self._child.note(key, f"this replaces the value of {source}, and so drops {names}.")

    def _restates(self, old: Any, new: Any, key: Key) -> bool:
        """Whether `new` has each key of `old`, where either may name a file."""
        try:
            if isinstance(old, str):
                old = read_yaml(self._merged.file_at(key, old)).data
            if isinstance(new, str):
                new = read_yaml(self._child.file_at(key, new)).data
        except InputError:
            return False
        return isinstance(new, dict) and _has_keys_of(old, new)


def _has_keys_of(old: Any, new: Any) -> bool:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return True
    return all(name in new and _has_keys_of(value, new[name]) for name, value in old.items())


def _matches(key: Key, patterns: tuple[str, ...]) -> bool:
    dotted = ".".join(map(str, key))
    return any(fnmatchcase(dotted, pattern) for pattern in patterns)


def _is_hardware(key: Key) -> bool:
    return len(key) == 3 and key[::2] == ("devices", "hardware")


def _is_rewired(old: dict[str, Any], new: dict[str, Any]) -> bool:
    named = [name for name in ("driver", "connection") if name in new]
    return bool(old.keys() & {"driver", "connection"}) and any(old.get(n) != new[n] for n in named)
