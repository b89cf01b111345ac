"""A task file: where trials start, what decides them, and the conditions to compare."""

import inspect
import math
import re
from pathlib import Path
from typing import Annotated, Any

import mujoco
import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field

from robot_io.errors import InputError, suggest
from robot_io.files.paths import expand_path
from robot_io.files.units import DEGREES, TURN
from robot_io.files.validation import Number, Positive, Section, as_list, validate
from robot_io.files.yaml_file import Document, Key
from robot_io.hal.imperfections import Imperfections
from robot_io.sim2real.evaluation.checks import Scene, load_check
from robot_io.station.resolve.files import config_folder
from robot_io.station.resolve.imperfections import read_imperfections
from robot_io.station.resolve.task_file import read_task_file, task_starts
from robot_io.station.spec.station import Station

MOST_TRIALS = 100_000
NOMINAL = "nominal"


class CheckEntry(Section):
    """The keys of one check."""

    model_config = ConfigDict(extra="allow")
    check: str
    """A [built-in check](docs/evaluation.md#tasks), or one of your own. Its other keys stand beside
    these."""
    above: Number | None = None
    """It is met above this. A check that gives a number needs this, `below` or both."""
    below: Number | None = None
    """It is met below this."""
    negated: bool = Field(False, alias="not")
    """Reverses it."""


def _end_as_infinity(value: object) -> object:
    """Also takes `end`."""
    return math.inf if str(value).lower() == "end" else value


Checks = Annotated[list[CheckEntry], Field(max_length=64), BeforeValidator(as_list)]


class TaskFile(Section):
    """The keys of a task file."""

    name: Annotated[str, Field(max_length=1000)] = ""
    """The task description. It is stored in each bag, and given to a policy that takes a `task`."""
    station: str | None = None
    """A built-in one, or a path from this file. `--station` replaces it."""
    policy: str | None = None
    """The same, and `--policy` replaces it."""
    time_limit: Annotated[Positive, Field(le=3600)]
    """Seconds from the policy's first command."""
    trials: Annotated[int, Field(ge=1, le=MOST_TRIALS)] = 20
    """How many trials each condition gets."""
    threshold: Annotated[Positive, Field(le=1)] = 0.8
    """The success rate to meet."""
    start: Any = None
    """Offsets from home. A policy that has a starting pose moves there first. Takes the keys of
    `start` in [imperfections](#imperfections)."""
    success: Checks = Field(default_factory=list)
    """Checks that must all be met. With none, lasting until the limit is success."""
    failure: Checks = Field(default_factory=list)
    """Checks, any of which fails the trial at once. So does a safety stop."""
    hold: Annotated[float, Field(ge=0), BeforeValidator(_end_as_infinity)] = 0
    """For how many seconds `success` must be met. `end` judges it at the limit."""
    conditions: Annotated[dict[str, Any], Field(max_length=64)] = Field(default_factory=dict)
    """Each is on top of the station's, and replaces values of the same name. Takes `{NAME:
    imperfections}`. Default: one, `nominal`."""


