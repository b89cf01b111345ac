"""A dataset's statistics, as the scaling between an input or output and what the model sees."""

import json
from typing import Any

import numpy as np

from robot_io.errors import suggest
from robot_io.files.text import read_text
from robot_io.files.validation import validate
from robot_io.files.yaml_file import Document
from robot_io.policy.binding import Binding, Scaling
from robot_io.policy.manifest import Statistics

_EPSILON = 1e-8  # LeRobot's
_FIELDS = {"mean_std": ("mean", "std"), "min_max": ("min", "max"), "quantiles": ("q01", "q99")}


def inline(name: str, entry: Statistics, document: Document) -> Statistics:
    """The entry with the numbers from its `file`, a LeRobot dataset's meta/stats.json."""
    if not entry.file:
        return entry
    key = ("normalize", name, "file")
    path = document.file_at(key, entry.file)
    feature = entry.feature or name
    text = read_text(path, 16 << 20)
    try:
        features: Any = dict(json.loads(text))
        if feature not in features:
            raise KeyError(feature)
        values = [np.ravel(features[feature][field]).tolist() for field in _FIELDS[entry.mode]]
    except KeyError as missing:
        hint = "" if feature in features else f" {suggest(feature, features)}"
        raise document.error(key, f"{path.name} has no {missing}.{hint}") from None
    except (ValueError, TypeError, RecursionError):
        raise document.error(key, f"{path.name} is not a dataset's stats.json.") from None
    fields = _FIELDS["mean_std" if entry.mode == "mean_std" else "min_max"]
    return validate(Statistics, dict(zip(fields, values, strict=True)), document, key)


def normalization(name: str, entry: Statistics, binding: Binding, size: int) -> Scaling:
    """(x - mean) / std, or from [min, max] to [-1, 1]."""
    entry = inline(name, entry, binding.document)
    binding = Binding(binding.needs, binding.document, ("normalize", name))
    given = {f: binding.sized(f, v, size) for f, v in entry if isinstance(v, list)}
    if given.keys() == {"mean", "std"}:
        centre = given["mean"]
        spread = given["std"]
    elif given.keys() == {"min", "max"}:
        centre = (given["max"] + given["min"]) / 2
        spread = (given["max"] - given["min"]) / 2
    else:
        raise binding.error("", "give `mean` and `std`, or `min` and `max`, or a `file`.")
    if (spread < 0).any():
        raise binding.error("", "`std` can't be negative, nor `max` below `min`.")
    return Scaling(centre, 1 / (spread + _EPSILON))
