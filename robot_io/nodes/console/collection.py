"""A session of episodes: start, judge, reset the scene, and again, until there are enough."""

import math
from collections.abc import Callable
from pathlib import Path

from robot_io.errors import StationError, suggest
from robot_io.ipc.episodes import labels_of, request_episode
from robot_io.ipc.operator import SYNCHRONIZER, Operator
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.episode_index import EpisodeIndex, Verdict
from robot_io.recording.inspect.verdict import POOR
from robot_io.timing.clock import SECOND, nanoseconds

ACTS = ("start", "success", "failure", "next", "discard", "redo", "wait")
REDO_PAUSE = 3.0
_COUNTED_DOWN = 3  # seconds

Tell = Callable[[str, str], None]
"""Given a cue's name and a sentence."""


class Collection:
    """Its methods wait for the recorder, and may be called from any thread."""

    def __init__(self, plan: Plan, operator: Operator, tell: Tell) -> None:
        self._plan = plan
        self._operator = operator
        self._tell = tell
        self.index = EpisodeIndex(Path(plan.record), self._judged)
        self._lock = self.index.lock
        self._task: str = plan.facts["task"]
        self._current = ""
        self._started = 0
        self._writing: list[str] = []
        self._ours: set[str] = set()
        self._next_at: int | None = None
        self._counted = 0

    def view(self, now: int) -> Message:
        next_at = self._next_at
        return {
            "phase": "recording" if self._current else "ready" if next_at is None else "resetting",
            "name": self._current,
            "seconds": max(now - self._started if next_at is None else next_at - now, 0) / SECOND,
            "good": self.index.good,
            "target": self._plan.episodes,
            "task": self._task,
        }

    def act(self, act: str, task: str | None = None, notes: str = "") -> None:
        if act not in (*ACTS, "label"):
            raise StationError(f'"{act}" is not known. {suggest(act, ACTS)}')
        with self._lock:
            labels = labels_of(self._task if task is None else task, "", notes)
            self._task = labels.get("task", "")
            self.look()
            if act == "next":
                act = "success" if self._current else "start"
            if act == "start":
                self._start()
            elif act in ("success", "failure"):
                name = self._request("stop", labels | {"outcome": act})
                self._tell("stop", f"{name} has ended, as a {act}.")
                self._rest(self._plan.pause)
            elif act in ("discard", "redo"):
                self._tell("discard", f"{self._request('discard', labels)} is discarded.")
                self._rest((self._plan.pause or REDO_PAUSE) if act == "redo" else None)
            elif act == "wait":
                self._rest(None)

    def look(self) -> None:
        with self._lock:
            self.index.look(self._ask_recorder)

    def count_down(self) -> None:
        with self._lock:
            if self._next_at is None:
                return
            left = (self._next_at - self._operator.now()) / SECOND
            if left <= 0 and not self._may_be_enough():
                self._start()
            elif 0 < math.ceil(left) < self._counted:
                self._counted = math.ceil(left)
                self._tell("tick", "")

    def _may_be_enough(self) -> bool:
        """Whether the verdicts to come could reach the target."""
        good = self.index.good
        waiting = len(self.index.unjudged) + len(self._writing)
        return good < self._plan.episodes <= good + waiting

    def _start(self) -> None:
        self._next_at = None
        if (state := self._operator.status()["state"]) != "active":
            raise StationError(f"The station is {state}; enable it before an episode.")
        self._tell("start", f"Recording {self._request('start', labels_of(self._task))}.")

    def _rest(self, seconds: float | None) -> None:
        self._counted = _COUNTED_DOWN + 1
        self._next_at = None if seconds is None else self._operator.now() + nanoseconds(seconds)
        if seconds is not None:
            self._tell("", f"Reset the scene: the next one starts in {seconds:g} s.")

    def _request(self, act: str, labels: dict[str, str]) -> str:
        path = request_episode(self._operator, act, labels)
        self._ask_recorder()
        return path.name

    def _ask_recorder(self) -> list[str]:
        """Episodes may be started and stopped from elsewhere too."""
        reply = self._operator.request(SYNCHRONIZER, {"action": "episodes"})
        self._current = reply["current"]
        self._started = reply["start"]
        self._writing = reply["writing"]
        self._ours.update(self._writing)
        if self._current:
            self._next_at = None
        return reply["writing"]

    def _judged(self, name: str, verdict: Verdict) -> None:
        if name in self._ours:
            good = self.index.good
            target = self._plan.episodes
            poor = verdict.verdict == POOR
            count = f"{good} of {target}" if target else f"{good} so far"
            words = " ".join([f"{name} is {verdict.verdict} ({count}).", *verdict.reasons[:1]])
            self._tell("poor" if poor else "good", words)
            if good == target and not poor:
                self._next_at = None
                self._tell("done", f"That makes {target}. The episodes are in {self._plan.record}.")
