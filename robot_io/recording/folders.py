"""Numbers the episodes in a recording folder."""

import os
import re
from pathlib import Path

from robot_io.errors import InputError


def check_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"record: {existing} is a file. Name a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"record: {existing} can't be written to. Name another folder.")


def new_episode(folder: Path) -> Path:
    """Makes the folder after the highest that is there, so nothing is ever overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    matches = (re.fullmatch(r"episode_([0-9]+)", path.name) for path in folder.iterdir())
    number = max((int(match[1]) for match in matches if match), default=-1)
    while True:
        number += 1
        try:
            (path := folder / f"episode_{number:06d}").mkdir()
        except FileExistsError:  # another station records here too
            continue
        return path
