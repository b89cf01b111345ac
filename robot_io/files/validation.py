"""Checks a document against a pydantic model, and words the error for a person."""

import math
import re
import typing
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from robot_io.errors import InputError, suggest
from robot_io.files.units import check_units, hint_past_bound
from robot_io.files.yaml_file import Document, Key, lone_word

Model = TypeVar("Model", bound=BaseModel)
EVERY = "*"
_PAST_BOUND = ("less_than", "less_than_equal", "greater_than_equal")


class Section(BaseModel):
    """A mapping in a user's file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True)


def _no_booleans(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _off_as_infinity(value: object) -> object:
    """Also takes `off`."""
    return math.inf if value is False or str(value).lower() == "off" else _no_booleans(value)


def _for_every_joint(value: object) -> object:
    """Also takes one number for every joint."""
    if isinstance(value, list):
        raise ValueError("expected one number, or {joint: value}")
    return value if isinstance(value, dict) else {EVERY: value}


def as_list(value: object) -> object:
    """Also takes a single one."""
    return value if isinstance(value, list) else [value]


Number = Annotated[
    float, Field(ge=-1e9, le=1e9, allow_inf_nan=False), BeforeValidator(_no_booleans)
]
Positive = Annotated[Number, Field(gt=0)]
NotNegative = Annotated[Number, Field(ge=0)]
Hertz = Annotated[Number, Field(ge=0.5, le=2000)]
Threshold = Annotated[float, Field(gt=0), BeforeValidator(_off_as_infinity)]
"""A positive number, or `off`."""
Triple = tuple[Number, Number, Number]
PositivePerJoint = Annotated[dict[str, Positive], BeforeValidator(_for_every_joint)]
GainPerJoint = Annotated[dict[str, NotNegative], BeforeValidator(_for_every_joint)]


def validate(model: type[Model], data: object, document: Document, key: Key = ()) -> Model:
    try:
        checked = model.model_validate(data)
    except ValidationError as failure:
        # A misspelt key is also a missing one; the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise _explain(error, model, document, key) from None
    check_units(checked, document, key)
    return checked


def unknown_key(name: str, known: typing.Iterable[str]) -> str:
    return lone_word(name) or f"unknown key. {suggest(name, known)}"


def _explain(error: Any, model: type[BaseModel], document: Document, key: Key) -> InputError:
    location = tuple(part for part in error["loc"] if part != EVERY)
    if error["type"] == "extra_forbidden":
        problem = unknown_key(location[-1], _model_at(model, location[:-1]).model_fields)
    elif error["type"] == "missing" and isinstance(location[-1], int):
        location = location[:-1]
        problem = "this list is too short."
    elif error["type"] == "missing":
        problem = "this key is required; add it."
    elif error["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        problem = f'"{error["input"]}" is not known. {suggest(error["input"], choices)}'
    else:
        wanted = re.sub(r"^Value error, | or instance of \w+|, unable to .*", "", error["msg"])
        wanted = wanted.replace("Input should", "should").replace("valid dictionary", "mapping")
        wanted = wanted.replace("valid tuple", "list").replace("Tuple should", "should")
        problem = f"{wanted}, but it is {str(error['input'])[:60]!r}."
        if re.fullmatch(r"-?\d+,\d+", str(error["input"])):
            problem += " Write decimals with a point."
        if error["type"] in _PAST_BOUND:
            bound = next(iter(error["ctx"].values()))
            problem += hint_past_bound(location, error["input"], bound)
    return document.error((*key, *location), problem)


def _model_at(model: type[BaseModel], location: Key) -> type[BaseModel]:
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return model


def _model_in(annotation: object) -> type[BaseModel] | None:
    if typing.get_origin(annotation) is None and isinstance(annotation, type):
        return annotation if issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
