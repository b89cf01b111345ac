"""An evaluation's results on disk. Each trial is a line, written as it ends."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.runtime.planning.releases import append_line
from robot_io.sim2real.evaluation.trial_setup import Result, Trial

DEFINITION = "evaluation.json"
TRIALS = "trials.jsonl"
REPORT = "report.json"
_BEGUN = "begun.json"
_HASHED = ("task", "station", "model", "policy")


@contextlib.contextmanager
def claim(folder: Path, definition: dict[str, Any]) -> Iterator[dict[Trial, Result]]:
    """Yields the results that it holds already. Nobody else can add to it meanwhile."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            others = {path.name for path in folder.iterdir()} - {TRIALS}
            if others and DEFINITION not in others:
                raise InputError(f"--out: {folder} holds other files. Name a new folder.")
            lines = stack.enter_context((folder / TRIALS).open("a+b"))
            fcntl.flock(lines, fcntl.LOCK_EX | fcntl.LOCK_NB)
            lines.seek(0)
            results = {result.trial: result for result in _parse(lines.readlines())}
            if results or (folder / _BEGUN).exists():
                _require_same(folder, definition)
            else:
                (folder / REPORT).unlink(missing_ok=True)
                write_whole(folder / DEFINITION, json.dumps(definition, indent=2).encode())
        except BlockingIOError:
            raise InputError(f"--out: another evaluation is running in {folder}.") from None
        except OSError as error:
            raise InputError(f"--out: {folder}: {error.strerror}.") from None
        yield results


def add(folder: Path, result: Result) -> None:
    try:
        append_line(folder / TRIALS, msgspec.json.encode(result).decode())
    except OSError as error:
        raise InputError(f"{folder / TRIALS}: {error.strerror}.") from None


def begin(folder: Path, result: Result | None) -> None:
    """What counts if the trial that starts now never gets a verdict; None takes that back."""
    try:
        (folder / _BEGUN).unlink(missing_ok=True)
        if result:
            append_line(folder / _BEGUN, msgspec.json.encode(result).decode())
    except OSError as error:
        raise InputError(f"{folder / _BEGUN}: {error.strerror}.") from None


def count_unjudged(folder: Path, results: dict[Trial, Result]) -> None:
    """Adds a trial that began and got no verdict, as when the operator had to cut the power."""
    with contextlib.suppress(FileNotFoundError):
        for result in _parse((folder / _BEGUN).read_bytes().splitlines()):
            if result.trial not in results:
                add(folder, result)
                results[result.trial] = result
        begin(folder, None)


def _parse(lines: list[bytes]) -> Iterator[Result]:
    for line in lines:
        with contextlib.suppress(ValueError):  # a torn line: that trial is run again
            yield msgspec.json.decode(line, type=Result)


def _require_same(folder: Path, definition: dict[str, Any]) -> None:
    try:
        before = dict(json.loads((folder / DEFINITION).read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{folder / DEFINITION} is damaged. Name another --out.") from None
    for key, value in definition.items():
        if before.get(key, value) != value:
            was = "" if key in _HASHED else f" ({before.get(key) or 'none'})"
            raise InputError(
                f"--out: {folder} holds trials with another {key}{was}, which can't be pooled "
                "with these. Name another folder."
            )
