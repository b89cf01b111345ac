"""Writes outputs whole or not at all, so that a kill leaves nothing that looks finished."""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from robot_io.errors import InputError

_LOCK = ".lock"


@contextlib.contextmanager
def draft_folder(parent: Path, name: str) -> Iterator[Path]:
    """A hidden folder in which to prepare `name`. It goes at the end, or else with the next."""
    for abandoned in abandoned_drafts(parent, name):
        shutil.rmtree(abandoned, ignore_errors=True)
    folder = parent / f".{name[:50]}.{os.getpid()}.partial"
    folder.mkdir(parents=True)
    try:
        with (folder / _LOCK).open("wb") as lock:
            with contextlib.suppress(OSError):  # some file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def abandoned_drafts(parent: Path, name: str) -> list[Path]:
    """Those of processes that have died."""
    pattern = re.compile(rf"\.{re.escape(name[:50])}.*\.\d+\.partial")
    drafts = (path for path in parent.glob(".*.partial") if pattern.fullmatch(path.name))
    return [draft for draft in drafts if not _is_in_use(draft)]


def _is_in_use(draft: Path) -> bool:
    try:
        with (draft / _LOCK).open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | PermissionError)
    return False


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields where to write it. That takes the place of `path` only if all goes well."""
    try:
        target = path.resolve()
        with draft_folder(target.parent, target.name) as folder:
            draft = folder / target.name
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None


def write_whole(path: Path, content: bytes) -> None:
    with whole_file(path) as draft:
        draft.write_bytes(content)
