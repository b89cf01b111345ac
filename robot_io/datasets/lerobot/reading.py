"""Reads the files of a LeRobotDataset, v2.0, v2.1 or v3.0."""

import contextlib
import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from robot_io.datasets.locating import INFO
from robot_io.errors import InputError
from robot_io.files.text import read_text

PROVENANCE = "meta/robot_io.json"
_VERSIONS = ("v2.0", "v2.1", "v3.0")
_PLACEHOLDER = re.compile(r"\{(\w+)(?::0?(\d{1,2})d)?\}")
_LARGEST_TEXT = 256 << 20
_NUMBERS = re.compile(r"float\d+|u?int\d+|bool")


def numbers_in(column: Any) -> np.ndarray:
    """A table's column as (rows, size). What is missing is NaN."""
    values = column.combine_chunks()
    rows = len(values)
    while isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).reshape(rows, -1 if rows else 0)


class StoredDataset:
    """`episodes` has a row for each, with at least `episode_index`, `tasks` and `length`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        with self._explained(INFO):
            self._info = json.loads(read_text(root / INFO, _LARGEST_TEXT))
            self.version = self._info["codebase_version"]
            self._require_known_format()
            self.fps = float(self._info["fps"])
            self.robot = self._info.get("robot_type")
            self.features: dict[str, dict[str, Any]] = dict(self._info["features"])
            self._shapes = {key: [int(n) for n in f["shape"]] for key, f in self.features.items()}
            if not 0 < self.fps <= 10_000:
                raise ValueError(f"fps is {self.fps:g}")
            self.numeric = [k for k, f in self.features.items() if _NUMBERS.fullmatch(f["dtype"])]
            self.cameras = [k for k, f in self.features.items() if f["dtype"] in ("video", "image")]
        self._table: tuple[Path, Any] | None = None

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """What robot_io's export wrote. Empty for anyone else's dataset."""
        if not (self.root / PROVENANCE).is_file():
            return {}
        with self._explained(PROVENANCE):
            return dict(json.loads(read_text(self.root / PROVENANCE, _LARGEST_TEXT)))

    @cached_property
    def episodes(self) -> dict[int, dict[str, Any]]:
        """By their index."""
        is_table = self.version == "v3.0"
        with self._explained("meta/episodes" if is_table else "meta/episodes.jsonl"):
            rows = self._episode_table(False) if is_table else self._lines("meta/episodes.jsonl")
            rows = [row | {"length": int(row["length"])} for row in rows]
            return dict(
                sorted(((int(row["episode_index"]), row) for row in rows), key=lambda e: e[0])
            )

    def episodes_with_statistics(self) -> list[dict[str, Any]]:
        with self._explained("meta/episodes"):
            return self._episode_table(True)

    def tasks(self) -> dict[int, str]:
        """Of a dataset of ours."""
        with self._explained("meta/tasks.parquet"):
            table = pq.read_table(self.root / "meta/tasks.parquet").to_pydict()
            return dict(zip(table["task_index"], table["task"], strict=True))

    def names_in(self, key: str) -> list[str]:
        """Of each number of a feature. Datasets give them as a list, under a heading, or not."""
        size = int(np.prod(self._shapes[key]))
        names = self.features[key].get("names")
        if isinstance(names, dict):
            is_numbered = all(isinstance(value, int) for value in names.values())
            names = sorted(names, key=names.__getitem__) if is_numbered else list(names.values())
        if isinstance(names, list) and all(isinstance(group, list) for group in names):
            names = [name for group in names for name in group]
        if isinstance(names, list) and len(set(map(str, names))) == len(names) == size:
            return list(map(str, names))
        return [f"motor_{index}" for index in range(min(size, 10_000))]

    def size_of(self, key: str) -> tuple[int, int]:
        """A camera's width and height. Old datasets put the channels first."""
        shape = self._shapes[key]
        if len(shape) < 2:
            raise InputError(f"{self.root / INFO}: {key} has the shape {shape}, and is an image.")
        is_channel_first = len(shape) == 3 and shape[0] in (1, 3) and shape[2] not in (1, 3)
        height, width = shape[1:] if is_channel_first else shape[:2]
        return width, height

    def is_depth(self, key: str) -> bool:
        info = self.features[key].get("info") or self.features[key].get("video_info") or {}
        return bool(info.get("is_depth_map") or info.get("video.is_depth_map"))

    def data_file(self, episode: dict[str, Any]) -> Path:
        return self._file("data_path", episode, "data/")

    def video_file(self, episode: dict[str, Any], key: str) -> Path:
        return self._file("video_path", episode, f"videos/{key}/", video_key=key)

    def numbers(self, episode: dict[str, Any]) -> dict[str, np.ndarray]:
        """Its rows of each numeric feature that the data file has."""
        path = self.data_file(episode)
        with self._explained(path):
            if self._table is None or self._table[0] != path:  # a file may hold many episodes
                with pq.ParquetFile(path) as file:
                    keys = [key for key in self.numeric if key in file.schema_arrow.names]
                    self._table = path, file.read(keys)
            table = self._table[1]
            own = table.filter(numbers_in(table["episode_index"])[:, 0] == episode["episode_index"])
            numbers = {key: numbers_in(own[key]).astype(float) for key in own.column_names}
            for key, values in numbers.items():
                if len(values) and values.shape[1] != np.prod(self._shapes[key]):
                    raise ValueError(f"{key} does not have the shape {self._shapes[key]}")
            return numbers

    def images(self, episode: dict[str, Any], key: str) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each with its seconds from the episode's start."""
        if self.features[key]["dtype"] == "image":
            yield from self._embedded_images(episode, key)
            return
        path = self.video_file(episode, key)
        half = 0.5 / self.fps
        with self._explained(path), path.open("rb") as file, av.open(file, "r", "mp4") as video:
            start = float(episode.get(f"videos/{key}/from_timestamp", 0))
            if start:
                video.seek(round((start + half) * av.time_base))
            for frame in video.decode(video=0):
                if frame.time - start > episode["length"] / self.fps - half:
                    return
                if frame.time - start > -half:
                    yield frame.time - start, frame

    def _embedded_images(self, episode: dict[str, Any], key: str) -> Iterator[tuple[float, Any]]:
        path = self.data_file(episode)
        with self._explained(path), pq.ParquetFile(path) as file:
            for batch in file.iter_batches(16, columns=["episode_index", "timestamp", key]):
                for row in batch.to_pylist():
                    if row["episode_index"] == episode["episode_index"]:
                        data = row[key]["bytes"]
                        codec: Any = av.CodecContext.create(
                            "png" if data[1:4] == b"PNG" else "mjpeg", "r"
                        )
                        yield row["timestamp"], codec.decode(av.Packet(data))[0]

    def _require_known_format(self) -> None:
        if self.version not in _VERSIONS:
            raise InputError(
                f"{self.root}: this LeRobot dataset is {str(self.version)[:20]}, and robot_io "
                f"reads {', '.join(_VERSIONS)}."
            )
        storage = self._info.get("storage_format")
        if storage not in (None, "lerobot"):
            raise InputError(
                f"{self.root} is stored as {str(storage)[:20]}, not as parquet and mp4."
            )

    def _episode_table(self, with_statistics: bool) -> list[dict[str, Any]]:
        rows = []
        paths = sorted((self.root / "meta/episodes").glob("*/[!.]*.parquet"))
        if not paths and self._info.get("total_episodes"):
            raise ValueError("it is missing, so the recording was not finalized")
        for path in paths:
            with pq.ParquetFile(path) as file:
                names = file.schema_arrow.names
                keys = [key for key in names if with_statistics or not key.startswith("stats/")]
                rows += file.read(keys).to_pylist()
        return rows

    def _lines(self, name: str) -> list[dict[str, Any]]:
        lines = read_text(self.root / name, _LARGEST_TEXT).split("\n")
        return [json.loads(line) for line in lines if line.strip()]

    def _file(self, template: str, episode: dict[str, Any], prefix: str, **more: str) -> Path:
        with self._explained(INFO):
            index = int(episode["episode_index"])
            values: dict[str, Any] = {
                "episode_index": index,
                "episode_chunk": index // int(self._info.get("chunks_size") or 1000),
                "chunk_index": episode.get(f"{prefix}chunk_index"),
                "file_index": episode.get(f"{prefix}file_index"),
                **more,
            }
            name = PurePosixPath(
                _PLACEHOLDER.sub(
                    lambda m: str(values[m[1]]).zfill(int(m[2] or 0)), self._info[template]
                )
            )
            if name.is_absolute() or ".." in name.parts:
                raise ValueError(f"{template} leads out of the dataset")
            return self.root / name

    @contextlib.contextmanager
    def _explained(self, name: str | Path) -> Iterator[None]:
        path = name if isinstance(name, Path) else self.root / name
        try:
            yield
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"{path}: {error} is missing.") from None
        except FileNotFoundError:
            raise InputError(f"{path} is missing. Was all of the dataset downloaded?") from None
        except _UNREADABLE as error:
            raise InputError(f"{path} can't be read: {str(error).rstrip('.')[:200]}.") from None


_UNREADABLE = (
    OSError,
    ValueError,
    TypeError,
    IndexError,
    AttributeError,
    OverflowError,
    RecursionError,
    pa.ArrowException,
    av.FFmpegError,
)
