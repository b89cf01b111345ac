"""The folder that `identify` writes, and that the next fit goes on from."""

import json
import os
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from robot_io.errors import InputError
from robot_io.files.atomic import whole_file, write_whole
from robot_io.files.paths import path_from
from robot_io.hal.device import Device
from robot_io.hal.dynamics import Dynamics, JointDynamics
from robot_io.sim2real.logs.delay import Signal
from robot_io.sim2real.logs.recordings import IMU_FIELDS, Pendulum, Recording, Track
from robot_io.sim2real.sysid.fit_ranges import ranges_of, shortest_delay
from robot_io.sim2real.sysid.fitting import Fit
from robot_io.sim2real.twin.sources import STATE
from robot_io.station.resolve.files import config_folder, read_station

OVERLAY = "dynamics.yaml"
RANGES = "ranges.yaml"
REPORT = "report.html"
STATION = "station.yaml"
HYBRID = "hybrid.yaml"
RANDOMISED = "randomised.yaml"
_STATIONS = (STATION, HYBRID, RANDOMISED)
_ARRAYS = ("times", "position", "sent_times", "sent")
_WARNING = "Each run of `robot-io identify` writes this anew."


class _Kept(msgspec.Struct):
    """A recording whose joint data the folder keeps."""

    fingerprint: str
    path: str
    joints: dict[str, tuple[str, ...]]
    pendulum: tuple[float, float, float, float] | None
    held_out_from: float | None
    is_excitation: bool = False
    is_real: bool | None = None


class _State(msgspec.Struct):
    """What the next fit needs of the last."""

    station: str | None = None
    """A built-in one's name, or a path from this folder."""
    recordings: list[_Kept] = []
    dynamics: dict[str, Dynamics] = {}


