"""Where a running station keeps its sockets, its plan and its e-stop latch."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import socket
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from robot_io.errors import InputError, StationError
from robot_io.files.atomic import write_whole
from robot_io.ipc import claims
from robot_io.ipc.estop_latch import LastingLatch, latch_folder

SHARED_MEMORY = Path("/dev/shm")
_RUNS = Path("/tmp")  # not $TMPDIR: an e-stop from any shell must find the station


def domain() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not (text.isdecimal() and int(text) <= 232):
        raise InputError(f'ROS_DOMAIN_ID is "{text}", but must be a number from 0 to 232.')
    return int(text)


def _root() -> Path:
    root = _RUNS / f"robot_io-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    found = root.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise InputError(f"{root} must be a folder that only you can use. Remove it.")
    return root


@contextlib.contextmanager
def _exclusively() -> Iterator[None]:
    """Keeps two processes from claiming, probing or sweeping at the same moment."""
    lock = os.open(_root(), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


class RunFolder:
    """Each of a run's processes holds a shared lock on it, so a dead run is one with no lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: int | None = None
        self._claim: socket.socket | None = None

    @classmethod
    def claim(cls, namespace: str) -> "RunFolder":
        """Sweeps what dead runs left, and makes this namespace's folder."""
        name = hashlib.sha256(f"{os.getuid()} {domain()} {namespace}".encode()).hexdigest()[:12]
        run = cls(_root() / name)
        with _exclusively():
            for path in _root().iterdir():
                cls(path)._sweep_if_dead()
            if run.path.exists():
                raise InputError(
                    f'a station is already running in the namespace "/{namespace}". '
                    "Stop it, or give this one another, such as namespace:=second."
                )
            run._claim = claims.take(domain(), namespace)
            run.path.mkdir()
            run.join()
        return run

    @classmethod
    def running(cls) -> list["RunFolder"]:
        """This user's stations on this host. It takes no lock that a stopped process may hold."""
        return [cls(path) for path in sorted(_root().iterdir()) if _is_running(path)]

    @classmethod
    def reachable(cls) -> list["RunFolder"]:
        """The stations that this user may stop, in any domain. For root, that is every user's."""
        runs = []
        for root in sorted(_RUNS.glob("robot_io-[0-9]*")):
            with contextlib.suppress(OSError):  # another user's
                if not root.is_symlink():
                    runs += [cls(path) for path in sorted(root.iterdir()) if _is_running(path)]
        return runs

    @classmethod
    def find(cls, namespace: str | None) -> list["RunFolder"]:
        """The station in a namespace. Given None: the one with no namespace, or else all."""
        runs = cls.running()
        here = [run for run in runs if run.index["domain"] == domain()]
        named = [run for run in here if run.index["namespace"] == (namespace or "").strip("/")]
        if named or (namespace is None and here):
            return named or here
        own = [run.place for run in runs]
        others = "".join(f" One runs in {claims.describe(place)}." for place in own)
        for place in sorted(claims.taken().difference(own)):
            others += f" Another user has one in {claims.describe(place)}."
        raise StationError(f'no station is running in "/{(namespace or "").strip("/")}".{others}')

    @classmethod
    def find_one(cls, namespace: str | None) -> "RunFolder":
        runs = cls.find(namespace)
        if len(runs) > 1:
            names = ", ".join(run.index["namespace"] for run in runs)
            raise InputError(f"several stations are running; name a namespace: {names}.")
        return runs[0]

    @property
    def index(self) -> dict[str, Any]:
        """The namespace, the domain, and the names of the nodes."""
        return json.loads((self.path / "index.json").read_text())

    def write_index(self, **index: object) -> None:
        write_whole(self.path / "index.json", json.dumps({"domain": domain(), **index}).encode())

    @property
    def place(self) -> str:
        """Its domain and namespace, as its claim spells them."""
        index = self.index
        return claims.place_of(index["domain"], index["namespace"])

    @property
    def plan(self) -> Path:
        return self.path / "plan"

    @property
    def segment_prefix(self) -> str:
        return f"robot_io_{self.path.name}_"

    def socket(self, node: str) -> str:
        return str(self.path / f"{node}.socket")

    @property
    def latch(self) -> str | None:
        """Why the station is e-stopped, if it is. A file, so that it outlives any node."""
        try:
            return (self.path / "estop").read_text("utf-8") or "The e-stop is latched."
        except FileNotFoundError:
            return None

    def recall_latch(self, robots: Sequence[str]) -> None:
        """Ties this run's latch to these real robots, and takes up any that they were left with."""
        if not robots:
            return
        lasting = LastingLatch(latch_folder(), robots)
        lasting.prepare()
        names = {"folder": str(latch_folder()), "robots": list(robots)}
        (self.path / "robots.json").write_text(json.dumps(names))
        if reason := lasting.read():
            self.latch_this_run(reason)

    def latch_this_run(self, reason: str) -> None:
        # A full disk must not keep the stop from being sent.
        with contextlib.suppress(OSError):
            # Root comes here in other users' folders, so no link is followed.
            folder = os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
            try:
                file = os.open("estop", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)
            finally:
                os.close(folder)
            with open(file, "w", encoding="utf-8", errors="replace") as text:
                os.fchmod(file, 0o644)  # its owner must read it, whatever root's umask
                text.write(reason)

    def set_latch(self, reason: str) -> str:
        """For this run, and for its real robots. Returns a warning if it could not be stored."""
        self.latch_this_run(reason)
        try:
            if lasting := self._lasting_latch():
                lasting.set(reason)
        except OSError as error:
            return (
                f"The e-stop could not be stored ({error.strerror}), so a new launch will not "
                "know of it."
            )
        return ""

    def clear_latch(self) -> str:
        """Returns a warning if the robots' latch could not be cleared."""
        try:
            (self.path / "estop").unlink()
            if lasting := self._lasting_latch():
                lasting.clear()
        except FileNotFoundError:  # it was not latched
            pass
        except OSError as error:
            return (
                f"The stored e-stop could not be removed ({error.strerror}), so a new launch will "
                "need a reset too."
            )
        return ""

    def _lasting_latch(self) -> LastingLatch | None:
        """None in another user's run, whose nodes store it: root writes nowhere on their word."""
        file = self.path / "robots.json"
        if self.path.parent.name != f"robot_io-{os.getuid()}" or not file.exists():
            return None
        names = json.loads(file.read_text())
        return LastingLatch(Path(names["folder"]), names["robots"])

    def set_exit_message(self, node: str, message: str) -> None:
        (self.path / f"{node}.error").write_text(message)

    def exit_message(self, node: str) -> str:
        """Why the node could not go on, if it said. Reading removes it."""
        file = self.path / f"{node}.error"
        message = file.read_text() if file.exists() else ""
        file.unlink(missing_ok=True)
        return message

    def note_finished(self) -> None:
        """This process has stopped its devices and closed its files; only DDS is left to close."""
        with contextlib.suppress(OSError):  # on a full disk its exit status must do
            (self.path / f"{os.getpid()}.finished").touch()

    def has_finished(self, pid: int) -> bool:
        return (self.path / f"{pid}.finished").exists()

    def note_dds_segments(self) -> None:
        """Lists this process's Fast DDS files, which a SIGKILL would leave behind."""
        mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
        names = [Path(path).name for path in mapped if path.startswith("/dev/shm/fastrtps_")]
        (self.path / f"{os.getpid()}.dds").write_text("\n".join(names))

    def join(self) -> None:
        self._lock = os.open(self.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)

    def leave(self) -> None:
        """The last process to leave removes everything."""
        if self._lock is not None:
            with _exclusively():
                os.close(self._lock)
                self._lock = None
                self._sweep_if_dead()
                if self._claim:
                    self._claim.close()

    def _sweep_if_dead(self) -> None:
        if _is_locked(self.path):
            return
        for segment in SHARED_MEMORY.glob(f"{self.segment_prefix}*"):
            segment.unlink(missing_ok=True)
        for listing in self.path.glob("*.dds"):
            for name in listing.read_text().split():
                _remove_dead_dds_segment(name)
        shutil.rmtree(self.path, ignore_errors=True)


def _is_running(path: Path) -> bool:
    return os.path.isfile(path / "index.json") and _is_locked(path)


def _is_locked(path: Path) -> bool:
    try:
        probe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(probe)
    return False


def _remove_dead_dds_segment(name: str) -> None:
    """Fast DDS marks a segment as in use by locking a file beside it."""
    locks = [SHARED_MEMORY / f"{name}_el", SHARED_MEMORY / f"{name}_sl"]
    with contextlib.suppress(PermissionError):  # another user's
        if not any(_is_locked(lock) for lock in locks):
            for path in (SHARED_MEMORY / name, SHARED_MEMORY / f"sem.{name}_mutex", *locks):
                path.unlink(missing_ok=True)
