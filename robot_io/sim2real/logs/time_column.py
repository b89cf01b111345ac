"""Finds a table's time and its unit, or says what is unclear about them."""

import re
from typing import NamedTuple

import numpy as np

from robot_io.errors import InputError
from robot_io.sim2real.logs.cells import CLOCK, NUMERIC
from robot_io.sim2real.logs.table import Table, words_of


class _Unit(NamedTuple):
    """A unit of time. The first of its spellings is its name in a sentence."""

    seconds: float
    spellings: str

    @property
    def word(self) -> str:
        return self.spellings.split()[0]


_UNITS = {
    "s": _Unit(1, "seconds second secs sec s"),
    "ms": _Unit(1e-3, "milliseconds millisecond millisec millis msecs msec ms"),
    "us": _Unit(1e-6, "microseconds microsecond microsec micros usecs usec us \xb5s \u03bcs"),
    "ns": _Unit(1e-9, "nanoseconds nanosecond nanosecs nanosec nanos nsecs nsec ns"),
    "min": _Unit(60, "minutes minute mins min"),
    "h": _Unit(3600, "hours hour hrs hr h"),
    "days": _Unit(86400, "days day d"),
}
_UNIT_OF = {word: name for name, unit in _UNITS.items() for word in unit.spellings.split()}
CLOCK_TIMES = "clock"
"""In place of a unit, for dates and times of day."""

_TIME_WORDS = {"time", "timestamp", "t", "ts", "stamp", "datetime", "elapsed"}
_TIME_WORDS |= {"seconds", "sec", "secs", "milliseconds", "millis", "microseconds", "micros"}
_PLAIN_WORDS = {"header", "field", "rel", "relative", "date", "in", "unix", "epoch", "utc"}
_DURATION_WORDS = {"cpu", "loop", "cycle", "step", "dt", "delta", "period", "duration"}
_DURATION_WORDS |= {"latency", "delay", "compute", "inference", "remaining"}
_ROSTOPIC_TIME = re.compile(r"%time|field\.(.*\.)?stamp", re.IGNORECASE)
"""`rostopic echo -p` writes whole nanoseconds, even of a simulator's clock, which starts at 0."""

_UNIX_TIMES = (1.2e9, 2.5e9)  # 2008 to 2049
_SPREADSHEET_DAYS = (39_000, 55_000)  # much the same years
_USUAL_PERIODS = (4e-4, 0.25)  # seconds between rows, where a unit is taken without being named
_POSSIBLE_PERIODS = (1e-6, 1.0)
_COARSEST_TICK = 0.02  # of a clock that most rows share with a neighbour


class TimeColumn(NamedTuple):
    """Which column was taken as the time, and in which unit."""

    column: str
    unit: str

    def in_words(self) -> str:
        if self.unit == CLOCK_TIMES:
            return f'the time is the column "{self.column}", as times of day'
        return f'the time is the column "{self.column}", in {_UNITS[self.unit].word}'


class Times(NamedTuple):
    """A table's time for each row, from zero."""

    seconds: np.ndarray
    source: TimeColumn


class _Unusable(InputError):
    """This column does not tell the time well enough, though another may."""


def find_times(table: Table, name: str | None = None, unit: str | None = None) -> Times:
    if name is not None:
        return _read(table, table.find(name), unit)
    if _starts_with_a_ros_stamp(table):
        return _read(table, table.names[0], unit)
    plain, qualified = _candidates(table)
    problems = []
    for names in (plain, qualified):
        found = []
        for candidate in names:
            try:
                found.append(_read(table, candidate, unit))
            except _Unusable as problem:
                problems.append(problem)
        if len(found) == 1 or (found and names is plain and _agree(found)):
            # A message's stamp is nearer to its capture than the time when it was logged.
            return min(found, key=lambda times: "stamp" not in times.source.column.lower())
        if found:
            columns = " or ".join(f'"{times.source.column}"' for times in found)
            raise InputError(f"{table.path}: the time may be {columns}. Name one with --time.")
        if problems:
            raise problems[0]
    raise InputError(f"{table.path}: name the time with --time. {table.choices()}")


def _starts_with_a_ros_stamp(table: Table) -> bool:
    first = table.names[0]
    if table.has_header or not NUMERIC.fullmatch(table.first_cell(first)):
        return False
    return _fraction_of(table, first, table.column(first)) is not None


def _candidates(table: Table) -> tuple[list[str], list[str]]:
    """Those that are called just the time, such as t_ms, and those such as robot_time."""
    plain: list[str] = []
    qualified: list[str] = []
    for name in table.names:
        words = set(words_of(re.sub(r"[(\[].*", "", name)))
        if words & _DURATION_WORDS or _is_a_fraction(table, name):
            continue
        first = table.first_cell(name)
        is_clock = bool(CLOCK.fullmatch(first))
        if is_clock or (words & _TIME_WORDS and first):
            others = words - _TIME_WORDS - _PLAIN_WORDS - _UNIT_OF.keys()
            (qualified if others else plain).append(name)
    return plain, qualified


def _agree(found: list[Times]) -> bool:
    spans = [np.nanmax(times.seconds) for times in found]
    return bool(max(spans) < 1.01 * min(spans))


def _stem_and_unit(name: str) -> tuple[tuple[str, ...], str | None]:
    """Of header.stamp.sec, (header, stamp) and s."""
    words = words_of(name)
    return words[:-1], _UNIT_OF.get(words[-1]) if words else None


