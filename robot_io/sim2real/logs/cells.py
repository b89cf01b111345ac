"""Numbers and times of day, as they are spelled in a table's cells."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

import numpy as np

NUMERIC = re.compile(r"[-+\u2212(]?[.,]?\d[\d.,:eE+\-TZ/' \xa0\u202f)]*")
CLOCK = re.compile(r"(.{0,40}?\d:(?:\d\d:)?)(\d\d)(?:[.,:](\d+))?(\D.{0,30})?")
"""All up to the minute, the second, its fraction, and what follows, such as PM or a zone."""
_ONLY_A_DECIMAL_COMMA = re.compile(r"[-+]?(0?,\d+|\d{4,},\d+|[\d.]*,(\d{1,2}|\d{4,}))([eE].*)?")
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "\u2013", "\u2014")
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_LARGEST = 1e30
_ANY_DAY = datetime(2000, 1, 1)


class BadCell(ValueError):
    """The cell at this index can't be read."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index


def has_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_ONLY_A_DECIMAL_COMMA.fullmatch(cell))


def numbers(cells: Sequence[str], decimal_comma: bool) -> np.ndarray:
    """NaN where a cell is empty."""
    if (values := _plain_numbers(cells, decimal_comma)) is not None:
        return values
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            values[index] = _number(cell.strip(), decimal_comma)
        except ValueError:
            raise BadCell(index) from None
    return values


def _plain_numbers(cells: Sequence[str], decimal_comma: bool) -> np.ndarray | None:
    """All at once, as nearly every log allows."""
    if decimal_comma:
        text = "\0".join(cells)
        if "." in text:  # it may group thousands
            return None
        cells = text.replace(",", ".").split("\0")
    try:
        values = np.array([cell or "nan" for cell in cells], float)
    except ValueError:
        return None
    return None if (np.abs(values) >= _LARGEST).any() else values


def _number(cell: str, decimal_comma: bool) -> float:
    if (word := cell.lower()) in _MISSING or word in _TRUTHS:
        return _TRUTHS.get(word, math.nan)
    text = re.sub(r"[' \xa0\u202f]", "", cell).replace("\u2212", "-")
    mark, grouping = ",." if decimal_comma else ".,"
    grouped = rf"[-+]?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{mark}\d*)?"
    if grouping in text and re.fullmatch(grouped, text):
        text = text.replace(grouping, "")
    if not abs(value := float(text.replace(mark, "."))) < _LARGEST:
        raise ValueError
    return value


def moments(cells: Sequence[str]) -> np.ndarray:
    """(cells, 2): seconds, if a date such as 01/02 has its month first, and if it has its day."""
    minutes = []
    seconds = []
    for index, cell in enumerate(cells):
        try:
            if match := CLOCK.fullmatch(cell.strip()):
                start, second, fraction, end = match.groups("")
                minutes.append(_minute(start, end))
                seconds.append(float(f"{second}.{fraction}"))
            elif cell.strip().lower() in _MISSING:
                minutes.append((math.nan, math.nan))
                seconds.append(math.nan)
            else:
                raise ValueError
        except (ValueError, OverflowError):
            raise BadCell(index) from None
    return np.reshape(minutes, (-1, 2)) + np.array(seconds)[:, None]


@lru_cache(maxsize=256)
def _minute(start: str, end: str) -> tuple[float, float]:
    """Parsing a date is slow, and thousands of rows share their minute."""
    if not end and re.fullmatch(r"[\d:]+", start):  # a stopwatch's hours may pass 23
        parts = reversed(start.split(":")[:-1])
        seconds = float(sum(int(part) * 60**place for place, part in enumerate(parts, 1)))
        return seconds, seconds
    from dateutil import parser  # most logs have no dates

    month_first, day_first = (
        parser.parse(
            f"{start}00{end}",
            default=_ANY_DAY,
            dayfirst=dayfirst,
            tzinfos=lambda name, offset: offset or 0,
        ).timestamp()
        for dayfirst in (False, True)
    )
    return month_first, day_first
