"""Reads YAML as people save it, and remembers the line of every key."""

import math
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from robot_io.errors import InputError
from robot_io.files.paths import expand_path, missing_file
from robot_io.files.text import read_text

Key = tuple[str | int, ...]

MAX_DEPTH = 20
MAX_VALUES = 100_000

# YAML 1.2's scalars: 1e-3 is a number; `off`, 0123 and 12:30 are text.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_WORDS_AS_NUMBERS = (".inf", "+.inf", "-.inf", ".nan")
_UNIT_TAGS = {  # as xacro reads them
    "!degrees": math.pi / 180,
    "!radians": 1.0,
    "!meters": 1.0,
    "!millimeters": 0.001,
    "!inches": 0.0254,
    "!foot": 0.3048,
}
_FACTOR = rf"\s*[-+]?\s*(?:pi|{_FLOAT.pattern}|[0-9]+)\s*"


@dataclass
class Document:
    """A mapping, and where each of its keys was written."""

    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, tuple[Path, int]] = field(default_factory=dict)
    empty: set[Key] = field(default_factory=set)
    """The keys that were written with no value, and so are not in `data`."""
    notes: list[str] = field(default_factory=list)
    """What in it is ignored, or was probably not meant."""

    def error(self, key: Key, problem: str) -> InputError:
        path, line = self.place(key)
        if not key:
            return InputError(f"{path}:{line}: {problem}")
        name = ".".join(map(str, key))
        return InputError(f"{path}:{line}: {name}: {problem}")

    def note(self, key: Key, problem: str) -> None:
        self.notes.append(self.remark(key, problem))

    def remark(self, key: Key, problem: str) -> str:
        return f"{self.line(key)}: {'.'.join(map(str, key))}: {problem}"

    def line(self, key: Key) -> str:
        """Such as `bench.yaml:7`."""
        path, line = self.place(key)
        return f"{path.name}:{line}"

    def place(self, key: Key) -> tuple[Path, int]:
        while key and key not in self.places:
            key = key[:-1]
        return self.places.get(key, (self.path, 1))

    def path_at(self, key: Key, text: str | Path) -> Path:
        """A path, relative to the file that names it."""
        return expand_path(text, self.place(key)[0].parent)

    def file_at(self, key: Key, text: str) -> Path:
        path = self.path_at(key, text)
        if not os.path.isfile(path):
            raise self.error(key, missing_file(path))
        return path


def read_yaml(path: Path, sets: Collection[str] = ()) -> Document:
    """A key with an empty value counts as not written, so only a written `null` is None.

    `sets` are the top-level keys under which a name alone says something. Such a name gets None.
    """
    return parse_yaml(read_text(path), path, sets)


def parse_yaml(text: str, path: Path, sets: Collection[str] | None = None) -> Document:
    """With no `sets`, every empty value is None, as YAML has it."""
    # Text copied from a web page has no-break spaces in its indentation and after its colons.
    text = re.sub(r"(?m)(?:^|(?<=[:,-]))[ \xa0]+", lambda m: " " * len(m[0]), text)
    document = Document(path)
    try:
        roots = _LimitedLoader(text, path).roots()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = mark.line + 1 if mark else 1
        fix = "Indent with spaces, not tabs." if "\\t" in str(error.problem) else _SYNTAX_FIX
        raise InputError(f"{path}:{line}: this is not YAML: {error.problem}. {fix}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}:1: this is not a text file; a YAML file is needed.") from None
    if len(roots) > 1:
        problem = "a second document starts here. Remove the `---` above, to join them."
        raise InputError(f"{path}:{roots[1].start_mark.line + 1}: {problem}")
    if not (roots and isinstance(roots[0], yaml.MappingNode)):
        raise document.error((), "expected lines of the form `key: value`.")
    document.data = _Builder(document, text, sets).build(roots[0], ())
    return document


_SYNTAX_FIX = "Check the indentation, brackets and quotes here and on the line before."


