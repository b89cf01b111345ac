"""Reads a CSV of numbers as people save it."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.files.text import read_text
from robot_io.sim2real.logs import cells
from robot_io.sim2real.logs.cells import CLOCK, NUMERIC

MAX_BYTES = 64 << 20
MOST_COLUMNS = 5000
_PREAMBLE = 60  # lines in which to look for the header
_BLOCK = 2048  # rows
_DELIMITERS = ";\t|,"  # a comma splits decimals too, so it loses a tie
_APART = "\0"
_REMARK = re.compile(r"\0(?:#(?![A-Z/0]+[!?]|N/A)|(?i:total|sum|mean|average)s?\b)")
"""At a cell's start, a comment or a footer. A spreadsheet's #REF! is neither."""
_NOT_A_NUMBER = re.compile(r"[^-+\d.,eE\0]|\0\0")

Row = tuple[int, list[str]]
"""Its line number, and its cells."""


def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()))


class _Block(NamedTuple):
    """Some rows. A column is one string, since a string for each cell takes ten times the room."""

    lines: np.ndarray
    columns: list[str]


@dataclass
class Table:
    """A column is converted only when it is asked for, so the others may hold anything."""

    path: Path
    names: list[str]
    """Without a header, 1, 2 and so on."""
    units: list[str]
    blocks: list[_Block]
    decimal_comma: bool
    has_header: bool

    def find(self, name: str) -> str:
        """Letter case and punctuation count only where they tell two columns apart."""
        for same in (str.strip, lambda text: "".join(words_of(text))):
            found = [other for other in self.names if same(other) == same(name)]
            if len(found) > 1:
                raise InputError(f'{self.path}: two columns are called "{name}". Rename one.')
            if found:
                return found[0]
        raise InputError(f'{self.path}: there is no column "{name}". {suggest(name, self.names)}')

    def column(self, name: str) -> np.ndarray:
        """NaN where a cell is empty."""
        read = partial(cells.numbers, decimal_comma=self.decimal_comma)
        return self._converted(name, read, "a number")

    def moments(self, name: str) -> np.ndarray:
        """Seconds. Whether days or months come first is told by which makes the log shorter."""
        both = self._converted(name, cells.moments, "a time such as 2024-01-31 13:59:07.25")
        return both[:, np.argmin(np.nanmax(both, axis=0) - np.nanmin(both, axis=0))]

    def first_cell(self, name: str) -> str:
        """The first that has a digit, among the first rows."""
        column = self.blocks[0].columns[self.names.index(name)].split(_APART)
        return next((cell for cell in map(str.strip, column) if re.search(r"\d", cell)), "")

    def first_text(self, name: str) -> str:
        """The first that is not empty, among the first rows."""
        column = self.blocks[0].columns[self.names.index(name)].split(_APART)
        return next(filter(None, map(str.strip, column)), "")

    def line_of(self, row: int) -> int:
        return int(np.concatenate([block.lines for block in self.blocks])[row])

    def choices(self) -> str:
        if not self.has_header:
            return (
                f"It has no header, so name its columns by their numbers, 1 to {len(self.names)}."
            )
        return suggest("", self.names)

    def _converted(self, name: str, read: Callable[..., np.ndarray], kind: str) -> np.ndarray:
        name = self.find(name)
        index = self.names.index(name)
        parts = []
        for lines, columns in self.blocks:
            texts = columns[index].split(_APART)
            try:
                parts.append(read(texts))
            except cells.BadCell as bad:
                problem = f'"{texts[bad.index][:40]}" is not {kind}. Correct it, or empty the cell.'
                raise InputError(f"{self.path}:{lines[bad.index]}: {name}: {problem}") from None
        return np.concatenate(parts)


def read_table(path: Path) -> Table:
    text = read_text(path, MAX_BYTES)
    if _APART in text:
        raise InputError(f"{path}: this is not a CSV file, nor any text. Save it as CSV.")
    content = text.encode()  # a StringIO would take four bytes a letter
    del text
    try:
        return _parse(path, content)
    except csv.Error as error:
        raise InputError(f"{path}: this is not a CSV file: {error}.") from None


