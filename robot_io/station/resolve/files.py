"""Finds station files, and merges one with those that it extends."""

import os
from pathlib import Path

from robot_io.errors import InputError, suggest
from robot_io.files.paths import expand_path, missing_file
from robot_io.files.yaml_file import Document, read_yaml
from robot_io.station.resolve.merging import Merger

MOST_EXTENDED = 20
_MOST_COLLISION_ENTRIES = {"keep_out": 256, "allow": 2000}


def config_folder() -> Path:
    """config/ of a source checkout, or else of the installation's prefix."""
    package = Path(__file__).resolve().parents[2]
    candidates = [
        package.parent / "config",
        *(p / "share/robot_io/config" for p in package.parents),
    ]
    for folder in candidates:
        if (folder / "stations/so101.yaml").is_file():
            return folder
    raise InputError("robot_io's built-in stations are missing. Install robot_io again.")


def find_station(name: str, folder: Path = Path()) -> Path:
    built_in = {path.stem: path for path in sorted(config_folder().glob("stations/*.yaml"))}
    if name in built_in:
        return built_in[name]
    for path in (expand_path(name, folder), expand_path(f"{name}.yaml", folder)):
        if os.path.isfile(path):
            return path
    if "/" in name or "." in name:
        raise InputError(missing_file(expand_path(name, folder)))
    raise InputError(f'there is no built-in station "{name}". {suggest(name, built_in)}')


def read_station(path: Path) -> tuple[Document, list[Path]]:
    """The merged document, and its files from `path` back to the last that is extended."""
    chain = [read_yaml(path)]
    while (name := chain[-1].data.get("extends")) is not None:
        child = chain[-1]
        try:
            parent = find_station(str(name), child.path.parent)
        except InputError as error:
            raise child.error(("extends",), str(error)) from None
        if parent.resolve() in [document.path.resolve() for document in chain]:
            raise child.error(
                ("extends",), f"{parent.name} extends itself in the end. Remove this."
            )
        if len(chain) > MOST_EXTENDED:
            raise child.error(("extends",), f"this is past the limit of {MOST_EXTENDED} files.")
        chain.append(read_yaml(parent))
    merged = Document(path)
    merger = Merger(merged, config_folder())
    for document in reversed(chain):
        merger.add(document)
    merger.finish()
    _require_modest(merged)
    return merged, [document.path for document in chain]


def _require_modest(station: Document) -> None:
    collisions = station.data.get("collisions")
    for name, most in _MOST_COLLISION_ENTRIES.items():
        entries = collisions.get(name) if isinstance(collisions, dict) else None
        if isinstance(entries, dict | list) and len(entries) > most:
            problem = f"there are {len(entries)}, which is past the limit of {most}."
            raise station.error(("collisions", name), problem)
