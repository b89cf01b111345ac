"""The files of a LeRobotDataset v3. Each episode has a data file and videos of its own."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from av.video.reformatter import VideoReformatter

from robot_io.datasets.lerobot.features import Features
from robot_io.datasets.lerobot.statistics import ImageStatistics, ValueStatistics
from robot_io.errors import InputError
from robot_io.recording.format.images import configure_h264
from robot_io.recording.read.frames import Frame

DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_PER_CHUNK = 1000
_ROWS_AT_ONCE = 1000
# LeRobot reads the tasks with pandas, and takes each one's text from the index.
_TASKS_AS_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": n, "field_name": n, "pandas_type": kind, "numpy_type": held, "metadata": None}
        for n, kind, held in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class _Video(contextlib.AbstractContextManager):
    """At a constant rate, with a keyframe every other frame, since training seeks at random."""

    def __init__(self, path: Path, fps: int, height: int, width: int) -> None:
        self._container = av.open(str(path), "w")
        self._stream: Any = self._container.add_stream("libx264", fps)
        configure_h264(
            self._stream.codec_context, width, height, preset="veryfast", crf="20", g="2"
        )
        self._reformatter = VideoReformatter()
        self._count = 0

    def add(self, image: np.ndarray) -> None:
        frame = av.VideoFrame.from_ndarray(image, "rgb24")
        frame = self._reformatter.reformat(frame, format=self._stream.pix_fmt)
        frame.pts = self._count
        self._count = self._count + 1
        self._container.mux(self._stream.encode(frame))

    def __exit__(self, *_: object) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))


class Dataset:
    def __init__(self, root: Path, features: Features, fps: int, robot: str) -> None:
        self._root = root
        self.features = features
        self.fps = fps
        self._robot = robot
        self._columns = {k: f for k, f in features.declared.items() if f["dtype"] != "video"}
        self._schema = pa.schema({key: _arrow_type(f) for key, f in self._columns.items()})
        self._statistics = self._no_statistics()
        self._episodes: list[dict[str, Any]] = []
        self._tasks: list[str] = []
        self._random = np.random.default_rng(0)
        self.frames = 0

    def add_episode(self, frames: Iterable[Frame], features: Features, task: str) -> int:
        """Returns its length. One that fails leaves nothing behind."""
        chunk, file = divmod(len(self._episodes), FILES_PER_CHUNK)
        place = {"chunk_index": chunk, "file_index": file}
        paths = {key: self._root / VIDEO.format(video_key=key, **place) for key in features.cameras}
        paths["data"] = self._root / DATA.format(**place)
        tasks = self._tasks if task in self._tasks else [*self._tasks, task]
        for path in paths.values():
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            length, statistics = self._write(frames, features, tasks.index(task), paths)
        except InputError:
            for path in paths.values():
                path.unlink(missing_ok=True)
            raise
        row: dict[str, Any] = {"episode_index": len(self._episodes), "tasks": [task]}
        row |= {"length": length, "dataset_from_index": self.frames}
        row["dataset_to_index"] = self.frames + length
        row |= {f"data/{name}": index for name, index in place.items()}
        row |= {f"meta/episodes/{name}": 0 for name in place}
        for key in features.cameras:
            extent = {**place, "from_timestamp": 0.0, "to_timestamp": length / self.fps}
            row |= {f"videos/{key}/{name}": value for name, value in extent.items()}
        for key, figures in statistics.items():
            row |= {f"stats/{key}/{name}": value for name, value in figures.result().items()}
            self._statistics[key].merge(figures)
        self._episodes.append(row)
        self._tasks, self.frames = tasks, self.frames + length
        return length

    def finish(self) -> None:
        meta = self._root / "meta"
        (meta / "episodes/chunk-000").mkdir(parents=True)
        episodes = pa.Table.from_pylist(self._episodes)
        pq.write_table(episodes, meta / "episodes/chunk-000/file-000.parquet")
        tasks = pa.table({"task_index": range(len(self._tasks)), "task": self._tasks})
        tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASKS_AS_PANDAS)})
        pq.write_table(tasks, meta / "tasks.parquet")
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._robot,
            "total_episodes": len(self._episodes),
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": self.fps,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": DATA,
            "video_path": VIDEO if self.features.cameras else None,
            "features": self.features.declared,
        }
        statistics = {key: figures.result() for key, figures in self._statistics.items()}
        (meta / "info.json").write_text(json.dumps(info, indent=2))
        (meta / "stats.json").write_text(json.dumps(statistics, indent=2))

    def _write(
        self, frames: Iterable[Frame], features: Features, task: int, paths: dict[str, Path]
    ) -> tuple[int, dict[str, Any]]:
        statistics = self._no_statistics()
        length = 0
        with contextlib.ExitStack() as stack:
            table = stack.enter_context(pq.ParquetWriter(paths["data"], self._schema))
            videos = {
                key: stack.enter_context(
                    _Video(paths[key], self.fps, *features.declared[key]["shape"][:2])
                )
                for key in features.cameras
            }
            # Filled in place: small arrays kept between large images would fragment the heap.
            batch = {
                key: np.empty((_ROWS_AT_ONCE, *feature["shape"]), feature["dtype"])
                for key, feature in self._columns.items()
            }
            for frame in frames:
                if not all(name in frame for name in features.devices):
                    continue  # a stream may begin a moment after the episode does
                if length == 0:
                    first = frame.time
                for key, name in features.cameras.items():
                    videos[key].add(frame[name].image)
                    statistics[key].add(frame[name].image)
                row = features.values(frame, first) | {
                    "timestamp": length / self.fps,
                    "frame_index": length,
                    "episode_index": len(self._episodes),
                    "index": self.frames + length,
                    "task_index": task,
                }
                for key, value in row.items():
                    batch[key][length % _ROWS_AT_ONCE] = value
                length += 1
                if length % _ROWS_AT_ONCE == 0:
                    table.write_table(self._table(batch, _ROWS_AT_ONCE, statistics))
            if rest := length % _ROWS_AT_ONCE:
                table.write_table(self._table(batch, rest, statistics))
        if not length:
            raise InputError("It has no frame with every device in it.")
        return length, statistics

    def _table(self, batch: dict[str, np.ndarray], rows: int, statistics: dict[str, Any]) -> Any:
        arrays = []
        for key, values in batch.items():
            statistics[key].add(values[:rows], self._random)
            flat = pa.array(values[:rows].ravel())
            size = values.shape[1]
            arrays.append(pa.FixedSizeListArray.from_arrays(flat, size) if size > 1 else flat)
        return pa.Table.from_arrays(arrays, schema=self._schema)

    def _no_statistics(self) -> dict[str, Any]:
        values = {key: ValueStatistics(f["shape"][0]) for key, f in self._columns.items()}
        return {**values, **{key: ImageStatistics() for key in self.features.cameras}}


def _arrow_type(feature: dict[str, Any]) -> Any:
    """LeRobot stores a shape of [1] as a scalar."""
    kind = pa.from_numpy_dtype(np.dtype(feature["dtype"]))
    size = feature["shape"][0]
    return pa.list_(kind, size) if size > 1 else kind
