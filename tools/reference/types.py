"""Puts a type annotation, with its range, into words."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

UNKNOWN = "anything"
_WORDS = {bool: "`true` or `false`", str: "text", Path: "a path", Any: UNKNOWN}
_NO_BOUND = 1e9  # that of every number in a station file


def describe(annotation: Any, metadata: Iterable[Any] = ()) -> str:
    origin = get_origin(annotation)
    parts = get_args(annotation)
    if origin is Annotated:
        return describe(parts[0], [*parts[1:], *metadata])
    rules = [r for item in metadata for r in (item.metadata if type(item) is FieldInfo else [item])]
    if origin in (Union, UnionType) and len(parts := _but_none(parts)) == 1:
        return describe(parts[0], rules)
    words = _plain(annotation, origin, parts, rules)
    for rule in rules:
        words = widened(words, getattr(rule, "func", None))
    return words


def widened(words: str, validator: object) -> str:
    """By the last sentence of the validator's docstring."""
    said = re.search(r"(Also takes|Takes) (.*)\.\s*$", validator.__doc__ or "", re.DOTALL)
    if not said:
        return words
    return said[2] if said[1] == "Takes" else f"{words}, or {said[2]}"


def models_in(annotation: Any, each: bool = False) -> Iterator[tuple[type[BaseModel], bool]]:
    """And whether each is in a mapping."""
    origin = get_origin(annotation)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, each
    for part in get_args(annotation):
        yield from models_in(part, each or origin is dict)


def _plain(annotation: Any, origin: Any, parts: tuple, rules: list[Any]) -> str:
    if origin in (Union, UnionType):
        return ", or ".join(describe(part, rules) for part in parts)
    if origin is Literal:
        *others, last = (f"`{str(p).lower() if p is True else p}`" for p in parts)
        return f"{', '.join(others)} or {last}" if others else last
    if origin is dict:
        name = "name" if parts[0] is str else describe(parts[0])
        return f"{{{name}: {describe(parts[1])}}}{_most(rules, 'entries')}"
    if origin is list or parts[-1:] == (...,):
        return f"[{describe(parts[0])}, …]{_most(rules, 'items')}"
    if origin is tuple:
        runs = [(len(list(run)), words) for words, run in groupby(map(describe, parts))]
        return f"[{'; '.join(_counted(*run) for run in runs)}]"
    if annotation in (int, float):
        return ("a number" if annotation is float else "a whole number") + _range(rules)
    if next(models_in(annotation), None):
        return "keys"
    return _WORDS.get(annotation, UNKNOWN) + _most(rules, "characters")


def _counted(count: int, words: str) -> str:
    plural = re.sub(r"^(?:a )?((?:whole )?number|text)", r"\1s", words)
    return words if count == 1 else f"{count} {plural}"


def _but_none(parts: tuple) -> tuple:
    return tuple(part for part in parts if part is not NoneType)


def _values(rules: list[Any], name: str) -> list[Any]:
    return [value for rule in rules if (value := getattr(rule, name, None)) is not None]


def _most(rules: list[Any], things: str) -> str:
    if not (most := _values(rules, "max_length")):
        return ""
    return f" of {'' if most == _values(rules, 'min_length') else 'up to '}{min(most)} {things}"


def _range(rules: list[Any]) -> str:
    def tightest(closed: str, strict: str, sign: int) -> tuple[float, bool]:
        found = [(sign * v, n == strict) for n in (closed, strict) for v in _values(rules, n)]
        value, is_strict = max(found, default=(-math.inf, False))
        return sign * value, is_strict

    (low, above) = tightest("ge", "gt", 1)
    (high, below) = tightest("le", "lt", -1)
    ends = [f"{'>' if above else '≥'} {low:.7g}"] * (low > -_NO_BOUND)
    ends += [f"{'<' if below else '≤'} {high:.7g}"] * (high < _NO_BOUND)
    if len(ends) == 2 and not (above or below):
        return f" from {low:.7g} to {high:.7g}"
    return f" {' and '.join(ends)}".rstrip()
