"""The hidden folder that an export is prepared in, so that a dataset changes whole or not at all.

It outlives an export that is interrupted, and the next one goes on with the parts that it holds.
"""

import contextlib
import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.recording.format.folders import sync_folder

_NAME = "robot_io_export"
_META = "meta"


class Workspace:
    """It is inside `out` if that exists, since `out` may be a mount point, and else beside it."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._inside = os.path.isdir(out)
        self.folder = (
            out / f".{_NAME}" if self._inside else out.with_name(f".{out.name[:50]}.{_NAME}")
        )
        self.parts = self.folder / "parts"
        self.draft = self.folder / "dataset"
        self._journal = self.folder / "moved.json"
        self._old_meta = self.folder / "old_meta"

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """At the end the folder goes, unless the export was interrupted with parts to keep."""
        self.parts.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("wb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"Another export is writing {self._out}, and a dataset is never overwritten."
                ) from None
            except OSError:  # some file systems have no locks
                pass
            self._undo_half_a_commit()
            try:
                yield
            except BaseException:
                self._undo_half_a_commit()
                if not any(self.parts.iterdir()):
                    shutil.rmtree(self.folder, ignore_errors=True)
                raise
            shutil.rmtree(self.folder, ignore_errors=True)

    def is_empty(self) -> bool:
        """Whether `out` holds nothing but this."""
        if not self._inside:
            return not os.path.lexists(self._out)
        return all(path == self.folder for path in self._out.iterdir())

    def drop_parts(self) -> None:
        shutil.rmtree(self.parts)
        self.parts.mkdir()

    def commit(self) -> None:
        """Moves the draft's files into `out`. `meta` goes last, since it makes them count."""
        self._sync_draft()
        if not self._inside:
            self.draft.rename(self._out)
            sync_folder(self._out.parent)
            return
        files = (path.relative_to(self.draft) for path in self.draft.rglob("*") if path.is_file())
        names = [str(name) for name in files if name.parts[0] != _META]
        for name in names:
            if os.path.lexists(self._out / name):
                raise InputError(f"{self._out / name} is in the way, and is never overwritten.")
        write_whole(self._journal, json.dumps(names).encode())
        sync_folder(self.folder)
        for name in names:
            (self._out / name).parent.mkdir(parents=True, exist_ok=True)
            (self.draft / name).rename(self._out / name)
        for folder in {parent for name in names for parent in Path(name).parents}:
            sync_folder(self._out / folder)
        if (self._out / _META).exists():
            (self._out / _META).rename(self._old_meta)
        (self.draft / _META).rename(self._out / _META)
        sync_folder(self._out)

    def _sync_draft(self) -> None:
        """Or a power cut could leave an empty `meta` in place of the dataset's own."""
        for path in (*self.draft.rglob("*"), self.draft):
            if path.is_dir():
                sync_folder(path)
            else:
                with path.open("rb") as file:
                    os.fsync(file.fileno())

    def _undo_half_a_commit(self) -> None:
        if self._journal.exists() and (self.draft / _META).exists():
            if self._old_meta.exists():
                self._old_meta.rename(self._out / _META)
            for name in json.loads(self._journal.read_bytes()):
                path = self._out / name
                if ".." not in path.parts and path.is_relative_to(self._out):
                    path.unlink(missing_ok=True)
                    with contextlib.suppress(OSError):
                        os.removedirs(path.parent)  # it stops at `out`, which holds this folder
        self._journal.unlink(missing_ok=True)
        shutil.rmtree(self._old_meta, ignore_errors=True)
        shutil.rmtree(self.draft, ignore_errors=True)