class Check:
    """One check of a task file, ready to measure a scene."""

    def __init__(self, entry: CheckEntry, document: Document, key: Key) -> None:
        self.entry = entry
        self.options = entry.model_extra or {}
        self._document = document
        self._key = key
        self.label = " ".join(
            [entry.check, *(f"{name} {value}" for name, value in self.options.items())]
        )
        try:
            self._function = load_check(entry.check)
        except InputError as error:
            raise document.error((*key, "check"), str(error)) from None
        self._require_options()
        for bound in ("above", "below"):
            value = getattr(entry, bound) or 0
            if entry.check.lower() == "tilt" and value > math.pi + 0.01:
                problem = f"nothing tilts by over π. {DEGREES.hint(value)}"
                raise document.error((*key, bound), problem)
            if entry.check.lower() == "joint" and abs(value) > TURN:
                document.note((*key, bound), f"{value:g} is very large. {DEGREES.hint(value)}")

    def measure(self, scene: Scene) -> tuple[float, bool]:
        """Its value, and whether that meets it."""
        entry = self.entry
        try:
            found = self._function(scene, **self.options)
            value = float(found)
        except Exception as error:  # a user's check can raise anything
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            raise self._document.error(self._key, f"{kind}{error}") from None
        if math.isnan(value):
            raise self._document.error(self._key, f"{entry.check} gave NaN.")
        if entry.above is None and entry.below is None:
            if not isinstance(found, bool | np.bool_):
                raise self._document.error(
                    self._key, "this gives a number; add `above` or `below`."
                )
            return value, bool(found) != entry.negated
        is_met = entry.above is None or value > entry.above
        return value, (is_met and (entry.below is None or value < entry.below)) != entry.negated

    def remark(self, problem: str) -> str:
        """A sentence that names this check's place in its file."""
        return self._document.remark(self._key, problem)

    def _require_options(self) -> None:
        _, *taken = inspect.signature(self._function).parameters.values()
        named = [p for p in taken if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        known = [*(p.name for p in named), "above", "below", "not"]
        takes_any = len(named) < len(taken)
        for name in self.options:
            if name not in known and not takes_any:
                problem = f"unknown key. {suggest(name, known)}"
                raise self._document.error((*self._key, name), problem)
        for parameter in named:
            if parameter.default is parameter.empty and parameter.name not in self.options:
                key = (*self._key, parameter.name)
                raise self._document.error(key, "this key is required; add it.")
        above = self.entry.above
        below = self.entry.below
        if above is not None and below is not None and above >= below:
            raise self._document.error(self._key, f"nothing is above {above} and below {below}.")


class Task:
    """A task file that has been read and validated."""

    def __init__(self, name: str) -> None:
        document = read_task_file(name)
        path = document.path
        self.path = path
        self._document = document
        given = {key: value for key, value in document.data.items() if value is not None}
        file = validate(TaskFile, given, document)
        self.file = file
        self.name = file.name or path.stem
        self.files = [path]
        self.conditions = list(file.conditions) or [NOMINAL]
        for condition in self.conditions:
            if not re.fullmatch(r"\w[\w .-]{0,39}", condition):
                problem = "bags are named after this, so use up to 40 letters, digits and spaces."
                raise document.error(("conditions", condition), problem)
        if file.time_limit < file.hold < math.inf:
            raise document.error(("hold",), "this is longer than the `time_limit`.")
        if file.hold and not file.success:
            document.note(("hold",), "this is ignored: there is no `success` to hold.")
        if ("success",) in document.empty:
            problem = "with no check, every trial that lasts would succeed. For that, write `[]`."
            raise document.error(("success",), problem)
        self.notes = document.notes
        self.success = [Check(e, document, ("success", i)) for i, e in enumerate(file.success)]
        self.failure = [Check(e, document, ("failure", i)) for i, e in enumerate(file.failure)]

    def error(self, key: str, problem: str) -> InputError:
        return self._document.error((key,), problem)

    def starts(self, station: Station) -> Imperfections:
        return task_starts(self._document, station)

    def named(self, key: str, given: str | None) -> str:
        """The station or the policy: a built-in one's name, or a whole path."""
        name = given or getattr(self.file, key)
        if not name:
            raise InputError(f"{key}: give --{key}, or write `{key}:` in {self.path.name}.")
        if not re.search(r"[./]", name) and any(config_folder().glob(f"[sp]*/{name}.yaml")):
            return name
        return str(expand_path(name) if given else self._document.path_at((key,), name))

    def imperfections(self, station: Station) -> dict[str, Imperfections]:
        """Of each condition: the station's own, then the starts, then the condition's."""
        model = station.model()
        document = self._document
        found = {}
        start = self.starts(station)
        for name in self.conditions:
            given = self.file.conditions.get(name)
            key = ("conditions", name)
            own, files = read_imperfections(given, document, key, station.devices, model)
            found[name] = station.imperfections | start | own
            self.files = self.files + files
        return found

    def try_checks(self, model: mujoco.MjModel) -> None:
        """So that a wrong name is found before any trial."""
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_forward(model, data)
        for check in (*self.success, *self.failure):
            check.measure(Scene(model, data))


def swept(parameter: str, value: float, station: Station) -> Imperfections:
    """What a station file would mean by setting this dotted key of `imperfections`."""
    words = parameter.split(".")
    if words[0] == "model":  # its keys have dots of their own
        how = words.pop() if words[-1] in ("set", "scale", "add") else "set"
        words = ["model", ".".join(words[1:]), how]
    given: Any = value
    for word in reversed(words):
        given = {word: given}
    try:
        document = Document(Path("--sweep"))
        return read_imperfections(given, document, (), station.devices, station.model())[0]
    except InputError as error:
        raise InputError(str(error).replace(":1:", ":", 1)) from None
