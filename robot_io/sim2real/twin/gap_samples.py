"""Takes samples of each sensor from an episode, as rows of numbers that can be compared."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image as Pillow
from scipy.spatial.transform import Rotation

from robot_io.datasets.episodes import open_episode
from robot_io.datasets.locating import place_in_dataset
from robot_io.hal.samples import Depth, Image, Imu, JointState, Pose, Wrench
from robot_io.recording.read.opening import TopicMapping, notes_on
from robot_io.sim2real.logs.columns import Columns
from robot_io.sim2real.logs.recordings import is_episode
from robot_io.sim2real.twin.replay import Twin
from robot_io.sim2real.twin.sources import read_recording

_FIELDS: dict[type, dict[str, str]] = {
    JointState: {"position": "rad or m", "velocity": "rad/s or m/s", "effort": "N m or N"},
    Wrench: {"force": "N", "torque": "N m"},
    Imu: {"orientation": "", "angular_velocity": "rad/s", "linear_acceleration": "m/s²"},
    Pose: {
        "position": "m",
        "orientation": "",
        "linear_velocity": "m/s",
        "angular_velocity": "rad/s",
    },
}
_COLUMNS = 8
_ROWS = 6
_CELLS = [
    f"row {row + 1} column {column + 1}" for row in range(_ROWS) for column in range(_COLUMNS)
]
_COLOURS = [f"{colour}, {cell}" for cell in _CELLS for colour in ("red", "green", "blue")]
_DETAIL_SIZE = (160, 120)
_DETAIL_STEPS = {"fine": 1, "medium": 2, "coarse": 4}
_MATRIX = [f"{axis} axis along {along}" for along in "xyz" for axis in "xyz"]


class Sensor(NamedTuple):
    """One field of one device."""

    device: str
    field: str
    unit: str

    def __str__(self) -> str:
        return f"{self.device} {self.field}"


Axes = dict[str, np.ndarray]
"""The samples of each axis or joint, by its name."""


class Sampled(NamedTuple):
    """One episode's samples, and what the user should know of how it was read."""

    sensors: dict[Sensor, Axes]
    notes: list[str]


class _Thinned:
    """Keeps evenly spaced samples of a stream of unknown length, in bounded memory."""

    def __init__(self, count: int) -> None:
        self._most = 4 * count
        self._stride = 1
        self._seen = 0
        self.rows: list[dict[tuple[str, str], dict[str, float]]] = []

    def add(self, sample: Any) -> None:
        if self._seen % self._stride == 0:
            self.rows.append({(field, unit): axes for field, unit, axes in _values_of(sample)})
            if len(self.rows) > self._most:
                self.rows = self.rows[::2]
                self._stride *= 2
        self._seen += 1


def sample_episode(path: Path, count: int, twin: Twin | None, columns: Columns) -> Sampled:
    """`count` samples of each sensor, spread over the episode, so that all episodes weigh alike."""
    if not is_episode(path):
        return _sample_log(path, count, twin, columns)
    is_dataset = bool(place_in_dataset(path))
    units = columns.units if is_dataset else None
    streams: dict[str, _Thinned] = defaultdict(lambda: _Thinned(count))
    with open_episode(path, TopicMapping(station=twin.station if twin else None), units) as episode:
        devices = {
            topic: role["device"]
            for topic, role in episode.roles.items()
            if role["device"] and not role["held"] and not topic.endswith("/tool_pose")
        }
        for time, topic, sample in episode.samples(devices):
            if episode.keeps(time):
                streams[topic].add(sample)
        notes = notes_on(episode)
    sensors = {}
    for topic in filter(streams.__contains__, devices):
        rows = [streams[topic].rows[at] for at in _spread(len(streams[topic].rows), count)]
        for key, axes in rows[0].items():
            field, unit = key
            if is_dataset and twin is None and unit in _FIELDS[JointState].values():
                unit = "as stored"  # only a station converts them, perhaps from degrees
            sensors[Sensor(devices[topic], field, unit)] = {
                axis: np.array([row.get(key, {}).get(axis, np.nan) for row in rows])
                for axis in axes
            }
    return Sampled(sensors, notes)


def _sample_log(path: Path, count: int, twin: Twin | None, columns: Columns) -> Sampled:
    recording = read_recording(path, twin, columns)
    sensors = {}
    for name, track in recording.tracks.items():
        # By time, since a log's rate may change with what the robot does.
        shares = (np.arange(count) + 0.5) / count
        rows = np.searchsorted(track.times, track.times[0] + shares * np.ptp(track.times))
        sensor = Sensor(name, "position", _FIELDS[JointState]["position"])
        sensors[sensor] = dict(zip(track.joints, track.position[rows].T, strict=True))
    source = recording.time_column
    return Sampled(sensors, [f"In a table, {source.in_words()}."] if source else [])


def _spread(length: int, count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _values_of(sample: Any) -> Iterator[tuple[str, str, dict[str, float]]]:
    """Each field's name, unit and values."""
    if isinstance(sample, Image):
        yield from _of_image(sample.image)
    elif isinstance(sample, Depth):
        yield "depth", "m", _named(_CELLS, _cells(np.nan_to_num(sample.depth, posinf=0, neginf=0)))
    for field, unit in _FIELDS.get(type(sample), {}).items():
        values = getattr(sample, field)
        if values is None:
            continue
        if field != "orientation":
            yield field, unit, _named(getattr(sample, "name", "xyz"), values)
        elif np.isfinite(values).all() and values.any():  # as a matrix, since q and -q are one turn
            yield field, unit, _named(_MATRIX, Rotation.from_quat(values).as_matrix())


def _of_image(frame: Any) -> Iterator[tuple[str, str, dict[str, float]]]:
    pixels = frame.reformat(*_DETAIL_SIZE, "rgb24", interpolation="AREA").to_ndarray()
    colours = np.dstack([_cells(pixels[..., channel]) for channel in range(3)])
    yield "image", "of 255", _named(_COLOURS, colours)
    # Noise, blur and texture vanish from those means.
    grey = Pillow.fromarray(pixels.mean(axis=2, dtype=np.float32))
    detail = {}
    for name, step in _DETAIL_STEPS.items():
        reduced = np.asarray(grey.reduce(step))
        detail[name] = float(np.mean([np.abs(np.diff(reduced, axis=a)).mean() for a in (0, 1)]))
    yield "detail", "of 255", detail


def _cells(plane: np.ndarray) -> np.ndarray:
    image = Pillow.fromarray(plane.astype(np.float32))
    return np.asarray(image.resize((_COLUMNS, _ROWS), Pillow.Resampling.BOX))


def _named(names: Any, values: np.ndarray) -> dict[str, float]:
    return dict(zip(names, values.ravel().tolist(), strict=True))
