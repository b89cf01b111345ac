"""Tells a dataset from a bag. Episode 3 of a dataset is named DATASET/episode_000003."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from robot_io.errors import InputError
from robot_io.hal.extras import require

if TYPE_CHECKING:
    from robot_io.datasets.lerobot.reading import StoredDataset

INFO = "meta/info.json"


def episode_path(root: Path, index: int) -> Path:
    return root / f"episode_{index:06d}"


def place_in_dataset(path: Path) -> tuple[Path, int | None] | None:
    """The dataset that a path names, and the episode if it names one. None for anything else."""
    if os.path.isfile(path / INFO):
        return path, None
    number = re.fullmatch(r"episode_([0-9]{1,9})", path.name)
    if number and os.path.isfile(path.parent / INFO) and not os.path.lexists(path):
        return path.parent, int(number[1])
    return None


def with_episode(path: Path, index: int | None) -> Path:
    """Applies the option --episode."""
    if index is None:
        return path
    if place_in_dataset(path) != (path, None):
        raise InputError(f"--episode: {path} is no LeRobot dataset. Name a bag by its own folder.")
    return episode_path(path, index)


def open_dataset(root: Path) -> "StoredDataset":
    require("pyarrow", "pyarrow", "Reading a LeRobot dataset")
    from robot_io.datasets.lerobot.reading import StoredDataset

    return StoredDataset(root)


def episodes_of(path: Path) -> list[Path]:
    """Those of a dataset, or else just the path."""
    if place_in_dataset(path) != (path, None):
        return [path]
    paths = [episode_path(path, index) for index in open_dataset(path).episodes]
    if not paths:
        raise InputError(f"{path} has no episodes.")
    return paths
