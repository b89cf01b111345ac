"""The episodes in a recording folder, with their verdicts and labels."""

import contextlib
import os
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import msgspec

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.ipc.sockets import Message
from robot_io.nodes.console.listing import Entry, Listing
from robot_io.nodes.console.oddities import Take, Traits, oddities
from robot_io.nodes.console.worker import Worker
from robot_io.recording.format.labels import Labels, is_discarded, read_labels, set_labels
from robot_io.recording.inspect.selection import refusals
from robot_io.recording.inspect.verdict import POOR
from robot_io.timing import clock

CACHE = ".verdicts.json"
"""So that a full folder need not be read again by the next session."""
JUDGING = "judging"
DISCARDED = "discarded"
_SAVING_PERIOD = 10 * clock.SECOND


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """What `judge` made of an episode, and of which version of its files."""

    version: tuple[int, ...]
    samples: int
    verdict: str
    reasons: list[str]
    left_out: str
    layout: str = ""
    duration: float = 0.0
    task: str = ""
    outcome: str = ""
    notes: str = ""
    trim: tuple[float, float | None] | None = None
    discarded: bool = False
    unfinished: bool = False
    recording: bool = False
    traits: Traits = Traits()
    summary: str = ""


_UNKNOWN = Verdict(version=(), samples=0, verdict=JUDGING, reasons=[], left_out=JUDGING)