def _parse(path: Path, content: bytes) -> Table:
    starts = {mark: _start_of(content, mark) for mark in _DELIMITERS}
    delimiter = max(starts, key=lambda mark: _header_of(starts[mark])[1])
    start = starts[delimiter]
    at, width = _header_of(start)
    has_header = width >= 2
    if has_header:
        names = start[at][1]
        units = start[at + 1][1] if _may_be_units(start[at + 1][1]) else []
        skipped = at + 2 if units else at + 1
    else:
        delimiter = _headless_delimiter(path, starts)
        start = [row for row in starts[delimiter] if _is_data(row[1])]
        names = [str(number) for number, _ in enumerate(start[0][1], 1)]
        units = []
        skipped = 0
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{path}: it has more than the limit of {MOST_COLUMNS} columns.")
    units = [unit if len(words_of(unit)) <= 2 else "" for unit in units]  # or it is a comment
    first_line, first = start[skipped]
    key = next((index for index, cell in enumerate(first) if NUMERIC.fullmatch(cell)), 0)
    rows = itertools.dropwhile(lambda row: row[0] < first_line, _rows(content, delimiter))
    blocks = []
    while some := list(itertools.islice(rows, _BLOCK)):
        if block := _block(path, some, len(names), key):
            blocks.append(block)
    if not blocks:
        raise InputError(f"{path}: there are no rows of numbers under its column names.")
    comma = _has_decimal_commas(blocks, delimiter)
    return Table(path, names, units + [""] * len(names), blocks, comma, has_header)


def _rows(content: bytes, delimiter: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if any(row))


def _start_of(content: bytes, delimiter: str) -> list[Row]:
    head = b"\n".join(content[: 1 << 20].splitlines()[:_PREAMBLE])
    head = head.decode(errors="ignore").encode()  # the cut may have split a letter
    rows = ((line, [cell.strip() for cell in row]) for line, row in _rows(head, delimiter))
    return [(line, row) for line, row in rows if any(row)]


def _is_data(row: Sequence[str]) -> bool:
    """Comments, footers and repeated headers are not."""
    values = (cell for cell in row if NUMERIC.fullmatch(cell) or CLOCK.fullmatch(cell))
    return not _REMARK.match(_APART + row[0]) and len(list(itertools.islice(values, 2))) == 2


def _may_be_units(row: Sequence[str]) -> bool:
    """A row of one topic among several may have just one number. A unit may be written as 1."""
    return not (_is_data(row) or any(NUMERIC.fullmatch(cell) and cell != "1" for cell in row))


def _header_of(rows: list[Row]) -> tuple[int, int]:
    """The index and width of the fullest of the two rows above the numbers: one may be units."""
    first = next((at for at, (_, row) in enumerate(rows) if at and _is_data(row)), 0)
    widths = {
        at: len({cell for cell in rows[at][1] if cell})
        for at in range(max(first - 2, 0), first)
        if not _is_data(rows[at][1])
    }
    return max(widths.items(), key=lambda item: item[1], default=(0, 0))


def _headless_delimiter(path: Path, starts: dict[str, list[Row]]) -> str:
    for mark, rows in starts.items():
        if any(_is_data(row) for _, row in rows):  # a terminal's warnings may come first
            return mark
    raise InputError(
        f"{path}: expected a row of column names, then rows of numbers, separated by commas, "
        "semicolons or tabs. Save it as CSV."
    )


def _block(path: Path, rows: list[Row], width: int, key: int) -> _Block | None:
    """`key` is a column of numbers. Where it holds nothing else, no row needs a look of its own."""
    if {len(row) for _, row in rows} == {width} and key < width:
        block = _packed(rows)
        is_plain = not _NOT_A_NUMBER.search(f"{_APART}{block.columns[key]}{_APART}")
        if is_plain and not _REMARK.search(_APART + block.columns[0]):
            return block
    kept = []
    for line, row in rows:
        row = [cell.strip() for cell in row]
        if _is_data(row):
            if any(row[width:]):
                problem = f"this row has {len(row)} cells, and the header {width}"
                fix = "Quote decimal commas, or use semicolons."
                raise InputError(f"{path}:{line}: {problem}. {fix}")
            kept.append((line, row[:width] + [""] * (width - len(row))))
    return _packed(kept) if kept else None


def _packed(rows: list[Row]) -> _Block:
    columns = zip(*(row for _, row in rows), strict=True)
    return _Block(np.array([line for line, _ in rows]), list(map(_APART.join, columns)))


def _has_decimal_commas(blocks: list[_Block], delimiter: str) -> bool:
    some = blocks[:: len(blocks) // 8 + 1]
    sample = [
        cell for block in some for text in block.columns for cell in text.split(_APART, 60)[:60]
    ]
    if any(map(cells.has_decimal_comma, sample)):
        return True
    return delimiter == ";" and not any("." in cell and ":" not in cell for cell in sample)
