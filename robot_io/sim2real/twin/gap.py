"""The difference between a recording and its replay in the twin, for each joint and sensor."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robot_io.errors import InputError
from robot_io.reports import pages
from robot_io.reports.html import save_page
from robot_io.sim2real.logs.bag_reading import FIELDS, IMAGE
from robot_io.sim2real.logs.recordings import Recording
from robot_io.sim2real.twin.replay import Readings, Twin
from robot_io.station.spec.force import WrenchRules

_UNITS = {field: unit for fields in FIELDS.values() for field, unit in fields.items()}
_OF_JOINTS = {"position": "rad or m"}


class Difference(NamedTuple):
    """One field of a joint or a sensor, as recorded and in the twin."""

    device: str
    name: str
    """A joint, or empty for a sensor."""
    field: str
    unit: str
    times: np.ndarray
    recorded: np.ndarray
    twin: np.ndarray
    error: np.ndarray
    """The twin less the recording, or the size of that where it has several axes."""


def compare(recording: Recording, twin: Twin) -> list[Difference]:
    readings = twin.replay(recording, sensors=True)
    found = []
    for name, track in recording.tracks.items():
        fields = {"position": track.position}
        fields |= {field: s.values for field, s in recording.sensors.get(name, {}).items()}
        for index, joint in enumerate(track.joints):
            for field, values in fields.items():
                ours = readings[name][field].values[:, index]
                theirs = values[:, index]
                arrays = track.times, theirs, ours, ours - theirs
                if np.isfinite(theirs).all():
                    found.append(
                        Difference(name, joint, field, (_UNITS | _OF_JOINTS)[field], *arrays)
                    )
    for name in recording.sensors:
        if name in readings and name not in recording.tracks:
            found += _of_sensor(name, recording, readings)
    if not found:
        raise InputError(f"{recording.path} has nothing to compare.")
    return found


def _of_sensor(name: str, recording: Recording, readings: Readings) -> Iterator[Difference]:
    simulated = {field: signal.values for field, signal in readings[name].items()}
    if name in recording.wrenches:
        simulated = _as_published(name, recording.wrenches[name], readings)
    for field, (times, theirs) in recording.sensors[name].items():
        if field not in simulated:
            continue
        ours = simulated[field]
        if field in ("force", "torque"):  # a tare is not recorded, so it is repeated here
            ours = ours - np.median(ours - theirs, axis=0)
        if field == "orientation":
            cosine = np.abs((ours * theirs).sum(axis=1)) / np.linalg.norm(ours, axis=1)
            error = 2 * np.arccos(np.minimum(cosine / np.linalg.norm(theirs, axis=1), 1))
        elif field == IMAGE:
            error = np.abs(ours.astype(float) - theirs).mean(axis=(1, 2, 3))
        else:
            error = np.linalg.norm(ours - theirs, axis=1)
        yield Difference(name, "", field, _UNITS.get(field, "of 255"), times, theirs, ours, error)


def _as_published(name: str, rules: WrenchRules, readings: Readings) -> dict[str, np.ndarray]:
    times = readings[name]["force"].times
    wrenches = np.hstack([readings[name][field].values for field in ("force", "torque")])
    if rules.mass:
        carriers = {hinge.device: readings[hinge.device]["position"] for hinge in rules.hinges}
        for time, wrench in zip(times, wrenches, strict=True):
            pose = {n: s.values[np.searchsorted(s.times[:-1], time)] for n, s in carriers.items()}
            wrench -= rules.weight(rules.gravity_at(pose))
    if rules.to_frame:
        wrenches = wrenches @ np.transpose(rules.to_frame)
    return {"force": wrenches[:, :3], "torque": wrenches[:, 3:]}


def summarise(recording: Recording, differences: Sequence[Difference]) -> dict[str, Any]:
    result: dict[str, Any] = {"path": str(recording.path), "joints": {}, "sensors": {}}
    driven = []
    for each in differences:
        group = result["joints" if each.name else "sensors"].setdefault(
            each.name or each.device, {}
        )
        group[each.field] = {
            "rms": _rms(each.error),
            "largest": float(np.abs(each.error).max()),
            "mean": float(each.error.mean()),
            "unit": each.unit,
        }
        if each.name and each.field == "position":
            track = recording.tracks[each.device]
            driven.append(each.error[track.powered()[:, track.joints.index(each.name)]])
    errors = np.concatenate([[], *driven])
    return result | {"rms": _rms(errors) if len(errors) else None, "samples": len(errors)}


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def table_of(result: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            name,
            field,
            *(pages.number(found[key]) for key in ("rms", "largest", "mean")),
            found["unit"],
        ]
        for name, fields in (*result["joints"].items(), *result["sensors"].items())
        for field, found in fields.items()
    ]
    return ["joint or sensor", "field", "RMS", "largest", "mean", "unit"], rows


def headline(result: Mapping[str, Any]) -> str:
    if result["rms"] is None:
        return "No joint had its torque on."
    return f"Over all joints with torque on, the twin's position is {result['rms']:.3g} off (RMS)."


def write_page(path: Path, result: Mapping[str, Any], differences: Sequence[Difference]) -> None:
    title = f"Gap: {Path(result['path']).name}"
    shown = sorted(differences, key=lambda each: bool(each.name) and each.field != "position")
    body = [
        f"<h1>{escape(title)}</h1>{pages.paragraphs([headline(result)])}",
        pages.table(*table_of(result)),
        "<h3>Signals</h3>" + pages.grid(map(_plots, shown[: pages.MOST_PLOTS])),
    ]
    save_page(path, title, "".join(body))


def _plots(each: Difference) -> str:
    title = f"{each.name or each.device} {each.field.replace('_', ' ')}"
    if each.field == IMAGE:
        left = _images(title, each)
    else:
        axes = [""] if each.name else [f" {axis}" for axis in "xyzw"]
        lines = {
            source + axis: values
            for source, array in (("recorded", each.recorded), ("twin", each.twin))
            for axis, values in zip(axes, np.atleast_2d(array.T), strict=False)
        }
        left = pages.plot(
            title, "" if each.field == "orientation" else each.unit, each.times, lines
        )
    return left + pages.plot(f"{title}, difference", each.unit, each.times, {"": each.error})


def _images(title: str, each: Difference) -> str:
    from PIL import Image

    chosen = np.unique(np.linspace(0, len(each.times) - 1, 4).astype(int))
    sheet = np.vstack([np.hstack(list(array[chosen])) for array in (each.recorded, each.twin)])
    png = io.BytesIO()
    Image.fromarray(sheet).save(png, "png")
    return (
        f"<figure><figcaption>{escape(title)} <small>recorded, and below it the twin's</small>"
        '</figcaption><img alt="" '
        f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"></figure>'
    )