class EpisodeIndex:
    """A thread has the episodes judged, the latest change first, and tells `judged` of each row.

    Its methods may be called from any thread.
    """

    def __init__(
        self,
        folder: Path,
        writing: Callable[[], Collection[str]] = tuple,
        judged: Callable[[Message], None] = lambda row: None,
    ) -> None:
        """`writing` names the episodes whose bags are still open."""
        self._ask_writing = writing
        self._cache = folder / CACHE
        self._listing = Listing(folder)
        self._judged = judged
        self._entries: dict[str, Entry] = {}
        self._writing: Collection[str] = ()
        self._verdicts: dict[str, Verdict] = {}
        self._labels: dict[str, Labels] = {}
        """Of those that wait for their verdict."""
        self._worker = Worker(niceness=19)
        self._work = threading.Event()
        self._closed = False
        self.lock = threading.RLock()
        """While it is held, no verdict comes in."""
        self.rows: dict[str, Message] = {}
        """What a page lists, in the order of the names. It is replaced at each change."""
        self.good = 0
        """How many an export would take."""
        self.unjudged: list[str] = []
        with contextlib.suppress(OSError, msgspec.MsgspecError, RecursionError):
            self._verdicts = msgspec.json.decode(self._cache.read_bytes(), type=dict[str, Verdict])
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def look(self) -> None:
        """Notices changes on the disk."""
        with self.lock:
            entries = self._listing.entries()
            self._writing = self._ask_writing()  # afterwards, or a new one could pass for closed
            entries = {name: entry for name, entry in entries.items() if name not in self._writing}
            if entries != self._entries:
                self._replace(entries)
            if self.unjudged or self._writing:  # the worker is then ready by the episode's end
                self._work.set()

    def entry(self, name: str) -> Entry:
        entry = self._entries.get(name)
        if entry is None:
            raise InputError(f"There is no episode {name} in this folder, or it is still open.")
        return entry

    def label(self, name: str, changes: dict[str, Any]) -> None:
        """`changes` are fields of `Labels`. The episode may be one that is being recorded."""
        with self.lock:
            self.look()
            if name not in self._writing:
                set_labels(self.entry(name).path, **changes)
            elif "discarded" in changes:  # the recorder may be about to move it
                raise InputError(f"{name} is still being saved. Try again in a moment.")
            else:
                set_labels(self._listing.folder / name, **changes)
            self.look()

    def close(self) -> None:
        self._closed = True
        self._work.set()
        self._worker.close()
        self._thread.join(1)

    def _replace(self, entries: dict[str, Entry]) -> None:
        for name, entry in entries.items():
            if entry != self._entries.get(name):
                self._labels.pop(name, None)
        self._entries = entries
        self._update()

    def _update(self) -> None:
        entries = self._entries
        verdicts = {name: self._verdicts.get(name, _UNKNOWN) for name in entries}
        self.unjudged = [
            name for name in entries if verdicts[name].version != entries[name].version
        ]
        for name in self.unjudged:
            verdicts[name] = self._with_new_labels(name, verdicts[name])
        left_out = refusals((verdict.left_out, verdict.layout) for verdict in verdicts.values())
        odd = oddities(
            {
                name: Take(verdict.task, verdict.duration, verdict.traits)
                for name, verdict in verdicts.items()
                if verdict.summary and not verdict.discarded
            }
        )
        self.good = left_out.count("")
        self.rows = {
            name: _row(name, verdicts[name], reason, odd.get(name, []))
            for name, reason in sorted(zip(verdicts, left_out, strict=True))
        }

    def _with_new_labels(self, name: str, old: Verdict) -> Verdict:
        """What was typed shows at once, although its verdict must wait."""
        path = self._entries[name].path
        if name not in self._labels:
            self._labels[name] = Labels()
            with contextlib.suppress(InputError):  # its verdict will say why
                self._labels[name] = read_labels(path)
        labels = self._labels[name]
        discarded = is_discarded(path, labels)
        return msgspec.structs.replace(
            old,
            **labels.texts,
            verdict=JUDGING,
            trim=labels.trim,
            discarded=discarded,
            left_out=DISCARDED if discarded else old.left_out,
        )

    def _run(self) -> None:
        while self._work.wait() and not self._closed:
            self._work.clear()
            with contextlib.suppress(InputError):  # it has just been closed
                self._worker.start()
            saved_at = clock.now()
            while self._judge_next():
                if not self.unjudged or clock.now() - saved_at > _SAVING_PERIOD:
                    self._save()
                    saved_at = clock.now()

    def _judge_next(self) -> bool:
        """Returns whether there was one."""
        with self.lock:
            if self._closed or not self.unjudged:
                return False
            name = max(self.unjudged, key=lambda name: self._entries[name].changed)
            entry = self._entries[name]
        verdict = self._judge(entry, self._verdicts.get(name, _UNKNOWN))
        with self.lock:
            if self._closed:
                return False
            if entry.is_current():
                self._verdicts[name] = verdict
                self._update()
                if name in self.rows:
                    self._judged(self.rows[name])
            elif self._entries.get(name) == entry:  # it changed meanwhile, or was moved
                entries = self._entries | {name: Entry.of(entry.path, entry.labels)}
                self._replace({key: value for key, value in entries.items() if value.exists})
        return True

    def _judge(self, entry: Entry, old: Verdict) -> Verdict:
        samples = entry.samples()
        earlier = old.summary if old.samples == samples and not old.recording else ""
        try:
            fields = self._worker.call("judge", os.fsencode(entry.path), earlier)
        except InputError as error:
            fields = {"verdict": POOR, "reasons": [str(error)], "left_out": str(error)}
            with contextlib.suppress(InputError):
                labels = read_labels(entry.path)
                fields |= {**labels.texts, "discarded": is_discarded(entry.path, labels)}
        known = {"version": entry.version, "samples": samples}
        return msgspec.convert(
            {"traits": msgspec.to_builtins(old.traits), **fields, **known}, Verdict
        )

    def _save(self) -> None:
        with self.lock:
            settled = {
                name: verdict
                for name, verdict in self._verdicts.items()
                if name in self._entries and verdict.summary and not verdict.recording
            }
        with contextlib.suppress(OSError, InputError):  # the folder may be read-only
            if self._cache.is_symlink():  # a folder from elsewhere must not steer what we write
                self._cache.unlink()
            write_whole(self._cache, msgspec.json.encode(settled))


def _row(name: str, verdict: Verdict, left_out: str, odd: list[str]) -> Message:
    word = verdict.verdict
    reasons = verdict.reasons
    if word == JUDGING:
        reasons = []
    elif verdict.discarded:
        word = DISCARDED
        reasons = []
    elif left_out and word != POOR:  # sound in itself, but no export would take it
        word = POOR
        reasons = [left_out]
    return {
        "name": name,
        "verdict": word,
        "reasons": reasons,
        "odd": odd,
        "duration": verdict.duration,
        "task": verdict.task,
        "outcome": verdict.outcome,
        "notes": verdict.notes,
        "trim": verdict.trim,
        "discarded": verdict.discarded,
        "unfinished": verdict.unfinished,
    }
