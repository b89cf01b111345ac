"""Finds a task file, and reads what a launch needs of it: its description and its starts."""

from pathlib import Path

from msgspec.structs import replace

from robot_io.errors import InputError
from robot_io.files.paths import expand_path, missing_file
from robot_io.files.yaml_file import Document, read_yaml
from robot_io.hal.imperfections import Imperfections
from robot_io.station.resolve.files import config_folder
from robot_io.station.resolve.imperfections import read_imperfections
from robot_io.station.spec.station import Station


def names_task_file(task: str) -> bool:
    """Whether a launch's `task` is a task file. Anything else is a task description."""
    return task in _built_in() or task.lower().endswith((".yaml", ".yml"))


def read_task_file(name: str) -> Document:
    built_in = _built_in()
    path = built_in.get(name) or expand_path(name)
    if not path.is_file():
        hint = f"Or name a built-in task: {', '.join(built_in)}."
        raise InputError(f"task: {missing_file(path)} {hint}")
    return read_yaml(path, sets=("conditions",))


def task_starts(document: Document, station: Station) -> Imperfections:
    given = {"start": document.data.get("start") or {}}
    return read_imperfections(given, document, (), station.devices, station.model())[0]


def with_task(station: Station, task: str) -> tuple[Station, str]:
    """The station with a task file's starts, if `task` names one, and the task description."""
    if not names_task_file(task):
        return station, task
    document = read_task_file(task)
    imperfections = station.imperfections | task_starts(document, station)
    description = str(document.data.get("name") or document.path.stem)
    return replace(station, imperfections=imperfections), description


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in config_folder().glob("tasks/*.yaml")}
