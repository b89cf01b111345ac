"""A session of episodes: start, judge, reset the scene, and again, until there are enough."""

import contextlib
import math
from pathlib import Path
from typing import Protocol

from robot_io.errors import StationError, suggest
from robot_io.ipc.episodes import labels_of, request_episode
from robot_io.ipc.operator import SYNCHRONIZER, TELEOP, Operator
from robot_io.ipc.scene import reset_scene
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.episode_index import DISCARDED, EpisodeIndex
from robot_io.recording.inspect.verdict import POOR
from robot_io.timing.clock import SECOND, nanoseconds

ACTS = ("start", "success", "failure", "next", "discard", "redo", "wait")
REDO_PAUSE = 3.0
BOUNCE = SECOND * 4 // 10
"""An ending this soon after the start is the second half of a double click, or of a pedal's."""
_ENDINGS = ("success", "failure", "discard", "redo")
_COUNTED_DOWN = 3  # seconds
_LOOK_PERIOD = SECOND


class Tell(Protocol):
    """Gives the operator a sentence, the name of a sound, and the episode that it is about."""

    def __call__(self, cue: str, text: str, episode: str = "") -> None: ...


class Collection:
    """Its methods wait for the recorder, and may be called from any thread."""

    def __init__(self, plan: Plan, operator: Operator, tell: Tell) -> None:
        self._plan = plan
        self._operator = operator
        self._tell = tell
        self.index = EpisodeIndex(Path(plan.record), self._open_episodes, self._judged)
        self.between = plan.between.split(",") if plan.between else []
        """What follows each episode: `home`, `reset`, or both."""
        self._lock = self.index.lock
        self._task: str = plan.metadata["task"]
        self._current = ""
        self._last = ""
        self._started = 0
        self._writing: list[str] = []
        self._unannounced: set[str] = set()
        self._steps: list[str] = []
        """What is still to do before the next episode: `home`, `arrive` and `reset`."""
        self._next_at: int | None = None
        self._start_is_asked = False
        self._counted = 0
        self._looked_at = -_LOOK_PERIOD
        self._seen_writing: list[str] = []

    @property
    def is_recording(self) -> bool:
        return bool(self._current)

    def view(self, now: int) -> Message:
        next_at = self._next_at
        if self._current:
            phase = "recording"
            elapsed = now - self._started
        elif next_at is not None or self._steps:
            phase = "resetting"
            elapsed = (next_at or now) - now
        else:
            phase = "ready"
            elapsed = 0
        return {
            "phase": phase,
            "step": next(iter(self._steps), ""),
            "name": self._current,
            "last": self._last,
            "seconds": max(elapsed, 0) / SECOND,
            "good": self.index.good,
            "target": self._plan.episodes,
            "task": self._task,
            "between": self.between,
        }

    def act(self, act: str, task: str | None = None, episode: str = "") -> None:
        """The act `describe` only sets the task description. `episode` is the one that the
        operator was shown: an ending or a discard that is meant for it never lands on the next."""
        if act not in (*ACTS, "describe"):
            raise StationError(f'"{act}" is not known. {suggest(act, ACTS)}')
        with self._lock:
            if task is not None:
                self._task = labels_of(task.strip()).get("task", "")
            self._ask_recorder()
            if act in _ENDINGS and episode not in ("", self._last):
                raise StationError(
                    f"That was meant for {episode}, but {self._last} has started since. "
                    "Nothing was changed."
                )
            if act == "next":
                act = "success" if self._current else "start"
            if act == "start":
                self._start_when_ready()
            elif act in ("success", "failure"):
                self._end(act)
            elif act in ("discard", "redo"):
                self._discard(again=act == "redo")
            elif act == "wait":
                self._pause(None)

    def look(self) -> None:
        """Episodes may be started, stopped and labelled from elsewhere too."""
        with self._lock:
            self._ask_recorder()
            now = self._operator.now()
            if self._writing != self._seen_writing or now - self._looked_at >= _LOOK_PERIOD:
                self._looked_at = now
                self.index.look()

    def advance(self) -> None:
        """Takes the next step between two episodes, and counts down."""
        with self._lock:
            try:
                self._take_step()
            except StationError:
                self._steps = []
                self._pause(None)
                raise
            if self._next_at is None:
                return
            if self._has_enough() and not self._start_is_asked:
                self._pause(None)
                return
            left = (self._next_at - self._operator.now()) / SECOND
            if left > 0:
                if math.ceil(left) < self._counted:
                    self._counted = math.ceil(left)
                    self._tell("tick", "")
            elif not self._steps and (self._start_is_asked or not self._may_have_enough()):
                self._start()

    def _take_step(self) -> None:
        if not self._steps:
            return
        step = self._steps[0]
        if step == "home":
            self._operator.request(TELEOP, {"action": "home"})
        elif step == "arrive":
            homing = self._operator.request(TELEOP, {"action": "homing"})
            if homing["moving"]:
                return
            if homing["problem"]:
                raise StationError(homing["problem"])
        else:
            reset_scene(self._operator)
        self._steps = self._steps[1:]

    def _has_enough(self) -> bool:
        return 0 < self._plan.episodes <= self.index.good

    def _may_have_enough(self) -> bool:
        """Whether the verdicts to come could reach the target."""
        waiting = {*self.index.unjudged, *self._writing, *self._seen_writing}
        return 0 < self._plan.episodes <= self.index.good + len(waiting)

    def _start_when_ready(self) -> None:
        if self._steps:  # the move home must not be part of the episode
            self._next_at = self._operator.now()
            self._start_is_asked = True
        else:
            self._start()

    def _start(self) -> None:
        self._pause(None)
        state = self._operator.status()["state"]
        if state != "active":
            raise StationError(f"The station is {state}; enable it before an episode.")
        name = self._request("start", labels_of(self._task))
        advice = "" if self._task else " It has no task description: give one with task:=."
        self._tell("start", f"Recording {name}.{advice}", name)

    def _end(self, outcome: str) -> None:
        if self._current and self._operator.now() - self._started < BOUNCE:
            return
        name = self._request("stop", labels_of(self._task, outcome))
        self._tell("stop", f"{name} has ended, as a {outcome}.", name)
        self._plan_steps()
        self._pause(None if self._has_enough() else self._plan.pause)

    def _discard(self, again: bool) -> None:
        was_recording = self.is_recording
        name = self._request("discard", labels_of(self._task))
        self._tell("discard", f"{name} is discarded.", name)
        if was_recording:
            self._plan_steps()
        self._pause((self._plan.pause or REDO_PAUSE) if again else None)
        self._start_is_asked = again

    def _plan_steps(self) -> None:
        steps = ["home", "arrive"] if "home" in self.between else []
        self._steps = [*steps, "reset"] if "reset" in self.between else steps

    def _pause(self, seconds: float | None) -> None:
        """With None, the next episode waits for the operator."""
        self._counted = _COUNTED_DOWN + 1
        self._start_is_asked = False
        self._next_at = None if seconds is None else self._operator.now() + nanoseconds(seconds)
        if seconds is not None:
            self._tell("", f"Reset the scene: the next one starts in {seconds:g} s.")

    def _request(self, act: str, labels: dict[str, str]) -> str:
        name = request_episode(self._operator, act, labels).name
        self._ask_recorder()
        self._looked_at = -_LOOK_PERIOD
        return name

    def _ask_recorder(self) -> None:
        reply = self._operator.request(SYNCHRONIZER, {"action": "episodes"})
        self._current = reply["current"]
        self._started = reply["start"]
        self._writing = reply["writing"]
        self._unannounced.update(self._writing)
        if self._current:
            self._last = self._current
            self._steps = []
            self._next_at = None

    def _open_episodes(self) -> list[str]:
        with contextlib.suppress(StationError):  # the recorder is not up; the status says so
            self._ask_recorder()
        self._seen_writing = self._writing
        return self._writing

    def _judged(self, row: Message) -> None:
        name = row["name"]
        if name not in self._unannounced:
            return
        self._unannounced.remove(name)
        if row["verdict"] == DISCARDED:
            return
        good = self.index.good
        target = self._plan.episodes
        is_poor = row["verdict"] == POOR
        count = f"{good} of {target}" if target else f"{good} so far"
        words = " ".join([f"{name} is {row['verdict']} ({count}).", *row["reasons"][:1]])
        self._tell("poor" if is_poor else "good", words, name)
        if self._has_enough() and not is_poor:
            self._tell("done", f"That makes {good}. The episodes are in {self._plan.record}.")
