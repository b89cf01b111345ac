"""Finds ROS packages and their files, whether they are installed or only checked out."""

import contextlib
import os
import re
import stat
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from robot_io.errors import InputError
from robot_io.files.text import read_text

ADVICE = "Clone its repository next to this one, or source the workspace that has it."

_SCHEME = re.compile(r"(?:file://)?(?:package|model)://+([^/]*)/?(.*)", re.IGNORECASE)
_FIND = re.compile(r"\$\(find(?:-pkg-share)? +([\w.-]+) *\)")
_LEVELS_UP = 3
"""Above the model's own package, as from src/REPOSITORY/GROUP/PACKAGE to src."""
_LEVELS_DOWN = 4
_MOST_FOLDERS = 5000
_NOT_SOURCES = ("build", "log", "meshes", "node_modules", "site-packages", "__pycache__")


class Packages:
    """Looks in the package around a file, then in installed ones, then in the checkouts nearby."""

    def __init__(self, near: Path) -> None:
        self._near = near
        self._found: dict[str, Path | None] = {}

    def folder(self, name: str) -> Path | None:
        if name not in self._found:
            self._found[name] = next(self._candidates(name), None)
        return self._found[name]

    def file(self, address: str, folder: Path | None = None) -> Path | None:
        """Takes `package://`, `file://`, or a path from `folder` or else from the file's own."""
        address = address.strip().replace("\\", "/")
        address = _FIND.sub(r"package://\1", address)  # launch files pass a plain URDF to xacro too
        spellings = dict.fromkeys([address, unquote(address)])
        places = (place for name in spellings for place in self._places(name, folder))
        return next(filter(None, map(find_in_any_case, places)), None)

    def _places(self, address: str, folder: Path | None) -> Iterator[Path]:
        around = [self._near.parent, *filter(_is_private, list(self._near.parents)[1:4])]
        in_package = _SCHEME.fullmatch(address)
        if in_package is None:
            name = address.removeprefix("file://")
            yield (folder or self._near.parent) / name
            # Some are written from the package's folder, or for the author's own computer.
            yield from (parent / name for parent in around)
            parts = Path(name).parts
            for index, part in enumerate(parts):
                if part in self._enclosing:
                    yield self._enclosing[part].joinpath(*parts[index + 1 :])
            return
        name, rest = in_package.groups()
        found = self.folder(name)
        if found:
            yield found / rest
            yield from (other / rest for other in self._candidates(name))
        if not (found and _package_name(found)):  # exporters name a package where there is none
            yield from (parent / rest for parent in around)

    def _candidates(self, name: str) -> Iterator[Path]:
        if name in self._enclosing:
            yield self._enclosing[name]
        yield from filter(Path.is_dir, (prefix / "share" / name for prefix in _prefixes()))
        if name in self._nearby:
            yield self._nearby[name]
        for parent in filter(_is_private, self._near.parents):
            if name and (parent / name).is_dir():
                yield parent / name
        yield from (parent for parent in self._near.parents if parent.name == name)

    @cached_property
    def _enclosing(self) -> dict[str, Path]:
        names = ((_package_name(folder), folder) for folder in reversed(self._near.parents))
        return {name: folder for name, folder in names if name}

    @cached_property
    def _nearby(self) -> dict[str, Path]:
        own = next(iter(self._enclosing.values()), self._near.parent)
        roots = _paths_in("ROS_PACKAGE_PATH")
        for folder in (own, *list(own.parents)[:_LEVELS_UP]):
            if not _is_private(folder):
                break
            roots.append(folder)
            if folder.name == "src" or folder == Path.home():
                break
        return _search(roots)


def find_in_any_case(path: Path) -> Path | None:
    """Files from Windows and macOS often name each other in the wrong letter case."""
    if os.path.isfile(path):
        return path
    found = Path(path.anchor)
    for part in path.relative_to(path.anchor).parts:
        if not os.path.lexists(found / part):
            names = [name for name in _listing(found) if name.casefold() == part.casefold()]
            if not names:
                return None
            part = names[0]
        found /= part
    return found if os.path.isfile(found) else None


def _listing(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def _paths_in(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _prefixes() -> list[Path]:
    """Descriptions that come as wheels or conda packages are installed under Python's own."""
    return [*_paths_in("AMENT_PREFIX_PATH"), Path(sys.prefix)]


def _is_private(folder: Path) -> bool:
    """A xacro is a program, so none is taken from a folder that all users share, such as /tmp."""
    try:
        is_shared = folder.stat().st_mode & stat.S_ISVTX
    except OSError:
        return False
    return not is_shared and folder != folder.parent and folder != Path.home().parent


def _package_name(folder: Path) -> str:
    with contextlib.suppress(InputError):
        if os.path.isfile(folder / "package.xml"):
            text = re.sub(r"(?s)<!--.*?-->", "", read_text(folder / "package.xml"))
            found = re.search(r"<name>\s*([\w.-]+)\s*</name>", text)
            return found[1] if found else ""
    return ""


def _search(roots: Iterable[Path]) -> dict[str, Path]:
    """The packages under these folders, by name. Of two with one name, the nearer counts."""
    packages: dict[str, Path] = {}
    seen: set[Path] = set()
    for root in roots:
        waiting = deque([(root, 0)])
        while waiting and len(seen) < _MOST_FOLDERS:
            folder, depth = waiting.popleft()
            if folder in seen:
                continue
            seen.add(folder)
            name = _package_name(folder)
            if name:
                packages.setdefault(name, folder)
            elif depth < _LEVELS_DOWN:
                _, inner, _ = next(os.walk(folder), (folder, [], []))
                for entry in sorted(inner):
                    if not entry.startswith(".") and entry not in _NOT_SOURCES:
                        waiting.append((folder / entry, depth + 1))
    return packages
