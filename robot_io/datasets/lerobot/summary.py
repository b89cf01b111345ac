"""What is in a LeRobot dataset, and whether each episode is whole."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robot_io.datasets.lerobot.episode import DatasetEpisode
from robot_io.datasets.lerobot.reading import StoredDataset
from robot_io.datasets.locating import episode_path
from robot_io.errors import InputError
from robot_io.recording.inspect.verdict import GOOD, POOR
from robot_io.recording.read.durations import GAP
from robot_io.timing.clock import SECOND


def summarize_dataset(dataset: StoredDataset, only: int | None = None) -> dict[str, Any]:
    if only is not None:
        DatasetEpisode(dataset, only)  # it says so if there is none
    episodes = [_episode(dataset, index) for index in dataset.episodes if only in (None, index)]
    features = {
        key: {name: feature.get(name) for name in ("dtype", "shape", "names")}
        for key, feature in dataset.features.items()
    }
    return {
        "path": str(dataset.root),
        "format": f"LeRobot {dataset.version}",
        "station": dataset.robot,
        "fps": dataset.fps,
        "frames": sum(episode["frames"] for episode in episodes),
        "features": features,
        "simulator_truth": dataset.provenance.get("simulator_truth", []),
        "episodes": episodes,
    }


def _episode(dataset: StoredDataset, index: int) -> dict[str, Any]:
    length = dataset.episodes[index]["length"]
    summary = {
        "path": str(episode_path(dataset.root, index)),
        "index": index,
        "frames": length,
        "duration": length / dataset.fps,
    }
    try:
        episode = DatasetEpisode(dataset, index)
        summary["task"] = episode.metadata["task"]
        reasons = list(_faults(episode, length))
    except InputError as error:
        reasons = [str(error)]
    return summary | {"verdict": POOR if reasons else GOOD, "reasons": reasons}


def _faults(episode: DatasetEpisode, length: int) -> Iterator[str]:
    dataset = episode.dataset
    rows = len(episode.stamps)
    if rows != length:
        yield f"It has {rows} rows, and the dataset's list of episodes says {length}."
    elif rows < 2:
        yield "It is too short to have two frames."
    for key, values in episode.numbers.items():
        if count := int((~np.isfinite(values)).any(axis=1).sum()):
            yield f"{key} is not a number in {count} of {rows} frames."
    steps = np.diff(episode.stamps) / SECOND
    if (steps <= 0).any():
        yield "Its timestamps do not always rise."
    elif steps.max(initial=0) > GAP / dataset.fps:
        yield f"Its timestamps have a gap of {steps.max() * 1000:.0f} ms."
    for key in dataset.cameras:
        if dataset.features[key]["dtype"] == "video":
            video = dataset.video_file(dataset.episodes[episode.index], key)
            if not video.is_file():
                yield f"Its video {video.relative_to(dataset.root)} is missing."
