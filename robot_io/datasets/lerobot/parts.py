"""What a worker does with one episode: judges it, and writes its rows and videos as a part.

A part does not know its place in the dataset, so parts can be made in any order, and kept.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from robot_io.datasets.lerobot.columns import Row
from robot_io.datasets.lerobot.features import Features, Layout
from robot_io.datasets.lerobot.options import Options
from robot_io.datasets.lerobot.videos import VideoWriter
from robot_io.errors import InputError
from robot_io.files.atomic import draft_folder
from robot_io.recording.inspect.selection import why_left_out
from robot_io.recording.inspect.summary import summary_of_episode
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.frames import Frame, frames_of
from robot_io.recording.read.opening import TopicMapping, foreign_part, notes_on

ROWS = "rows.parquet"
ROWS_AT_ONCE = 1000
_RECORD = "part.json"
_KEPT = (
    "station",
    "task",
    "outcome",
    "notes",
    "trim",
    "seed",
    "policy_sha256",
    "verdict",
    "reasons",
)
_HASHED = 1 << 16  # bytes at each end of a file


@dataclass
class Candidate:
    """An episode that may be exported."""

    path: Path
    left_out: str = ""
    layout: str = ""
    is_foreign: bool = False
    identity: str = ""
    """The same for a copy of its samples under another name."""
    labels: str = ""
    duration: float = 0.0
    metadata: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def examine(path: Path, mapping: TopicMapping, options: Options) -> Candidate:
    try:
        with Bag(path) as bag:
            episode = mapping.episode_of(bag)
            summary = summary_of_episode(bag, episode)
            return Candidate(
                path,
                left_out=why_left_out(summary, options.include_poor),
                layout=summary["layout"],
                is_foreign=foreign_part(episode) is not None,
                identity=_identity_of(bag.paths),
                labels=repr(bag.labels),
                duration=summary["duration"],
                metadata={key: episode.metadata[key] for key in ("devices", "sync")},
                provenance={key: summary[key] for key in _KEPT if key in summary},
                notes=notes_on(episode) + _uncommanded(episode.metadata, options),
            )
    except InputError as error:
        return Candidate(path, left_out=str(error))


def _uncommanded(metadata: dict[str, Any], options: Options) -> list[str]:
    joints = [joint for joints in metadata.get("uncommanded", {}).values() for joint in joints]
    if not joints or options.action == "next":
        return []
    return [f"No topic commands {', '.join(joints)}, so the action is the next frame's position."]


def _identity_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(file.read(_HASHED))
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _HASHED, 0))
            digest.update(file.read() + str(size).encode())
    return digest.hexdigest()[:24]


@dataclass(frozen=True)
class Job:
    """To write one part. `folder` appears only once the part is whole."""

    path: Path
    folder: Path
    mapping: TopicMapping
    layout: Layout
    options: Options
    threads: int


@dataclass
class Part:
    """One episode's rows and videos, or why there are none."""

    refusal: str = ""
    length: int = 0
    stale: int = 0
    """How many frames have a device whose nearest sample is too far away."""
    declared: dict[str, Any] = field(default_factory=dict)
    video_statistics: dict[str, Any] = field(default_factory=dict)
    scaling: list[Any] = field(default_factory=list)
    manifest: dict[str, Any] = field(default_factory=dict)
    simulator_truth: list[str] = field(default_factory=list)


def finished_part(folder: Path) -> Part | None:
    try:
        return Part(**json.loads((folder / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def video_in(folder: Path, index: int) -> Path:
    """The file of a part's nth video."""
    return folder / f"{index}.mp4"


def write_part(job: Job, progress: Callable[[float], None] = lambda seconds: None) -> Part:
    """A refusal is returned, and trouble with the disk is raised."""
    try:
        with (
            job.mapping.open(job.path) as episode,
            draft_folder(job.folder.parent, job.folder.name) as scratch,
        ):
            features = Features(episode, job.layout, job.options)
            frames = frames_of(episode, job.layout.fps, features.devices, as_arrays=False)
            draft = scratch / "part"
            draft.mkdir()
            part = _write(_rows_of(frames, features.devices, progress), features, draft, job)
            (draft / _RECORD).write_text(json.dumps(vars(part)))
            for path in draft.iterdir():
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            draft.rename(job.folder)
            return part
    except InputError as error:
        return Part(refusal=str(error))
    except av.FFmpegError as error:  # it could not be sent back from a worker
        raise OSError(error.errno, error.strerror) from None


def _rows_of(
    frames: Iterable[Frame], devices: list[str], progress: Callable[[float], None]
) -> Iterator[Row]:
    # A stream may begin a moment after the episode does.
    whole = (frame for frame in frames if all(name in frame for name in devices))
    frame = next(whole, None)
    if frame is None:
        raise InputError("It has no frame with every device in it.")
    first = frame.time
    for following in whole:
        yield Row(frame, following, first)
        frame = following
        progress(frame.time)
    yield Row(frame, frame, first)


def _write(rows: Iterable[Row], features: Features, folder: Path, job: Job) -> Part:
    declared = features.declared
    schema = pa.schema({key: arrow_type(declared[key]) for key in features.columns})
    # Filled in place: small arrays kept between large images would fragment the heap.
    batch = {
        key: np.empty((ROWS_AT_ONCE, *declared[key]["shape"]), declared[key]["dtype"])
        for key in features.columns
    }
    length = 0
    stale = 0
    with contextlib.ExitStack() as stack:
        table = stack.enter_context(pq.ParquetWriter(folder / ROWS, schema))
        writers = {
            key: stack.enter_context(
                VideoWriter(video_in(folder, index), video, job.layout.fps, job.threads)
            )
            for index, (key, video) in enumerate(features.videos.items())
        }
        for row in rows:
            for key, writer in writers.items():
                writer.add(row.frame[features.videos[key].device])
            for key, column in features.columns.items():
                batch[key][length % ROWS_AT_ONCE] = column.read(row)
            length += 1
            if any(device.stale for device in row.frame.values()):
                stale += 1
            if length % ROWS_AT_ONCE == 0:
                table.write_table(_table(batch, ROWS_AT_ONCE, schema))
        if length % ROWS_AT_ONCE:
            table.write_table(_table(batch, length % ROWS_AT_ONCE, schema))
    return Part(
        length=length,
        stale=stale,
        declared=declared,
        video_statistics={key: writer.statistics.result() for key, writer in writers.items()},
        scaling=[list(pair) for pair in features.scaling],
        manifest=features.manifest(),
        simulator_truth=features.simulator_truth,
    )


def _table(batch: dict[str, np.ndarray], rows: int, schema: Any) -> Any:
    for key, values in batch.items():
        if not np.isfinite(values[:rows]).all():  # one would spoil the statistics, and so training
            raise InputError(f"Its {key} is not always a number. --omit {key} leaves that out.")
    return pa.Table.from_arrays([arrow_array(v[:rows]) for v in batch.values()], schema=schema)


def arrow_type(feature: dict[str, Any]) -> Any:
    """LeRobot stores a shape of [1] as a scalar."""
    kind = pa.from_numpy_dtype(np.dtype(feature["dtype"]))
    size = feature["shape"][0]
    return pa.list_(kind, size) if size > 1 else kind


def arrow_array(values: np.ndarray) -> Any:
    """Of (rows, size)."""
    flat = pa.array(values.ravel())
    return pa.FixedSizeListArray.from_arrays(flat, values.shape[1]) if values.shape[1] > 1 else flat