class FitFolder:
    """A fit's files. With `fresh`, the last fit in it is ignored."""

    def __init__(self, path: Path, fresh: bool = False) -> None:
        self.path = path
        self._state = _State()
        nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"--out: {path} is no folder that can be written. Name another.")
        if not (path / STATE).exists():
            for name in (*_STATIONS, OVERLAY, RANGES, REPORT):
                if (path / name).exists():
                    problem = f"{path} has a {name}, and is no fit"
                    raise InputError(f"--out: {problem}. Name another folder.")
        elif not fresh:
            try:
                self._state = msgspec.json.decode((path / STATE).read_bytes(), type=_State)
            except (OSError, msgspec.DecodeError) as error:
                raise InputError(f"{path / STATE}: {error}. Start anew with --fresh.") from None

    @property
    def last(self) -> dict[str, Dynamics]:
        return self._state.dynamics

    def start_from(self, devices: Mapping[str, Device]) -> None:
        """Sets the last fit aside, if it was of other actuators than these devices have."""
        if any(found.of != _actuators_of(devices) for found in self.last.values()):
            self._state.dynamics = {}

    @property
    def station(self) -> str | None:
        name = self._state.station
        return str(self.path / name) if name and "." in name else name

    def recordings(self) -> list[Recording]:
        found = []
        for kept in self._state.recordings:
            file = self.path / "recordings" / f"{kept.fingerprint}.npz"
            try:
                with np.load(file) as arrays:
                    tracks = {
                        name: Track(joints, *(arrays[f"{name}.{array}"] for array in _ARRAYS))
                        for name, joints in kept.joints.items()
                    }
                    sensors = _imus_in(arrays)
            except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
                raise InputError(
                    f"{file} is missing or damaged. Start anew with --fresh."
                ) from None
            found.append(
                Recording(Path(kept.path), tracks, kept.pendulum and Pendulum(*kept.pendulum))
            )
            found[-1].sensors = sensors
            found[-1].is_excitation = kept.is_excitation
            found[-1].is_real = kept.is_real
            found[-1].held_out_from = np.inf if kept.held_out_from is None else kept.held_out_from
        return found

    def base_of(self, station: Path) -> str:
        """What the folder's stations extend. That can't be one of themselves."""
        own = [(self.path / name).resolve() for name in _STATIONS]
        chain = [file.resolve() for file in read_station(station)[1]]
        base = chain[max((at + 1 for at, file in enumerate(chain) if file in own), default=0)]
        if base.is_relative_to(config_folder().resolve()):
            return base.stem
        return path_from(self.path, base)

    def save(
        self,
        base: str | None,
        recordings: Iterable[Recording],
        devices: Mapping[str, Device],
        hybrid: Mapping[str, Dynamics],
        fits: Mapping[str, Fit],
        result: Mapping[str, Any],
    ) -> list[str]:
        """Returns the names of the files that are for the user."""
        (self.path / "recordings").mkdir(parents=True, exist_ok=True)
        of = _actuators_of(devices)
        hybrid = {name: msgspec.structs.replace(found, of=of) for name, found in hybrid.items()}
        state = _State(base, [self._keep(recording) for recording in recordings])
        state.dynamics = {n: msgspec.structs.replace(d, residual=b"") for n, d in hybrid.items()}
        overlay = {name: overlay_of(devices[name], found) for name, found in hybrid.items()}
        files: dict[str, dict] = {OVERLAY: overlay, RANGES: ranges_of(devices, fits)}
        if base:
            files[STATION] = {"extends": base, "dynamics": OVERLAY}
            files[RANDOMISED] = {
                "extends": f"./{STATION}",
                "imperfections": RANGES,
                "dynamics": {n: overlay[n] | {"delay": shortest_delay(f)} for n, f in fits.items()},
            }
        networks = {name: found.residual for name, found in hybrid.items() if found.residual}
        for name, network in networks.items():
            write_whole(self.path / f"{name}_residual.onnx", network)
        if base and networks:
            more = {n: overlay[n] | {"residual": f"{n}_residual.onnx"} for n in networks}
            files[HYBRID] = {"extends": f"./{STATION}", "dynamics": overlay | more}
        for name in (RANGES, OVERLAY, *_STATIONS):  # each after those that it names
            if name in files:
                text = yaml.dump(files[name], Dumper=_Plain, sort_keys=False, width=100)
                write_whole(self.path / name, f"# {_WARNING}\n{text}".encode())
            else:
                (self.path / name).unlink(missing_ok=True)
        kept = {**msgspec.to_builtins(state), "result": result}
        write_whole(self.path / STATE, json.dumps(kept, indent=1).encode())
        return list(files)

    def _keep(self, recording: Recording) -> _Kept:
        tracks = recording.tracks
        held = recording.held_out_from
        arrays: Any = {f"{n}.{a}": getattr(t, a) for n, t in tracks.items() for a in _ARRAYS}
        for name, fields in recording.sensors.items():
            if fields.keys() >= set(IMU_FIELDS):
                arrays |= {f"{name}.{f}": np.column_stack(fields[f]) for f in IMU_FIELDS}
        file = self.path / "recordings" / f"{recording.fingerprint}.npz"
        if not file.exists():
            with whole_file(file) as draft:
                np.savez_compressed(draft, **arrays)
        return _Kept(
            recording.fingerprint,
            str(recording.path).encode(errors="replace").decode(),
            {name: track.joints for name, track in tracks.items()},
            recording.pendulum and (*recording.pendulum,),
            None if held == np.inf else float(held),
            recording.is_excitation,
            recording.is_real,
        )


def _imus_in(arrays: Mapping[str, np.ndarray]) -> dict[str, dict[str, Signal]]:
    """Each field was kept as one array, with its times in the first column."""
    imus: dict[str, dict[str, Signal]] = {}
    for key in arrays:
        name, _, field = key.rpartition(".")
        if field in IMU_FIELDS:
            rows = arrays[key]
            imus.setdefault(name, {})[field] = Signal(rows[:, 0], rows[:, 1:])
    return imus


def _actuators_of(devices: Mapping[str, Device]) -> str:
    return "servo" if any(device.servos for device in devices.values()) else "model"


class _Plain(yaml.SafeDumper):
    """Writes lists on one line, and no anchors."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_sequence(self, tag: str, sequence: Any, flow_style: Any = None) -> Any:
        return super().represent_sequence(tag, sequence, True)


def overlay_of(device: Device, dynamics: Dynamics) -> dict[str, Any]:
    overlay: dict[str, Any] = {"of": dynamics.of, "delay": dynamics.delay}
    if dynamics.gravity_compensation:
        overlay["gravity_compensation"] = True
    for name in JointDynamics.__struct_fields__:
        values = zip(device.joints, (getattr(j, name) for j in dynamics.joints), strict=True)
        if changed := {j: v for j, v in values if v != getattr(JointDynamics(), name)}:
            overlay[name] = changed
    return overlay
