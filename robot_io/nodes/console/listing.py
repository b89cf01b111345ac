"""Finds the episodes in a folder as an export does, and notices cheaply when they change."""

import contextlib
import os
import zlib
from pathlib import Path
from typing import NamedTuple

from robot_io.errors import InputError
from robot_io.recording.format.folders import DISCARDED
from robot_io.recording.format.labels import NAME as LABELS
from robot_io.recording.format.labels import labels_file
from robot_io.recording.read.finding import find_bags


class Entry(NamedTuple):
    """An episode on the disk. Its `version` changes with its files and its labels."""

    path: Path
    labels: Path
    version: tuple[int, ...]

    @classmethod
    def of(cls, path: Path, labels: Path) -> "Entry":
        return cls(path, labels, (*_stamp(path), *_stamp(labels)))

    @property
    def exists(self) -> bool:
        return self.version[0] != 0

    @property
    def changed(self) -> int:
        return max(self.version[0], self.version[2])

    def is_current(self) -> bool:
        return self == Entry.of(self.path, self.labels)

    def samples(self) -> int:
        """A checksum that changes with its bag's files, but not with its labels."""
        files = [self.path]
        with contextlib.suppress(OSError):
            files = sorted(file for file in self.path.iterdir() if LABELS not in file.name)
        return zlib.crc32(repr([_stamp(file) for file in files]).encode())


class Listing:
    """Searching 500 folders takes a tenth of a second, so that is done only after a change."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._places: dict[str, tuple[Path, Path]] = {}
        self._watched = [folder]
        self._stamps: list[tuple[int, int]] = []
        self._is_settled = False

    def entries(self) -> dict[str, Entry]:
        """By name, which stays the same when an episode is moved aside. In an export's order."""
        stamps = [_stamp(folder) for folder in self._watched]
        # A change within the file system's tick leaves the same stamp, so each is searched twice.
        if stamps != self._stamps or not self._is_settled:
            self._is_settled = stamps == self._stamps
            self._stamps = stamps
            self._search()
        entries = {name: Entry.of(*place) for name, place in self._places.items()}
        return {name: entry for name, entry in entries.items() if entry.exists}

    def _search(self) -> None:
        kept = _bags_in(self.folder)
        parents = {self.folder, *(path.parent for path in kept if path != self.folder)}
        bins = sorted(parent / DISCARDED for parent in parents)
        aside = [path for folder in bins for path in _bags_in(folder)]
        self._places = {self._name(path): (path, labels_file(path)) for path in kept}
        for path in aside:
            name = self._name(path.parent.parent / path.name)
            if name in self._places:
                name = self._name(path)
            self._places[name] = path, labels_file(path)
        others = set()  # a new episode's folder is empty for a moment
        with contextlib.suppress(OSError):
            others = {path for path in self.folder.iterdir() if path.name[0] != "."} - set(kept)
        self._watched = sorted({*parents, *bins, *others})

    def _name(self, path: Path) -> str:
        name = path.name if path == self.folder else os.path.relpath(path, self.folder)
        return os.fsencode(name).decode(errors="backslashreplace")


def _bags_in(folder: Path) -> list[Path]:
    try:
        return find_bags(folder)
    except (InputError, OSError):
        return []


def _stamp(path: Path) -> tuple[int, int]:
    """When it was changed or moved, and which file it is. Zeros if it is not there."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0, 0
    return status.st_ctime_ns, status.st_ino
