"""Chooses the episodes, and writes the dataset whole or not at all."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import av
import yaml

from robot_io.datasets.lerobot.dataset import Dataset
from robot_io.datasets.lerobot.features import Features
from robot_io.errors import InputError
from robot_io.files.atomic import abandoned_drafts, draft_folder
from robot_io.recording.inspect.selection import why_left_out
from robot_io.recording.inspect.summary import summary_of
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.frames import Frame, frames_of
from robot_io.recording.write.provenance import storable

MANIFEST = "meta/robot_io_policy.yaml"
PROVENANCE = "meta/robot_io.json"
_DATASET = "dataset"
_MOVED = ".moved"
_KEPT = ("path", "station", "outcome", "notes", "seed", "policy_sha256", "verdict", "reasons")


@dataclass(frozen=True)
class Options:
    fps: int | None = None
    units: str = "si"
    action: str = "command"
    task: str = ""
    include_poor: bool = False


def export_dataset(
    paths: Sequence[Path], out: Path, options: Options, progress: Callable[[float], None]
) -> dict[str, Any]:
    """`progress` is told how many episodes are done, in fractions."""
    out = out.resolve()
    there = os.path.isdir(out)  # then it is kept: it may be a mount point, or the working folder
    try:
        if there:
            _clear_killed_exports(out)
        if out.exists() and (not there or any(out.iterdir())):
            raise InputError(f"{out} exists, and is never overwritten. Name a new folder.")
        with draft_folder(out if there else out.parent, out.name) as folder:
            (draft := folder / _DATASET).mkdir()
            report = _Export(draft, options, progress).run(paths)
            if there:
                _move_parts(draft, out)
            else:
                draft.rename(out)
    except (OSError, av.FFmpegError) as error:
        raise InputError(f"{out} can't be written: {error.strerror or error}.") from None
    return {"path": str(out), "manifest": str(out / MANIFEST), **report}


def _move_parts(draft: Path, out: Path) -> None:
    """`meta` goes last, since with it the folder is a dataset."""
    for part in sorted(draft.iterdir(), key=lambda part: part.name == "meta"):
        (draft.parent / f"{part.name}{_MOVED}").touch()
        part.rename(out / part.name)


def _clear_killed_exports(out: Path) -> None:
    for folder in abandoned_drafts(out, out.name):
        if (folder / _DATASET / "meta").exists():  # so it was not finished
            for mark in folder.glob(f"*{_MOVED}"):
                if not (folder / _DATASET / mark.stem).exists():
                    shutil.rmtree(out / mark.stem, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)


class _Export:
    def __init__(self, root: Path, options: Options, progress: Callable[[float], None]) -> None:
        self._root = root
        self._options = options
        self._progress = progress
        self._dataset: Dataset | None = None

    def run(self, paths: Sequence[Path]) -> dict[str, Any]:
        episodes = []
        left_out = []
        for done, path in enumerate(paths):
            try:
                with Bag(path) as bag:
                    episodes.append(self._add(bag, done))
            except InputError as error:
                left_out.append({"path": str(path), "reason": str(error)})
                if not episodes:  # the first that is exported sets the columns
                    self._dataset = None
            self._progress(done + 1)
        if not (dataset := self._dataset):
            reasons = "".join(f"\n{item['path']}: {item['reason']}" for item in left_out)
            shown = "".join(c if c.isprintable() or c == "\n" else " " for c in reasons)
            raise InputError(f"No episode could be exported.{shown}")
        dataset.finish()
        report = {**asdict(self._options), "fps": dataset.fps, "frames": dataset.frames}
        report |= {"episodes": episodes, "left_out": left_out}
        if any(dataset.features.reversed):
            report["gripper_ends"] = "fingers"
        (self._root / PROVENANCE).write_text(json.dumps(report, indent=2))
        manifest = yaml.safe_dump(
            dataset.features.manifest(), sort_keys=False, default_flow_style=None, width=100
        )
        advice = "# For a policy trained on this dataset. Set `model`, and remove unused inputs.\n"
        (self._root / MANIFEST).write_text(advice + manifest)
        return report

    def _add(self, bag: Bag, done: int) -> dict[str, Any]:
        bag.require_ours()
        options = self._options
        summary = summary_of(bag)
        if reason := why_left_out(summary, options.include_poor):
            raise InputError(reason)
        fps = options.fps or max(round(bag.metadata["sync"]["rate"]), 1)
        fps = self._dataset.fps if self._dataset else fps
        features = Features(bag, fps, options.units, options.action)
        self._dataset = self._dataset or Dataset(self._root, features, fps, bag.metadata["station"])
        ours = features.declared
        theirs = self._dataset.features.declared
        for key in sorted(ours.keys() | theirs.keys()):
            if ours.get(key) != theirs.get(key):
                raise InputError(f"Its {key} does not match that of the first episode.")
        if features.reversed != self._dataset.features.reversed:
            raise InputError("Its gripper is closed at another end than the first episode's.")

        def frames() -> Iterator[Frame]:
            for frame in frames_of(bag, fps, features.devices):
                self._progress(done + min(frame.time / max(summary["duration"], 1e-3), 1))
                yield frame

        task = summary["task"] or storable(options.task)
        length = self._dataset.add_episode(frames(), features, task)
        kept = {key: summary[key] for key in _KEPT if key in summary}
        return {**kept, "frames": length, "scaling": features.scaling}