def _is_a_fraction(table: Table, name: str) -> bool:
    stem, unit = _stem_and_unit(name)
    if unit not in ("ms", "us", "ns"):
        return False
    wholes = (other for other in table.names if _stem_and_unit(other) == (stem, "s"))
    return any(_fraction_of(table, whole, table.column(whole)) for whole in wholes)


def _fraction_of(table: Table, name: str, values: np.ndarray) -> tuple[str, np.ndarray] | None:
    """The column that completes one of whole seconds, as in a ROS stamp, and its seconds."""
    if (values % 1 > 0).any():
        return None
    stem, unit = _stem_and_unit(name)
    if table.has_header:
        parts = {other: _stem_and_unit(other) for other in table.names if unit == "s"}
        units = {other: part[1] for other, part in parts.items() if part[0] == stem}
    else:  # `ros2 topic echo --csv` has them side by side
        after = table.names[table.names.index(name) + 1 :][:1]
        units = {other: "ns" for other in after if NUMERIC.fullmatch(table.first_cell(other))}
    for other, own in units.items():
        if own in ("ms", "us", "ns"):
            fraction = table.column(other) * _UNITS[own].seconds
            if 0.1 < np.nanmax(fraction, initial=0) < 1:
                return other, fraction
    return None


def _read(table: Table, name: str, unit: str | None) -> Times:
    label = name
    if CLOCK.fullmatch(first := table.first_cell(name)):
        values = _unwrapped(table.moments(name), 3600 if first.count(":") == 1 else 86400)
        unit = CLOCK_TIMES
    else:
        values = table.column(name)
        if part := _fraction_of(table, name, values):
            label = f"{name} + {part[0]}"
            values = values - np.nanmin(values) + part[1]
            unit = "s"
    place = f"{table.path}: {label}"
    steps = _steps(table, label, values)
    tick = float(np.median(steps[steps > 0]))
    unit = unit or _named_unit(table, name) or _evident_unit(float(np.nanmin(values)), tick)
    taken = _UNITS.get(unit or "s", _UNITS["s"])
    tick *= taken.seconds
    if tick > _COARSEST_TICK and not np.median(steps):
        raise _Unusable(
            f"{place}: these times are too coarse: they step by {tick:.3g} s, and most rows share "
            "theirs. Save them with more digits, or name another column with --time."
        )
    low, high = _POSSIBLE_PERIODS if unit else _USUAL_PERIODS
    # The mean, since the rows of several topics may come in bursts.
    if tick >= high or steps.mean() * taken.seconds < low:
        raise _Unusable(
            f"{place}: rows are {tick:g} s apart, if this is in {taken.word}. "
            f"Give its unit with --time-unit: {', '.join(_UNITS)}."
        )
    return Times((values - np.nanmin(values)) * taken.seconds, TimeColumn(label, unit or "s"))


def _unwrapped(seconds: np.ndarray, turn: float) -> np.ndarray:
    """A clock with no date starts again at midnight, and one with no hours on the hour."""
    known = np.isfinite(seconds)
    steps = np.diff(seconds[known], prepend=seconds[known][0])
    wraps = (0.9 * turn < np.abs(steps)) & (np.abs(steps) < turn)
    seconds[known] -= turn * np.cumsum(np.sign(steps) * wraps)
    return seconds


def _steps(table: Table, label: str, values: np.ndarray) -> np.ndarray:
    """From row to row, whether the newest comes first or last."""
    known = np.flatnonzero(np.isfinite(values))
    steps = np.diff(values[known])
    if not steps.any():
        raise _Unusable(f"{table.path}: {label} needs different times in at least two rows.")
    if (steps < 0).sum() > (steps > 0).sum():
        steps = -steps
    if (backwards := steps < 0).any():
        line = table.line_of(known[np.argmax(backwards) + 1])
        problem = "the time runs backwards here. Sort the rows, or keep one run in a file."
        # One that goes up and down throughout is no clock at all, but how long something took.
        kind = _Unusable if backwards.sum() > 0.2 * np.count_nonzero(steps) else InputError
        raise kind(f"{table.path}:{line}: {label}: {problem}")
    return steps


def _named_unit(table: Table, name: str) -> str | None:
    if _ROSTOPIC_TIME.fullmatch(name) and table.first_cell(name).isdecimal():
        return "ns"
    below = table.units[table.names.index(name)]
    units = {_UNIT_OF[word] for word in words_of(f"{name} {below}") if word in _UNIT_OF}
    if len(units) == 1:
        return units.pop()
    written = " ".join([*re.findall(r"[(\[](.*?)[)\]]", name), below])
    if units or set(words_of(written)) - _TIME_WORDS - _PLAIN_WORDS:
        raise _Unusable(
            f'{table.path}: {name}: its unit, "{written.strip() or name}", is not clear. '
            f"Give it with --time-unit: {', '.join(_UNITS)}."
        )
    return None


def _evident_unit(start: float, tick: float) -> str | None:
    """That in which the log begins at a date of our times, and has a usual rate."""
    for unit in ("s", "ms", "us", "ns"):
        scale = _UNITS[unit].seconds
        if _UNIX_TIMES[0] < start * scale < _UNIX_TIMES[1] and tick * scale < _USUAL_PERIODS[1]:
            return unit
    if _SPREADSHEET_DAYS[0] < start < _SPREADSHEET_DAYS[1] and tick * 86400 < 2:
        return "days"
    return None
