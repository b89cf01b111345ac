"""Sets values in a user's YAML file, and leaves every other byte as it is."""

import copy
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.text import decode, read_bytes
from robot_io.files.yaml_file import parse_yaml


def set_numbers(path: Path, values: Mapping[tuple[str, ...], float]) -> None:
    """Each key is a path through mappings, which are added as needed. All are set, or none."""
    old = read_bytes(path)
    text = decode(old).text
    for key, value in values.items():
        wanted = copy.deepcopy(parse_yaml(text, path).data)
        into = wanted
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
    _replace(path.resolve(), old, text)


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
    space = " " if start == end else ""  # an empty value begins right after its colon
    return text[:start] + space + _flow(key, value) + text[end:]


def _flow(key: tuple[str, ...], value: str) -> str:
    return f"{{{key[0]}: {_flow(key[1:], value)}}}" if key else value


def _inserted(text: str, mapping: yaml.MappingNode, key: tuple[str, ...], value: str) -> str:
    entry = f"{key[0]}: {_flow(key[1:], value)}"
    if mapping.flow_style:
        at = mapping.value[-1][1].end_mark.index if mapping.value else 0
        if at < mapping.start_mark.index:  # it is empty, or ends in an alias
            at = len(text[: mapping.end_mark.index - 1].rstrip(", "))
        comma = ", " if mapping.value else ""
        return text[:at] + comma + entry + text[at:]
    # After the mapping's last line: the comments that follow are about what comes next.
    before = text[: mapping.end_mark.index]
    at = max(line.end() for line in re.finditer(r"(?<![^\r\n])[ \xa0]*[^#\s][^\r\n]*", before))
    newline = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
    return text[:at] + newline + " " * mapping.value[0][0].start_mark.column + entry + text[at:]


def _replace(path: Path, old: bytes, text: str) -> None:
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} can't be written: it is read-only.")
    old_text, encoding = decode(old)
    byte_order_mark = old.removesuffix(old_text.encode(encoding))
    write_whole(path, byte_order_mark + text.encode(encoding))
