"""Fits what a device inherits from a built-in station to the joints that the user gave it."""

from collections.abc import Mapping, Sequence

from robot_io.files.validation import EVERY
from robot_io.files.yaml_file import Document
from robot_io.station.resolve.files import config_folder
from robot_io.station.schema import station as schema


def fit_inherited(
    entries: dict[str, schema.DeviceEntry], joints: Mapping[str, Sequence[str]], document: Document
) -> list[str]:
    """A built-in `servo` or `rest` that lacks one of the joints is another robot's, and is left
    out. Returns notes that say so. What the user wrote is never changed."""
    notes = []
    built_in = config_folder()
    for name, entry in entries.items():
        if not isinstance(entry, schema.ActuatorEntry):
            continue
        fitted: dict[str, object] = {}
        if entry.rest and document.place(("devices", name, "rest"))[0].is_relative_to(built_in):
            fitted["rest"] = _own(entry.rest, joints[name]) if entry.kind == "arm" else None
        if entry.servo and document.place(("devices", name, "servo"))[0].is_relative_to(built_in):
            tables = {key: _own(values, joints[name]) for key, values in entry.servo if values}
            fits = all(tables.values())
            fitted["servo"] = entry.servo.model_copy(update=tables) if fits else None
        entries[name] = entry.model_copy(update=fitted)
        notes += [
            f"{name} does not inherit the built-in `{key}`, which is for another robot."
            for key, value in fitted.items()
            if value is None
        ]
    return notes


def _own(values: dict[str, float], joints: Sequence[str]) -> dict[str, float] | None:
    if EVERY in values:
        return values
    return {joint: values[joint] for joint in joints} if values.keys() >= set(joints) else None
