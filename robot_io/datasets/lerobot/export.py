"""Chooses the episodes, has each written as a part, and makes a dataset of the parts."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import asdict, fields, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import yaml

from robot_io.datasets.lerobot import parts
from robot_io.datasets.lerobot.dataset import Dataset
from robot_io.datasets.lerobot.features import Layout
from robot_io.datasets.lerobot.options import Execution, Options
from robot_io.datasets.lerobot.parts import Candidate, Job, Part
from robot_io.datasets.lerobot.reading import PROVENANCE, StoredDataset
from robot_io.datasets.lerobot.workspace import Workspace
from robot_io.datasets.workers import cores, executor_for
from robot_io.errors import InputError
from robot_io.recording.inspect.selection import refusals
from robot_io.recording.inspect.verdict import MOST_STALE
from robot_io.recording.read.finding import files_in
from robot_io.recording.read.opening import TopicMapping
from robot_io.recording.write.provenance import storable

MANIFEST = "meta/robot_io_policy.yaml"
_ADVICE = "# For a policy trained on this dataset. Set `model`, and remove unused inputs.\n"
_WORTH_WORKERS = 2.0  # seconds of work; the next three estimate those
_SECONDS_A_BYTE = 1e-7
_SECONDS_A_FRAME = 1e-3
_SECONDS_A_PIXEL = 2e-8
_EXAMINING = 0.1  # its share of an episode's progress
_PER_RUN = ("task", "include_poor")
"""The options that may differ from one appending to the next."""


def export_dataset(
    paths: Sequence[Path],
    out: Path,
    options: Options,
    progress: Callable[[float], None],
    mapping: TopicMapping = TopicMapping(),  # noqa: B008 - it is frozen, as is the next
    execution: Execution = Execution(),  # noqa: B008
) -> dict[str, Any]:
    """`progress` is told how many episodes are done, in fractions."""
    out = out.resolve()
    workspace = Workspace(out)
    try:
        with workspace.claimed(), _Workers(execution, len(paths)) as workers:
            earlier = None if workspace.is_empty() else _earlier_export(out, execution)
            export = _Export(workspace, earlier, options, mapping, progress)
            report = export.run(paths, workers)
    except OSError as error:
        raise InputError(f"{out} can't be written: {error.strerror or error}.") from None
    return {"path": str(out), "manifest": str(out / MANIFEST), **report}


class _Workers(contextlib.ExitStack):
    """They are started only once there is enough work to pay for their start."""

    def __init__(self, execution: Execution, episodes: int) -> None:
        super().__init__()
        self._execution = execution
        self.count = min(execution.workers or cores(), episodes)
        self._executor: Executor | None = None

    def executor(self, seconds: float) -> Executor | None:
        """None if this process is to do the work, which takes a core about so many seconds."""
        execution = self._execution
        is_wanted = self.count > 1 and (execution.workers or seconds > _WORTH_WORKERS)
        if self._executor is None and (is_wanted or execution.cluster):
            self._executor = self.enter_context(executor_for(self.count, execution.cluster))
        return self._executor


def _seconds_to_write(candidate: Candidate, fps: int) -> float:
    devices = candidate.metadata["devices"].values()
    pixels = sum(device["size"][0] * device["size"][1] for device in devices)
    return candidate.duration * fps * (_SECONDS_A_FRAME + pixels * _SECONDS_A_PIXEL)


def _size_of(paths: Sequence[Path]) -> int:
    size = 0
    for path in paths:
        with contextlib.suppress(OSError):  # examining it says why
            size += sum(
                file.stat().st_size for file in (files_in(path) if path.is_dir() else [path])
            )
    return size


def _earlier_export(out: Path, execution: Execution) -> StoredDataset:
    is_ours = (out / PROVENANCE).is_file()
    if not (execution.append and is_ours):
        if execution.append:
            raise InputError(f"--append: {out} is no dataset that robot_io exported.")
        remedy = "Name a new folder" + (", or give --append." if is_ours else ".")
        raise InputError(f"{out} exists, and is never overwritten. {remedy}")
    stored = StoredDataset(out)
    if len(stored.provenance.get("episodes", ())) != len(stored.episodes):
        raise InputError(f"--append: another tool has changed {out}. Export to a new folder.")
    return stored


class _Export:
    """One run. `earlier` is the dataset that it appends to."""

    def __init__(
        self,
        workspace: Workspace,
        earlier: StoredDataset | None,
        options: Options,
        mapping: TopicMapping,
        progress: Callable[[float], None],
    ) -> None:
        self._workspace = workspace
        self._earlier = earlier
        self._stored = earlier.provenance if earlier else {}
        self._options = _as_before(options, self._stored) if earlier else options
        self._mapping = mapping
        self._progress = progress
        self._done = 0.0
        self._notes: dict[str, None] = {}
        self._resumed = 0

    def run(self, paths: Sequence[Path], workers: _Workers) -> dict[str, Any]:
        executor = workers.executor(_size_of(paths) * _SECONDS_A_BYTE)
        candidates = self._not_yet_exported(self._examine(paths, executor))
        taken = self._choose(candidates)
        written: list[tuple[Candidate, Path, Part]] = []
        layout = None
        if taken:
            layout = self._layout(taken[0])
            executor = workers.executor(sum(_seconds_to_write(c, layout.fps) for c in taken))
            at_once = min(workers.count, len(taken)) if executor else 1
            threads = max(cores() // at_once, 1)
            jobs = [self._job(candidate, layout, threads) for candidate in taken]
            self._advance((1 - _EXAMINING) * (len(paths) - len(taken)))
            written = self._matching(taken, jobs, self._write(taken, jobs, executor))
        left_out = [{"path": str(c.path), "reason": c.left_out} for c in candidates if c.left_out]
        if written and layout:
            report = self._assemble(written, layout, left_out)
        elif self._earlier:
            report = self._stored | {"left_out": left_out}
        else:
            self._workspace.drop_parts()
            reasons = "".join(f"\n{item['path']}: {item['reason']}" for item in left_out)
            shown = "".join(c if c.isprintable() or c == "\n" else " " for c in reasons)
            raise InputError(f"No episode could be exported.{shown}")
        self._progress(len(paths))
        return report | {
            "added": len(written),
            "resumed": self._resumed,
            "notes": list(self._notes),
        }

    def _advance(self, share: float) -> None:
        self._done += share
        self._progress(self._done)

    def _examine(self, paths: Sequence[Path], executor: Executor | None) -> list[Candidate]:
        examine = partial(parts.examine, mapping=self._mapping, options=self._options)
        absolute = [path.absolute() for path in paths]  # a cluster has another working folder
        candidates = []
        run: Any = executor.map if executor else map
        for path, candidate in zip(paths, run(examine, absolute), strict=True):
            candidates.append(replace(candidate, path=path))
            self._advance(_EXAMINING)
        return candidates

    def _not_yet_exported(self, candidates: list[Candidate]) -> list[Candidate]:
        stored = self._stored.get("episodes", [])
        known = {
            episode.get("identity") or str(Path(episode["path"]).resolve()): episode
            for episode in stored
        }
        fresh = []
        for candidate in candidates:
            episode = known.get(candidate.identity) or known.get(str(candidate.path.resolve()))
            if episode is None:
                fresh.append(candidate)
            elif episode.get("labels", candidate.labels) != candidate.labels:
                self._note(
                    f"{candidate.path} is in the dataset with its old labels. To change or drop "
                    "it there, export to a new folder."
                )
        return fresh

    def _choose(self, candidates: list[Candidate]) -> list[Candidate]:
        standings = [(candidate.left_out, candidate.layout) for candidate in candidates]
        before = [("", self._stored["devices"])] if "devices" in self._stored else []
        reasons = refusals(before + standings)[len(before) :]
        for candidate, reason in zip(candidates, reasons, strict=True):
            candidate.left_out = reason
        return [candidate for candidate in candidates if not candidate.left_out]

    def _layout(self, first: Candidate) -> Layout:
        if "layout" in self._stored:
            return Layout(**self._stored["layout"])
        return Layout.of(first.metadata, self._options.fps)

    def _job(self, candidate: Candidate, layout: Layout, threads: int) -> Job:
        """A part's folder is named after all that decides its content."""
        station = self._mapping.station
        decisive = (
            version("robot_io"),
            candidate.identity,
            candidate.provenance.get("trim"),
            layout,
            replace(self._options, task="", include_poor=False),
            self._mapping.sources,
            station and (station.devices, station.connections, station.compiled_model),
            str(candidate.path.resolve()),
        )
        name = hashlib.sha256(msgspec.json.encode(decisive, enc_hook=str)).hexdigest()[:24]
        folder = self._workspace.parts / name
        return Job(candidate.path.absolute(), folder, self._mapping, layout, self._options, threads)

    def _write(
        self, taken: list[Candidate], jobs: list[Job], executor: Executor | None
    ) -> list[Part]:
        share = 1 - _EXAMINING
        made = {
            at: part for at, job in enumerate(jobs) if (part := parts.finished_part(job.folder))
        }
        self._resumed = len(made)
        self._advance(share * len(made))
        waiting = [at for at in range(len(jobs)) if at not in made]
        if executor:
            waiting.sort(key=lambda at: -taken[at].duration)  # so that none is left running alone
            futures = {executor.submit(parts.write_part, jobs[at]): at for at in waiting}
            for future in as_completed(futures):
                made[futures[future]] = future.result()
                self._advance(share)
        else:
            for at in waiting:
                made[at] = parts.write_part(jobs[at], self._within(taken[at].duration))
                self._advance(share)
        return [made[at] for at in range(len(jobs))]

    def _within(self, duration: float) -> Callable[[float], None]:
        share = 1 - _EXAMINING
        return lambda time: self._progress(self._done + share * min(time / max(duration, 1e-3), 1))

    def _matching(
        self, taken: list[Candidate], jobs: list[Job], made: list[Part]
    ) -> list[tuple[Candidate, Path, Part]]:
        """Those whose features are the first one's."""
        declared = self._earlier.features if self._earlier else None
        ends = _closed_ends(self._stored["episodes"][0]["scaling"]) if self._earlier else None
        matching = []
        for candidate, job, part in zip(taken, jobs, made, strict=True):
            candidate.left_out = part.refusal or self._too_stale(candidate, part)
            if candidate.left_out:
                continue
            declared = declared or part.declared
            ends = ends or _closed_ends(part.scaling)
            keys = sorted(declared.keys() | part.declared.keys())
            if other := [key for key in keys if declared.get(key) != part.declared.get(key)]:
                candidate.left_out = f"Its {other[0]} does not match that of the first episode."
            elif _closed_ends(part.scaling) != ends:
                candidate.left_out = (
                    "Its gripper is closed at another end than the first episode's."
                )
            else:
                matching.append((candidate, job.folder, part))
        return matching

    def _too_stale(self, candidate: Candidate, part: Part) -> str:
        """That another tool's images are damaged shows only once they have been decoded."""
        is_poor = candidate.is_foreign and part.stale > MOST_STALE * part.length
        if not is_poor or self._options.include_poor:
            return ""
        count = f"{part.stale} of its {part.length} frames"
        return f"In {count}, a stream has no message that can be read. (--include-poor takes it.)"

    def _assemble(
        self, written: list[tuple[Candidate, Path, Part]], layout: Layout, left_out: list[Any]
    ) -> dict[str, Any]:
        first, _, sample = written[0]
        draft = self._workspace.draft
        robot = first.provenance.get("station")
        if self._earlier:
            shutil.copytree(
                self._earlier.root / "meta", draft / "meta"
            )  # with the user's own files
            dataset = Dataset(draft, self._earlier.features, layout.fps, self._earlier.robot)
            dataset.begin_with(self._earlier)
        else:
            dataset = Dataset(draft, sample.declared, layout.fps, robot)
        episodes = list(self._stored.get("episodes", ()))
        truth = dict.fromkeys(self._stored.get("simulator_truth", ()))
        without_task = 0
        for candidate, folder, part in written:
            task = candidate.provenance.get("task") or storable(self._options.task)
            dataset.add_episode(folder, part, task)
            episodes.append(
                {
                    "path": str(candidate.path),
                    **candidate.provenance,
                    "frames": part.length,
                    "scaling": part.scaling,
                    "identity": candidate.identity,
                    "labels": candidate.labels,
                }
            )
            truth |= dict.fromkeys(part.simulator_truth)
            self._notes |= dict.fromkeys(candidate.notes)
            if not task:
                without_task += 1
        if without_task:
            self._note(
                f"There is no task description in {without_task} of the episodes. "
                "Give one with --task, or with `robot-io label`."
            )
        dataset.finish()
        report = asdict(self._options) | {
            "fps": layout.fps,
            "frames": dataset.frames,
            "episodes": episodes,
            "left_out": left_out,
            "simulator_truth": list(truth),
            "layout": asdict(layout),
            "devices": first.layout,
        }
        if "gripper_ends" in sample.manifest:
            report["gripper_ends"] = sample.manifest["gripper_ends"]
        (draft / PROVENANCE).write_text(json.dumps(report, indent=2))
        if not (draft / MANIFEST).exists():  # else the user may have edited it
            manifest = yaml.safe_dump(
                sample.manifest, sort_keys=False, default_flow_style=None, width=100
            )
            (draft / MANIFEST).write_text(_ADVICE + manifest)
        self._workspace.commit()
        return report

    def _note(self, text: str) -> None:
        self._notes[text] = None


def _closed_ends(scaling: list[Any]) -> list[bool]:
    """Which joints are a gripper's that is closed at its upper limit."""
    return [scale < 0 for _, scale in scaling]


def _as_before(options: Options, stored: dict[str, Any]) -> Options:
    """A dataset keeps the options that it was begun with."""
    changes: dict[str, Any] = {}
    for field in fields(Options):
        if field.name in _PER_RUN:
            continue
        before = stored.get(field.name, field.default)
        before = tuple(before) if isinstance(before, list) else before
        if getattr(options, field.name) not in (field.default, before):
            shown = ", ".join(before) if isinstance(before, tuple) else before
            raise InputError(
                f"--append: the dataset has another --{field.name} ({shown or 'none'}). "
                "Leave the option out, or export to a new folder."
            )
        changes[field.name] = before
    return replace(options, **changes)
