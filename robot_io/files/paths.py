"""Paths as users write them."""

import os
from pathlib import Path

from robot_io.errors import suggest


def expand_path(text: str | Path, folder: Path = Path()) -> Path:
    return Path(os.path.abspath(folder / os.path.expanduser(text)))


def path_from(folder: Path, target: Path) -> str:
    """Relative, unless a link leads to the folder: `..` then depends on how it was reached."""
    if expand_path(folder) != folder.resolve():
        return os.path.abspath(target)
    return os.path.join(".", os.path.relpath(target, folder))


def missing_file(path: Path) -> str:
    """Why a path is not a readable file, with the likely fix."""
    if os.path.isdir(path):
        return f"{path} is a folder; name a file."
    try:
        neighbours = [entry.name for entry in path.parent.iterdir()]
    except (OSError, ValueError):
        neighbours = []
    hint = suggest(path.name, neighbours)
    return f"there is no file {path}. {hint if hint.startswith('Did') else 'Check the path.'}"
