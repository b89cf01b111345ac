"""The episodes in a recording folder: their numbers, and where discarded ones go."""

import os
import re
import shutil
from pathlib import Path

from robot_io.errors import InputError

DISCARDED = "discarded"
_PASSED_OVER = (DISCARDED, "lost+found", "__MACOSX", "System Volume Information", "$RECYCLE.BIN")


def check_ready(folder: Path, min_free: int) -> None:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"record: {existing} is a file. Name a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"record: {existing} can't be written to. Name another folder.")
    free = shutil.disk_usage(existing).free
    if free < min_free:
        raise InputError(
            f"record: {existing} has {free // 10**6} MB free, and an episode needs "
            f"{min_free // 10**6} MB to start. Make room, or lower recording.min_free_mb."
        )


def new_episode(folder: Path) -> Path:
    """Makes the folder after the highest that is there, so nothing is ever overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = (*folder.iterdir(), *folder.glob(f"{DISCARDED}/*"))
    matches = (re.fullmatch(r"episode_([0-9]+)", path.name) for path in paths)
    number = max((int(match[1]) for match in matches if match), default=-1)
    while True:
        number += 1
        path = folder / f"episode_{number:06d}"
        try:
            path.mkdir()
        except FileExistsError:  # another station records here too
            continue
        return path


def folders_in(folder: Path) -> list[Path]:
    """Those to look for episodes in. Hidden and discarded ones count only if they are named."""
    return [
        path
        for path in folder.iterdir()
        if not path.name.startswith(".") and path.name not in _PASSED_OVER and os.path.isdir(path)
    ]


def discarded_path(episode: Path) -> Path:
    return episode.parent / DISCARDED / episode.name


def discard(episode: Path) -> None:
    discarded_path(episode).parent.mkdir(exist_ok=True)
    episode.rename(discarded_path(episode))


def is_moved_aside(episode: Path) -> bool:
    return Path(os.path.abspath(episode)).parent.name == DISCARDED


def restore(episode: Path) -> Path:
    """Moves it back out of the folder of discarded ones. Returns where it is then."""
    episode = Path(os.path.abspath(episode))
    target = episode.parent.parent / episode.name
    if os.path.lexists(target):
        raise InputError(f"{episode} can't be restored, since {target} exists. Rename either.")
    episode.rename(target)
    sync_folder(target.parent)
    return target


def locate(episode: Path) -> Path:
    """The episode is also found by the path that it had before it was moved aside."""
    for path in (episode, discarded_path(episode)):
        if os.path.lexists(path):
            return path
    raise InputError(f"{episode}: there is no such episode. Check the path.")


def sync_folder(folder: Path) -> None:
    """Makes the names in it outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
