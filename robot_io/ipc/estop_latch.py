"""The e-stop latch of real robots, which outlives their launch and a reboot, until `reset`.

There is one file for each name that a robot goes by, in a folder that all users share.
"""

import contextlib
import datetime
import hashlib
import os
import stat
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from robot_io.errors import InputError

VARIABLE = "ROBOT_IO_LATCH_DIR"
DEFAULT_FOLDER = "/var/tmp/robot_io"
"""Of the folders that survive a reboot, /var/tmp alone is open to all with no set-up."""

_FILE_MODE = 0o644 | stat.S_ISVTX  # systemd-tmpfiles does not age out a sticky file
_LONGEST_REASON = 400


def latch_folder() -> Path:
    return Path(os.path.abspath(os.environ.get(VARIABLE) or DEFAULT_FOLDER))


class LastingLatch:
    """Latches all of `robots` together, and is latched if any of them is."""

    def __init__(self, folder: Path, robots: Sequence[str]) -> None:
        self._folder = folder
        self._names = [
            f"estop-{hashlib.sha256(os.fsencode(robot)).hexdigest()[:16]}" for robot in robots
        ]

    def prepare(self) -> None:
        """Refuses a launch whose e-stop could not be stored."""
        try:
            with contextlib.suppress(FileExistsError):
                self._folder.mkdir(parents=True)
                self._folder.chmod(0o777)  # not sticky: one user may reset what another stopped
            with self._opened(), tempfile.TemporaryFile(dir=self._folder):
                pass
        except OSError as error:
            raise InputError(
                f"on hardware an e-stop is stored in {self._folder}, which can't be written: "
                f"{error.strerror}. Make it a real folder that all users can write, or name "
                f"another in {VARIABLE}."
            ) from None

    def read(self) -> str | None:
        """Why and when it was latched, if it is."""
        with self._opened() as folder:
            for name in self._names:
                with contextlib.suppress(FileNotFoundError):
                    stored = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mtime
                    time = datetime.datetime.fromtimestamp(stored)
                    since = f"The e-stop has been latched since {time:%Y-%m-%d %H:%M}."
                    return f"{since} {_reason(name, folder)}".strip()
        return None

    def set(self, reason: str) -> None:
        """An empty file counts too, so this works on a disk with no room for the reason."""
        with self._opened() as folder:
            for name in self._names:
                with contextlib.suppress(FileExistsError):
                    file = os.open(
                        name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _FILE_MODE, dir_fd=folder
                    )
                    with contextlib.suppress(OSError):
                        os.fchmod(file, _FILE_MODE)
                        os.write(file, reason.encode(errors="replace"))
                    # A control loop may be the caller, and must not wait for the disk.
                    threading.Thread(
                        target=_flush, args=(file, os.dup(folder)), daemon=False
                    ).start()

    def clear(self) -> None:
        with contextlib.suppress(FileNotFoundError), self._opened() as folder:
            for name in self._names:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=folder)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[int]:
        # Anyone may have made what is here, so no link is followed.
        folder = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield folder
        finally:
            os.close(folder)


def _reason(name: str, folder: int) -> str:
    with contextlib.suppress(OSError):  # a latch that can't be read is still a latch
        file = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            text = os.read(file, _LONGEST_REASON).decode(errors="replace")
        finally:
            os.close(file)
        return "".join(filter(str.isprintable, text))
    return ""


def _flush(*descriptors: int) -> None:
    for descriptor in descriptors:
        with contextlib.suppress(OSError):
            os.fsync(descriptor)
        os.close(descriptor)
