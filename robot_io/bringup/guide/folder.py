"""A bring-up's folder: its progress, and the station file that holds what it found."""

import fcntl
import hashlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import yaml

from robot_io.bringup.guide.steps import Step
from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.paths import path_from
from robot_io.station.resolve.files import config_folder

STATION = "station.yaml"
REPORT = "report.html"
GUIDE = "guide.html"
GENTLE = "gentle.yaml"
_PROGRESS = "progress.json"
_REMARK = "# Written by `robot-io bringup`, which writes it again. Put your own changes elsewhere."


class Finding(msgspec.Struct):
    """A key that the bring-up has set in its station file."""

    key: list[str]
    value: Any
    why: str
    basis: dict[str, str]
    """For each connection that it rests on, a digest of how the user's own station had that."""
    is_correction: bool = msgspec.field(default=True, name="is_mend")
    """The user's own station is wrong without it."""


class Progress(msgspec.Struct):
    """What a later run goes on from."""

    station: str
    backend: str
    steps: dict[str, Step] = {}
    findings: list[Finding] = []
    written: list[str] = []
    """Digests of the station file as it was last written, and the time before."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def extending(base: Path, folder: Path) -> str:
    """What a file in `folder` says after `extends`."""
    if base.parent == config_folder() / "stations":
        return base.stem
    return path_from(folder, base.resolve())


def nested(settings: Iterable[tuple[list[str], Any]]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in settings:
        branch = tree
        for name in key[:-1]:
            branch = branch.setdefault(name, {})
        branch[key[-1]] = value
    return tree


def original_of(station: Path, folder: Path) -> Path:
    """The user's own file, if they named the folder's instead."""
    if station.resolve() == (folder / STATION).resolve() and (folder / _PROGRESS).is_file():
        return folder / _read_progress(folder).station
    return station


def _read_progress(folder: Path) -> Progress:
    try:
        return msgspec.json.decode((folder / _PROGRESS).read_bytes(), type=Progress)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{folder / _PROGRESS}: {error}. Give --out another folder.") from None


class Folder:
    """The --out folder. One run has it at a time, and overwrites only what a bring-up wrote."""

    def __init__(self, path: Path, station: Path, name: str, backend: str) -> None:
        self.path = path
        self.station = path / STATION
        self._base = station
        self._name = name
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"--out: {path}: {error.strerror}.") from None
        try:
            self.progress = self._lock_and_load(
                os.path.relpath(station.resolve(), path.resolve()), backend
            )
        except BaseException:
            self.close()
            raise
        self.bases: dict[str, str] = {}

    def set_bases(self, bases: dict[str, str]) -> None:
        """Drops the findings about connections that the user has changed since."""
        self.bases = bases
        findings = self.progress.findings
        self.progress.findings = [f for f in findings if f.basis.items() <= bases.items()]
        self.save()

    def forget(self, *names: str) -> None:
        """Drops the findings whose keys end in these."""
        self.progress.findings = [f for f in self.progress.findings if f.key[-1] not in names]

    def set(
        self, key: list[str], value: Any, why: str, hosts: Iterable[str], is_correction: bool = True
    ) -> None:
        basis = {host: self.bases[host] for host in hosts}
        others = [finding for finding in self.progress.findings if finding.key != key]
        for old in self.progress.findings:
            if old.key == key:
                basis |= old.basis
                is_correction = is_correction or old.is_correction
        self.progress.findings = [*others, Finding(key, value, why, basis, is_correction)]
        self.save()

    def save(self) -> None:
        head = {"extends": extending(self._base, self.path), "name": self._name}
        found = nested((finding.key, finding.value) for finding in self.progress.findings)
        remarks = [_REMARK]
        if self.progress.backend == "emulated":
            remarks.append("# This was a rehearsal: what follows was found of emulators.")
        text = "\n".join([*remarks, yaml.safe_dump(head | found, sort_keys=False)]).encode()
        if digest(text) not in self.progress.written[-1:]:
            self.progress.written = [*self.progress.written[-1:], digest(text)]
        write_whole(self.path / _PROGRESS, msgspec.json.format(msgspec.json.encode(self.progress)))
        write_whole(self.station, text)

    def new_wire_folder(self, phase: str) -> Path:
        """Those of earlier runs stay."""
        wire = self.path / "wire"
        taken = {path.name.partition("-")[0] for path in wire.glob("*")}
        number = next(n for n in itertools.count(1) if str(n) not in taken)
        folder = wire / f"{number}-{phase}"
        folder.mkdir(parents=True)
        return folder.absolute()

    def close(self) -> None:
        os.close(self._lock)

    def _lock_and_load(self, station: str, backend: str) -> Progress:
        another = "Give --out another folder."
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another bring-up is using {self.path}. {another}") from None
        if not (self.path / _PROGRESS).exists():
            for name in (STATION, REPORT, GUIDE, GENTLE, "wire"):
                if os.path.lexists(self.path / name):
                    raise InputError(f"{self.path / name} is not from a bring-up. {another}")
            return Progress(station, backend)
        progress = _read_progress(self.path)
        if (progress.station, progress.backend) != (station, backend):
            earlier = f"{os.path.normpath(self.path / progress.station)} on {progress.backend}"
            raise InputError(f"{self.path} has the bring-up of {earlier}. {another}")
        if self.station.exists() and digest(self.station.read_bytes()) not in progress.written:
            raise InputError(
                f"{self.station} has been edited, and would be written again. Move your changes "
                f"into {self._base}, and then remove it."
            )
        return progress
