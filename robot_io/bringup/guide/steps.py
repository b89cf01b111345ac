"""The steps of a bring-up, and what each one found."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

import msgspec

from robot_io.errors import DeviceError, StationError

Result = Literal["passed", "failed", "not run"]
Row = dict[str, str | float | None]


class Step(msgspec.Struct):
    """One check. It passes only if it ran to its end, found no problem and left nothing out."""

    name: str
    result: Result = "not run"
    problems: list[str] = []
    """Each has its cause and the way out."""
    notes: list[str] = []
    measured: list[Row] = []
    """A table, whose headings carry the units."""
    basis: str = ""
    """A digest of all that its result rests on. Only a step that has one is kept for a resume."""
    is_partial: bool = False
    resumed: bool = False

    @property
    def passed(self) -> bool:
        return self.result == "passed"

    def leave_open(self, why: str) -> None:
        self.is_partial = True
        self.notes.append(why)


class Journal:
    """The steps of one run, in order."""

    def __init__(self, earlier: Mapping[str, Step], on_step: Callable[[Step], None]) -> None:
        self._earlier = dict(earlier)
        self._on_step = on_step
        self.steps: list[Step] = []
        self.not_checked: list[str] = []
        """What a bring-up can't find out about this station. None of it is a step."""
        self.figures: dict[str, list[str]] = {}
        """By step, as HTML."""
        self.finished = False

    @property
    def all_passed(self) -> bool:
        return all(step.passed for step in self.steps)

    @property
    def passed(self) -> bool:
        return self.finished and self.all_passed

    @property
    def resumable(self) -> dict[str, Step]:
        """The passed steps to resume from, with the last run's that this one has not reached."""
        steps = self._earlier | {step.name: step for step in self.steps}
        return {name: step for name, step in steps.items() if step.basis and step.passed}

    def resume(self, basis: str, *names: str) -> bool:
        """Takes over these steps from the last run, if all passed there on the same basis."""
        earlier = [self._earlier.get(name) for name in names]
        kept = [step for step in earlier if step and step.passed and step.basis == basis]
        if len(kept) < len(names):
            return False
        for step in kept:
            self._add(msgspec.structs.replace(step, resumed=True))
        return True

    @contextlib.contextmanager
    def step(self, name: str, basis: str = "") -> Iterator[Step]:
        """A device that fails, or a station that refuses, is this step's problem."""
        step = Step(name, basis=basis)
        try:
            yield step
        except (DeviceError, StationError) as error:
            step.problems.append(f"{str(error).rstrip('.')}.")
        except BaseException:
            step.leave_open("It was cut short.")
            raise
        finally:
            if step.problems:
                step.result = "failed"
            elif not step.is_partial:
                step.result = "passed"
            self._add(step)

    def skip(self, name: str, why: str) -> None:
        self._add(Step(name, notes=[why]))

    def summary(self) -> dict[str, Any]:
        steps = [
            {
                "name": step.name,
                "passed": step.passed,
                "result": step.result,
                "problems": step.problems,
                "notes": step.notes,
                "measured": step.measured,
                "resumed": step.resumed,
            }
            for step in self.steps
        ]
        return {
            "passed": self.passed,
            "finished": self.finished,
            "steps": steps,
            "not_checked": self.not_checked,
        }

    def _add(self, step: Step) -> None:
        self.steps.append(step)
        self._on_step(step)