def _is_empty(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.value and not node.style


class _LimitedLoader(yaml.SafeLoader):
    """Stops at the first value that is past a limit."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path
        self._depth = 0
        self._events = 0

    def roots(self) -> list[yaml.Node]:
        """Of the documents that are not empty."""
        nodes = []
        while self.check_node():
            nodes.append(self.get_node())
        return [node for node in nodes if node is not None and not _is_empty(node)]

    def get_event(self) -> yaml.Event:
        event = super().get_event()
        self._events += 1
        if isinstance(event, yaml.CollectionStartEvent):
            self._depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            self._depth -= 1
        if self._depth > MAX_DEPTH or self._events > MAX_VALUES:
            raise InputError(f"{self._path}:{event.start_mark.line + 1}: {_TOO_MUCH}")
        return event


_TOO_MUCH = f"past the limit of {MAX_DEPTH} levels or {MAX_VALUES} values."


class _Builder:
    """Turns YAML's nodes into plain data."""

    def __init__(self, document: Document, text: str, sets: Collection[str] | None) -> None:
        self._document = document
        self._text = text
        self._sets = sets
        self._values = 0

    def build(self, node: yaml.Node, key: Key, depth: int = 0) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:  # through aliases
            raise self._document.error(key[:3], _TOO_MUCH)
        if node.tag in _UNIT_TAGS:
            number = _product(node.value) if isinstance(node.value, str) else None
            if number is None:
                raise self._document.error(key, f"{node.tag} takes one number, such as 2 or pi/2.")
            return number * _UNIT_TAGS[node.tag]
        if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
            raise self._document.error(key, f"the tag {node.tag} is not supported; remove it.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key, depth)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self._note((*key, index), item)
            return [self.build(item, (*key, i), depth + 1) for i, item in enumerate(node.value)]
        return node.value if getattr(node, "style", None) else _plain_scalar(node.value)

    def _mapping(self, node: yaml.MappingNode, key: Key, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for name_node, value in node.value:
            name = name_node.value
            if not isinstance(name, str):
                raise self._document.error(key, "a key must be a plain name.")
            if name == "<<":
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(base, yaml.MappingNode):
                        raise self._document.error(key, "`<<` takes a mapping.")
                    merged = {**self.build(base, key, depth + 1), **merged}
                continue
            here = (*key, name)
            self._note(here, name_node)
            if name in lines:
                problem = f"this key is already on line {lines[name]}. Remove one of the two."
                raise self._document.error(here, problem)
            lines[name] = name_node.start_mark.line + 1
            if self._counts_as_unwritten(here, name_node, value):
                self._document.empty.add(here)
                self._document.note(here, "this is empty, so it changes nothing.")
            else:
                own[name] = self.build(value, here, depth + 1)
        return {**merged, **own}

    def _counts_as_unwritten(self, key: Key, name: yaml.Node, value: yaml.Node) -> bool:
        if self._sets is None or not _is_empty(value) or (len(key) == 2 and key[0] in self._sets):
            return False
        if not self._text[name.end_mark.index : value.end_mark.index].lstrip().startswith(":"):
            problem = lone_word(name.value) or "this key has no value. Write `key: value`."
            raise self._document.error(key, problem)
        return True

    def _note(self, key: Key, node: yaml.Node) -> None:
        self._document.places[key] = (self._document.path, node.start_mark.line + 1)


def lone_word(name: str) -> str:
    """Why a slip of the keyboard has made a key of this, if that can be told."""
    if re.match(r"\w+:\S", name):
        return "put a space after the colon."
    if name.isdecimal():
        return "unknown key. If this is part of a number, write it with a point, such as 0.5."
    return ""


def _product(text: str) -> float | None:
    """A number, or numbers and `pi` that are joined by `*` and `/`."""
    if text.lower() in _WORDS_AS_NUMBERS:
        return float(text.replace(".", ""))
    result = 1.0
    parts = re.split(r"([*/])", f"*{text}")[1:]
    for operator, factor in zip(parts[::2], parts[1::2], strict=True):
        if not re.fullmatch(_FACTOR, factor):
            return None
        value = float("".join(factor.split()).replace("pi", str(math.pi)))
        if operator == "/" and not value:
            return None
        result = result * value if operator == "*" else result / value
    return result


def _plain_scalar(text: str) -> object:
    word = text.lower()
    if word in _WORDS:
        return _WORDS[word]
    if word in _WORDS_AS_NUMBERS:
        return float(word.replace(".", ""))
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
