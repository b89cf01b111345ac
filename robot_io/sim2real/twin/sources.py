"""Reads whichever files the user names, and finds the station that they were recorded on."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from robot_io.datasets.locating import episodes_of, place_in_dataset
from robot_io.errors import InputError
from robot_io.files.paths import expand_path
from robot_io.recording.format import labels
from robot_io.recording.format.folders import folders_in
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.finding import find_bags
from robot_io.sim2real.logs.bag_reading import read_episode
from robot_io.sim2real.logs.columns import Columns
from robot_io.sim2real.logs.files import read_bam, read_csv, read_pendulum_csv
from robot_io.sim2real.logs.recordings import Pendulum, Recording, is_episode
from robot_io.sim2real.twin.replay import Twin
from robot_io.station.resolve.files import config_folder

_LOGS = (".json", ".csv", ".tsv")

STATE = "fit.json"
"""The file in which a fit keeps its state. It may lie among logs, and is not one."""

_EVALUATION = ("evaluation.json", "report.json", "begun.json")  # the first marks such a folder


def files_in(names: Iterable[str | Path], say: Callable[[str], None] = print) -> list[Path]:
    """A folder stands for the bags under it, or if there are none, for the logs."""
    files = []
    for path in map(expand_path, names):
        if place_in_dataset(path) or not os.path.isdir(path):
            files += episodes_of(path)
            continue
        logs = _logs_under(path, set())
        try:
            files += find_bags(path)
        except InputError:
            if not logs:
                raise
            files += logs
        else:
            if logs:
                say(f"{path} has bags, so logs such as {logs[0]} count only if you name them.")
    return files


def _logs_under(folder: Path, seen: set[Path]) -> list[Path]:
    if folder.resolve() in seen or not os.access(folder, os.R_OK | os.X_OK):
        return []
    seen.add(folder.resolve())
    inner = (log for each in sorted(folders_in(folder)) for log in _logs_under(each, seen))
    ours = (STATE, *_EVALUATION) if (folder / _EVALUATION[0]).exists() else (STATE,)
    return sorted([*(p for p in folder.iterdir() if _is_log(p) and p.name not in ours), *inner])


def _is_log(path: Path) -> bool:
    if path.name.startswith(".") or path.name.endswith(labels.NAME):
        return False
    return path.suffix.lower() in _LOGS and path.is_file()


def read_recording(
    path: Path,
    twin: Twin | None,
    columns: Columns,
    bench: Pendulum | None = None,
    images: bool = False,
) -> Recording:
    if is_episode(path):
        if twin is None:
            raise InputError(f"{path} does not describe its station. Give --station.")
        return read_episode(path, images, twin.station, columns.units)
    if path.suffix.lower() == ".json":
        return read_bam(path)
    if bench:
        return read_pendulum_csv(path, columns, bench)
    if twin is None:
        raise InputError(f"{path}: say whose log this is, with --station or --pendulum.")
    return read_csv(path, columns, twin.devices)


def station_of(path: Path) -> Path | None:
    """A bag has its station's text, but not its place. So look for the same text nearby."""
    with Bag(path) as bag:
        file = next((a for a in bag.attachments() if a.name.startswith("station/0/")), None)
    if file is None:
        return None
    for folder in (config_folder() / "stations", Path.cwd(), *path.parents):
        candidate = folder / Path(file.name).name
        if candidate.is_file() and candidate.read_bytes() == file.data:
            return candidate
    return None
