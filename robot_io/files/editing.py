"""Sets values in a user's YAML file, and leaves every other byte as it is."""

import codecs
import copy
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from robot_io.errors import InputError
from robot_io.files.yaml_file import parse_yaml, read_text

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def set_numbers(path: Path, values: Mapping[tuple[str, ...], float]) -> None:
    """Each key is a path through mappings, which are added as needed. All are set, or none."""
    text = read_text(path)
    for key, value in values.items():
        wanted = into = copy.deepcopy(parse_yaml(text, path).data)
        for name in key[:-1]:
            # Through a copy, since YAML's aliases must not change with it.
            into[name] = dict(into[name]) if isinstance(into.get(name), dict) else {}
            into = into[name]
        into[key[-1]] = value
        try:
            text = _edited(text, key, repr(value))
            done = parse_yaml(text, path).data == wanted
        except (InputError, yaml.YAMLError):
            done = False
        if not done:
            raise InputError(
                f"{path}: {'.'.join(key)} can't be set without changing something else, as through "
                f"an anchor. The file is as it was. Write `{key[-1]}: {value}` there yourself."
            )
    _replace(path.resolve(), text)


def _edited(text: str, key: tuple[str, ...], value: str) -> str:
    node: Any = yaml.compose(text.replace("\xa0", " "), Loader=yaml.SafeLoader)
    while key and isinstance(node, yaml.MappingNode):
        inner = next((child for name, child in node.value if name.value == key[0]), None)
        if inner is None:
            return _inserted(text, node, key, value)
        node = inner
        key = key[1:]
    start = node.start_mark.index
    end = node.end_mark.index
    return text[:start] + " " * (start == end) + _flow(key, value) + text[end:]


def _flow(key: tuple[str, ...], value: str) -> str:
    return f"{{{key[0]}: {_flow(key[1:], value)}}}" if key else value


def _inserted(text: str, mapping: yaml.MappingNode, key: tuple[str, ...], value: str) -> str:
    entry = f"{key[0]}: {_flow(key[1:], value)}"
    if mapping.flow_style:
        at = mapping.value[-1][1].end_mark.index if mapping.value else 0
        if at < mapping.start_mark.index:  # it is empty, or ends in an alias
            at = len(text[: mapping.end_mark.index - 1].rstrip(", "))
        return text[:at] + ", " * bool(mapping.value) + entry + text[at:]
    # After the mapping's last line: the comments that follow are about what comes next.
    before = text[: mapping.end_mark.index]
    at = max(line.end() for line in re.finditer(r"(?<![^\r\n])[ \xa0]*[^#\s][^\r\n]*", before))
    newline = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
    return text[:at] + newline + " " * mapping.value[0][0].start_mark.column + entry + text[at:]


def _replace(path: Path, text: str) -> None:
    old = path.read_bytes()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    mark = next((mark for mark in _MARKS if old.startswith(mark)), b"")
    is_utf8 = old.decode(errors="ignore").encode() == old
    try:
        if not os.access(path, os.W_OK):
            raise PermissionError(0, "it is read-only")
        encoding = _MARKS.get(mark, "utf-8" if is_utf8 else "cp1252")
        draft.write_bytes(mark + text.encode(encoding, errors="replace"))
        shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
