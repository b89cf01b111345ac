"""Expands a xacro file, with nothing built or sourced. Only this module knows xacro's internals."""

import contextlib
import io
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from robot_io.errors import InputError, suggest
from robot_io.files.text import read_text
from robot_io.station.model import old_xacro, xml_text
from robot_io.station.model.packages import ADVICE, Packages, find_in_any_case
from robot_io.station.model.size import MAX_MODEL_BYTES

_LOCK = threading.Lock()  # xacro keeps its state in globals
_STAND_IN = "1"
"""For an argument that is missing, so that expansion goes on and finds the others."""


class Arguments(dict[str, str]):
    """The values that xacro is given. It remembers which were asked for, and which were missing."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()
        self.missing: list[str] = []
        self.defaults: dict[str, str] = {}
        """Plain ones that a file declares. Some files use an argument above its declaration."""

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        if name in self:
            return super().__getitem__(name)
        if name in self.defaults:
            return self.defaults[name]
        if name not in self.missing:
            self.missing.append(name)
        return _STAND_IN


def expand_xacro(path: Path, arguments: Arguments, packages: Packages) -> str:
    try:
        import xacro
        import xacro.substitution_args as substitutions
    except ImportError:
        raise InputError(f"{path}: reading this needs xacro. Run: pip install xacro") from None
    expansion = _Expansion(path, arguments, packages)
    with (
        _LOCK,
        _replaced(vars(xacro), "handle_macro_call", old_xacro.with_calls(xacro.handle_macro_call)),
        _replaced(vars(xacro), "open", expansion.open),
        _replaced(vars(substitutions), "_eval_find", expansion.find),
        _replaced(substitutions._eval_dict, "find", expansion.find),
        contextlib.redirect_stderr(io.StringIO()),  # its warnings are for the file's authors
    ):
        try:
            text = xacro.process_file(str(path), mappings=arguments).toxml()
        except Exception as error:  # the file's own expressions can raise anything
            expansion.require_arguments()
            raise expansion.explain(error, xacro.filestack) from None
    expansion.require_arguments()
    return text


@contextlib.contextmanager
def _replaced(names: dict[str, Any], name: str, function: Callable) -> Iterator[None]:
    original = names.get(name)
    names[name] = function
    try:
        yield
    finally:
        if original is None:
            del names[name]
        else:
            names[name] = original


class _Expansion:
    """Opens files and finds packages for xacro, and keeps the cause if one of those fails."""

    def __init__(self, path: Path, arguments: Arguments, packages: Packages) -> None:
        self._path = path
        self._arguments = arguments
        self._packages = packages
        self._failure: InputError | None = None

    def find(self, package: str) -> str:
        """A missing package matters only if a file of it is opened. Gazebo's blocks name many."""
        return str(self._packages.folder(package) or f"package://{package}")

    def open(self, name: str) -> io.StringIO:
        try:
            return io.StringIO(self._read(name))
        except InputError as error:
            self._failure = error
            raise

    def require_arguments(self) -> None:
        missing = self._arguments.missing
        if missing:
            words = " ".join(f"{name}:=VALUE" for name in missing)
            keys = ", ".join(f"{name}: VALUE" for name in missing)
            raise InputError(
                f"{self._path}: it needs the arguments: {', '.join(missing)}. In a station file, "
                f"write `xacro_args: {{{keys}}}`. To `robot-io init`, add `{words}`."
            )

    def explain(self, error: Exception, files: list[str]) -> InputError:
        if self._failure:
            return self._failure
        cause = " ".join(str(error).split()) or type(error).__name__
        inner = f" in {files[-1]}" if files and files[-1] != str(self._path) else ""
        values = " ".join(f"{name}:={value}" for name, value in self._arguments.items())
        listed = f" Its arguments are: {values[:600]}" if values else ""
        return InputError(f"{self._path}: xacro failed{inner}: {cause.rstrip('.')}.{listed}")

    def _locate(self, name: str) -> Path:
        unfound = re.search(r"package://([^/]+).*", name)
        if unfound:
            path = self._packages.file(unfound[0])
            if path is None:
                raise InputError(f'{self._path}: it needs the package "{unfound[1]}". {ADVICE}')
            return path
        wanted = Path(os.path.abspath(name.replace("\\", "/")))
        path = find_in_any_case(wanted)
        if path is None:
            raise InputError(f"{self._path}: there is no file {wanted}. {self._hint(wanted)}")
        return path

    def _read(self, name: str) -> str:
        path = self._locate(name)
        text = read_text(path, MAX_MODEL_BYTES)
        if not text.lstrip().startswith("<"):
            return text
        # An argument that is declared with no default is one that must be given.
        text = re.sub(r"""<xacro:arg\s+name=("[^"]*"|'[^']*')\s*/>""", "", xml_text.tidy(text))
        for element in xml_text.parse(text, path).iter():
            default = element.get("default", "$")
            if element.tag.endswith("}arg") and "$" not in default:
                self._arguments.defaults.setdefault(element.get("name", ""), default)
        return old_xacro.with_prefixes(text)

    def _hint(self, wanted: Path) -> str:
        """An argument often chooses a file or a folder. Its other values are then on the disk."""
        absent = next(p for p in (wanted, *wanted.parents) if os.path.isdir(p.parent))
        entries = sorted(absent.parent.iterdir())
        names = [entry.name for entry in entries if entry.suffix == absent.suffix]
        for argument, value in self._arguments.items():
            if value and value in absent.name:
                before, _, after = absent.name.partition(value)
                fitting = [n for n in names if n.startswith(before) and n.endswith(after)]
                choices = ", ".join(n.removeprefix(before).removesuffix(after) for n in fitting)
                if choices:
                    return f'The argument {argument} is "{value}". Set it to one of: {choices}.'
        return suggest(absent.name, names)
