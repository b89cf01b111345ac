"""What people say of an episode afterwards. It is kept in a small file beside the samples."""

import contextlib
import fcntl
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.text import read_text
from robot_io.ipc.episodes import labels_of
from robot_io.recording.format import folders

NAME = "labels.json"
TEXTS = ("task", "outcome", "notes")
Trim = tuple[float, float | None]


class Labels(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """None leaves what was recorded."""

    task: str | None = None
    outcome: Literal["success", "failure", "unknown"] | None = None
    notes: str | None = None
    trim: Trim | None = None
    """The part to keep, in seconds from the recorded start. With no end, it is kept to the end."""
    discarded: bool = False

    def __post_init__(self) -> None:
        if self.trim is None:
            return
        start, end = self.trim
        if not (0 <= start < 1e9 and (end is None or start < end < 1e9)):
            raise ValueError("trim: give seconds from the episode's start, the earlier first")

    @property
    def texts(self) -> dict[str, str]:
        """Those that replace the recorded ones."""
        return {key: getattr(self, key) for key in TEXTS if getattr(self, key) is not None}

    def window(self, start: int) -> tuple[int, float]:
        """The first and last nanosecond to keep of an episode that began at `start`."""
        first, last = self.trim or (0, None)
        end = math.inf if last is None else start + round(last * 1e9)
        return start + round(first * 1e9), end


def labels_file(episode: Path) -> Path:
    """In the episode's folder, or beside a bag that is a lone file."""
    if episode.is_dir():
        return episode / NAME
    folder = episode.absolute().parent
    if episode.name.startswith(f"{folder.name}_0."):  # it stands for the folder that it begins
        return folder / NAME
    return episode.with_name(f"{episode.name}.{NAME}")


def read_labels(episode: Path) -> Labels:
    file = labels_file(episode)
    if not os.path.lexists(file):
        return Labels()
    try:
        return msgspec.json.decode(read_text(file), type=Labels)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{file}: {error}. Correct the file, or delete it.") from None


def is_discarded(episode: Path, labels: Labels) -> bool:
    return labels.discarded or folders.is_moved_aside(episode)


def set_labels(episode: Path, **changes: Any) -> Path:
    """Changes some fields of `Labels`, whole or not at all. Returns where the episode is now.

    `discarded=False` also brings an episode back from the folder of discarded ones.
    """
    episode = folders.locate(episode)
    texts = {key: changes[key] for key in TEXTS if changes.get(key)}
    changes |= labels_of(**texts)
    if changes.get("outcome") == "":
        changes["outcome"] = "unknown"
    file = labels_file(episode)
    try:
        with _locked(file.parent):
            fields = msgspec.structs.asdict(read_labels(episode)) | changes
            labels = msgspec.convert(fields, Labels)
            write_whole(file, msgspec.json.format(msgspec.json.encode(labels)) + b"\n")
            folders.sync_folder(file.parent)
        if changes.get("discarded") is False and folders.is_moved_aside(episode):
            return folders.restore(episode)
    except msgspec.ValidationError as error:
        raise InputError(f"{episode}: {error}.") from None
    except OSError as error:
        raise InputError(f"{episode} can't be labelled: {error.strerror}.") from None
    return episode


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """So that the console and a terminal do not undo each other's changes."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
