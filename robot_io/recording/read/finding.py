"""Finds the bags under a folder, and the files that each is made of."""

import contextlib
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import zstandard

from robot_io.errors import InputError
from robot_io.recording.format import metadata
from robot_io.recording.format.folders import folders_in
from robot_io.recording.read.mcap_file import McapFile
from robot_io.recording.read.ros1_file import ROS_1, Ros1File
from robot_io.recording.read.sqlite_file import SQLITE, SqliteFile
from robot_io.timing.clock import SECOND

MCAP = ".mcap"
PACKED = ".zstd"
_PART = re.compile(r"(.*)_[0-9]+")
_LONGEST_SEAM = SECOND // 2
"""Between the end of one part of a split bag and the start of the next."""

BagFile = McapFile | SqliteFile | Ros1File


def kind_of(path: Path) -> str:
    """The suffix that tells a bag's file: MCAP, SQLITE or ROS_1. Empty for any other file."""
    suffix = os.path.splitext(path.name.lower().removesuffix(PACKED))[1]
    return suffix if suffix in (MCAP, SQLITE, ROS_1) else ""


def open_file(path: Path, stack: contextlib.ExitStack, salvage: bool = False) -> BagFile:
    """It stays open as long as `stack`."""
    try:
        plain = _unpacked(path, stack) if path.suffix.lower() == PACKED else path
        if kind_of(path) == SQLITE:
            return stack.enter_context(SqliteFile(plain, str(path)))
        if kind_of(path) == ROS_1:
            return stack.enter_context(Ros1File(plain, str(path)))
        return McapFile(stack.enter_context(plain.open("rb")), str(path), salvage)
    except (OSError, zstandard.ZstdError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}.") from None


def _unpacked(path: Path, stack: contextlib.ExitStack) -> Path:
    plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), "unpacked")
    with path.open("rb") as packed, plain.open("wb") as file:
        shutil.copyfileobj(zstandard.ZstdDecompressor().stream_reader(packed), file)
    return plain


def files_in(folder: Path) -> list[Path]:
    found = [
        path
        for path in folder.iterdir()
        if kind_of(path) and not path.name.startswith("._") and path.is_file()
    ]
    # `ros2 bag play` leaves an unpacked copy beside a compressed file.
    copies = {path.with_suffix("") for path in found if path.suffix.lower() == PACKED}
    return _in_natural_order(path for path in found if path not in copies)


def find_bags(path: Path) -> list[Path]:
    """The path itself if it is a bag, and the bags under it at any depth."""
    if os.path.isfile(path):
        return [path]
    if not _can_be_read(path):
        raise InputError(f"{path}: there is no such bag or folder to read. Check the path.")
    found = _bags_under(path, set())
    if not found:
        raise InputError(f"{path}: there is no bag here. Name an episode, or a folder of them.")
    return found


def _in_natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda p: re.sub(r"[0-9]+", lambda m: m[0].zfill(20), p.name))


def _can_be_read(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)


def _bags_under(folder: Path, seen: set[Path]) -> list[Path]:
    """What may be a bag but can't be read is among them, so that opening it says why."""
    if not _can_be_read(folder):
        return [folder]
    seen.add(folder.resolve())
    files = files_in(folder)
    entries = {file: [file] for file in files}
    for inner in _in_natural_order(folders_in(folder)):
        if inner.resolve() not in seen:
            entries[inner] = _bags_under(inner, seen)
    nested = [bag for entry in _in_natural_order(entries) for bag in entries[entry]]
    if not files:
        return nested
    inner_bags = [bag for bag in nested if bag not in files]
    if (folder / metadata.NAME).exists() or (not inner_bags and _are_one_bag(files)):
        return [folder, *inner_bags]
    return nested


def _are_one_bag(files: list[Path]) -> bool:
    """With no metadata.yaml to tell: whether they are the parts of a split, or each a recording."""
    if len(files) == 1:
        return True
    stems = (file.name[: file.name.lower().rindex(kind_of(file))] for file in files)
    names = {part and part[1] for part in map(_PART.fullmatch, stems)}
    if len(names) > 1 or None in names:
        return False
    if names == {files[0].absolute().parent.name} and kind_of(files[0]) != ROS_1:
        return True  # rosbag2 names the parts after their folder
    for before, after in itertools.pairwise(map(_span_of, files)):
        if before and after and abs(after[0] - before[1]) > _LONGEST_SEAM:
            return False
    return True


def _span_of(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(InputError), contextlib.ExitStack() as stack:
        return open_file(path, stack, salvage=True).span
    return None
