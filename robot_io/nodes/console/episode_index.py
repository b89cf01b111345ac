"""The episodes in the recording folder, and their verdicts."""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec

from robot_io.recording.format.folders import DISCARDED
from robot_io.recording.inspect.verdict import POOR

CACHE = ".verdicts.json"
"""So that a session which goes on with a full folder need not read it all again."""


class Verdict(msgspec.Struct, frozen=True):
    verdict: str
    reasons: list[str]
    duration: float = 0.0
    task: str = ""
    outcome: str = ""
    notes: str = ""
    modified: int = 0


class EpisodeIndex:
    """A thread has the episodes judged, the newest first, and tells `judged` of each."""

    def __init__(self, folder: Path, judged: Callable[[str, Verdict], None]) -> None:
        self._folder = folder
        self._judged = judged
        self._kept: list[str] = []
        self._discarded: list[str] = []
        self._verdicts: dict[str, Verdict] = {}
        self._judge: subprocess.Popen[str] | None = None
        self._work = threading.Event()
        self.lock = threading.RLock()
        """While it is held, no verdict comes in."""
        self.version = 0
        """Grows with every change."""
        with contextlib.suppress(OSError, msgspec.MsgspecError, RecursionError):
            cached = msgspec.json.decode((folder / CACHE).read_bytes(), type=dict[str, Verdict])
            self._verdicts = {n: v for n, v in cached.items() if v.modified == self._modified(n)}
        self._closed = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def good(self) -> int:
        """How many an export would take."""
        verdicts = (self._verdicts.get(name) for name in self._kept)
        return sum(verdict is not None and verdict.verdict != POOR for verdict in verdicts)

    @property
    def unjudged(self) -> list[str]:
        return [name for name in self._kept if name not in self._verdicts]

    def rows(self) -> list[dict[str, object]]:
        rows = {name: {"verdict": "discarded"} for name in self._discarded}
        for name in self._kept:
            verdict = self._verdicts.get(name)
            rows[name] = msgspec.structs.asdict(verdict) if verdict else {"verdict": "judging"}
        return [{"name": name, **rows[name]} for name in sorted(rows, reverse=True)]

    def look(self, writing: Callable[[], Collection[str]]) -> None:
        """`writing` is asked afterwards, so that no episode passes for closed as it begins."""
        kept = _episodes_in(self._folder)
        discarded = _episodes_in(self._folder / DISCARDED)
        unfinished = writing()
        kept = [name for name in kept if name not in unfinished and self._modified(name)]
        if (kept, discarded) != (self._kept, self._discarded):
            self._verdicts = {n: v for n, v in self._verdicts.copy().items() if n in kept}
            self._kept, self._discarded, self.version = kept, discarded, self.version + 1
        if self.unjudged or (unfinished and self._judge is None):  # it is ready by the first end
            self._work.set()

    def close(self) -> None:
        self._kept = []
        self._closed = True
        self._work.set()
        self._thread.join(0.1)
        if judge := self._judge:
            judge.kill()
            judge.wait()

    def _run(self) -> None:
        while self._work.wait() and not self._closed:
            self._work.clear()
            self._started()
            while waiting := self.unjudged:
                verdict = self._ask(name := waiting[-1])
                if name in self._kept and self._modified(name):  # else it was moved meanwhile
                    with self.lock:
                        self._verdicts[name], self.version = verdict, self.version + 1
                        self._judged(name, verdict)
                    with contextlib.suppress(OSError):
                        (self._folder / CACHE).write_bytes(msgspec.json.encode(self._verdicts))
                else:
                    break

    def _started(self) -> "subprocess.Popen[str]":
        if self._judge is None or self._judge.poll() is not None:
            command = [sys.executable, "-m", "robot_io.nodes.console.judge"]
            pipe = subprocess.PIPE
            self._judge = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._judge.pid, 19)
        return self._judge

    def _ask(self, name: str) -> Verdict:
        judge = self._started()
        modified = self._modified(name)
        try:
            print(json.dumps(str(self._folder / name)), file=judge.stdin, flush=True)
            answer = msgspec.json.decode(next(judge.stdout or iter(()), ""), type=Verdict)
        except (OSError, msgspec.MsgspecError):
            return Verdict(POOR, ["It could not be read. `robot-io inspect` says why."])
        return msgspec.structs.replace(answer, modified=modified)

    def _modified(self, name: str) -> int:
        """Zero if it is not there."""
        try:
            return (self._folder / name).stat().st_mtime_ns
        except (OSError, ValueError):
            return 0


def _episodes_in(folder: Path) -> list[str]:
    try:
        return sorted(p.name for p in folder.iterdir() if re.fullmatch(r"episode_[0-9]+", p.name))
    except OSError:
        return []
