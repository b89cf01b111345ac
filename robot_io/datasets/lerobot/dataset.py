"""Puts parts together as a LeRobotDataset v3. Each episode has its own data file and videos."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from robot_io.datasets.lerobot import parts
from robot_io.datasets.lerobot.reading import StoredDataset, numbers_in
from robot_io.datasets.lerobot.statistics import ValueStatistics, pooled

DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_PER_CHUNK = 1000
# LeRobot reads the tasks with pandas, and takes each one's text from the index.
_TASKS_AS_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": n, "field_name": n, "pandas_type": kind, "numpy_type": held, "metadata": None}
        for n, kind, held in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class Dataset:
    """Writes the new episodes' files under `root`, and then a `meta` for all the episodes."""

    def __init__(self, root: Path, declared: dict[str, Any], fps: int, robot: str | None) -> None:
        self._root = root
        self._declared = declared
        self._fps = fps
        self._robot = robot
        self._videos = [key for key, feature in declared.items() if feature["dtype"] == "video"]
        self._columns = {key: f for key, f in declared.items() if key not in self._videos}
        self._schema = pa.schema({key: parts.arrow_type(f) for key, f in self._columns.items()})
        self._statistics = self._no_statistics()
        self._episodes: list[dict[str, Any]] = []
        self._tasks: dict[str, int] = {}
        self._random = np.random.default_rng(0)
        self.frames = 0

    def begin_with(self, stored: StoredDataset) -> None:
        """Takes over the episodes of an earlier export, whose files stay where they are."""
        self._tasks = {task: index for index, task in sorted(stored.tasks().items())}
        self._episodes = stored.episodes_with_statistics()
        self.frames = sum(row["length"] for row in self._episodes)
        for row in self._episodes:
            for batch in _batches(stored.data_file(row)):
                for key, statistics in self._statistics.items():
                    statistics.add(batch[key], self._random)

    def add_episode(self, folder: Path, part: parts.Part, task: str) -> None:
        chunk, file = divmod(len(self._episodes), FILES_PER_CHUNK)
        place = {"chunk_index": chunk, "file_index": file}
        task_index = self._tasks.setdefault(task, len(self._tasks))
        statistics = self._write_rows(folder, self._path(DATA.format(**place)), task_index)
        row: dict[str, Any] = {
            "episode_index": len(self._episodes),
            "tasks": [task],
            "length": part.length,
            "dataset_from_index": self.frames,
            "dataset_to_index": self.frames + part.length,
        }
        row |= {f"data/{name}": index for name, index in place.items()}
        row |= {f"meta/episodes/{name}": 0 for name in place}
        for index, key in enumerate(part.video_statistics):
            _link(parts.video_in(folder, index), self._path(VIDEO.format(video_key=key, **place)))
            extent = {**place, "from_timestamp": 0.0, "to_timestamp": part.length / self._fps}
            row |= {f"videos/{key}/{name}": value for name, value in extent.items()}
        for key, figures in (statistics | part.video_statistics).items():
            row |= {f"stats/{key}/{name}": value for name, value in figures.items()}
        self._episodes.append(row)
        self.frames += part.length

    def finish(self) -> None:
        episodes = pa.Table.from_pylist(self._episodes)
        pq.write_table(episodes, self._path("meta/episodes/chunk-000/file-000.parquet"))
        tasks = pa.table({"task_index": list(self._tasks.values()), "task": list(self._tasks)})
        tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASKS_AS_PANDAS)})
        pq.write_table(tasks, self._path("meta/tasks.parquet"))
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._robot,
            "total_episodes": len(self._episodes),
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": self._fps,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": DATA,
            "video_path": VIDEO if self._videos else None,
            "features": self._declared,
        }
        statistics = {key: figures.result() for key, figures in self._statistics.items()}
        for key in self._videos:
            statistics[key] = pooled([_under(f"stats/{key}/", row) for row in self._episodes])
        self._path("meta/info.json").write_text(json.dumps(info, indent=2))
        self._path("meta/stats.json").write_text(json.dumps(statistics, indent=2))

    def _write_rows(self, folder: Path, path: Path, task_index: int) -> dict[str, Any]:
        """Adds the columns that tell a row's place. Returns the episode's statistics."""
        statistics = self._no_statistics()
        written = 0
        with pq.ParquetWriter(path, self._schema) as table:
            for batch in _batches(folder / parts.ROWS):
                count = len(next(iter(batch.values())))
                numbers = np.arange(written, written + count)[:, None]
                batch["timestamp"] = (numbers / self._fps).astype(np.float32)
                batch["frame_index"] = numbers
                batch["episode_index"] = np.full_like(numbers, len(self._episodes))
                batch["index"] = self.frames + numbers
                batch["task_index"] = np.full_like(numbers, task_index)
                for key, figures in statistics.items():
                    figures.add(batch[key], self._random)
                arrays = [parts.arrow_array(batch[key]) for key in self._columns]
                table.write_table(pa.Table.from_arrays(arrays, schema=self._schema))
                written += count
        for key, figures in statistics.items():
            self._statistics[key].merge(figures)
        return {key: figures.result() for key, figures in statistics.items()}

    def _no_statistics(self) -> dict[str, ValueStatistics]:
        return {key: ValueStatistics(feature["shape"][0]) for key, feature in self._columns.items()}

    def _path(self, name: str) -> Path:
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _batches(path: Path) -> Iterator[dict[str, np.ndarray]]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, use_threads=False)
            yield {key: numbers_in(table[key]) for key in table.column_names}


def _under(prefix: str, row: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in row.items() if key.startswith(prefix)}


def _link(source: Path, target: Path) -> None:
    """The part stays whole, in case this export is interrupted too."""
    try:
        os.link(source, target)
    except OSError:  # as on FAT
        shutil.copyfile(source, target)
