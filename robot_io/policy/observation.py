"""Builds one of the model's inputs from its terms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_io.files.validation import validate
from robot_io.policy.binding import Binding, Scaling
from robot_io.policy.manifest import InputEntry, Statistics
from robot_io.policy.normalization import normalization
from robot_io.policy.term import MissingData, Observation
from robot_io.policy.terms import TERMS, find_term
from robot_io.policy.terms.images import CameraTerm
from robot_io.policy.terms.program import Command

MOST_VALUES = 1 << 26


class Part:
    """A term, then its pick, offset, scale and clip."""

    def __init__(self, data: Any, binding: Binding) -> None:
        if not isinstance(data, dict) or "term" not in data:
            raise binding.error("", "write a term, such as {term: last_action}.")
        self.name = str(data["term"])
        kind = find_term(self.name, binding)
        entry = validate(kind.Entry, data, binding.document, binding.key)
        term = kind(entry, binding)
        self.term = term
        self._read = term.read if self.name in TERMS else self._read_plugin
        self.history = entry.history
        self.joints = () if entry.pick else term.joints
        self._pick = entry.pick
        self.source = getattr(entry, "device", None) or getattr(entry, "object", "")
        self.image = term if isinstance(term, CameraTerm) else None
        if entry.pick and (self.image or max(entry.pick) >= term.size):
            allowed = "no image" if self.image else f"0 to {term.size - 1}"
            raise binding.error("pick", f"this can pick from {allowed}.")
        self.width = len(entry.pick or ()) or term.size
        """Its values, or an image's channels."""
        self.shape = self.image.shape if self.image else (self.width,)
        self.size = math.prod(self.shape) * self.history
        home = term.home if term.home is None or not entry.pick else term.home[entry.pick]
        scaling = binding.scaling(entry, self.width, home) if term.size else None
        if scaling and isinstance(term, Command):
            scaling = scaling.keeping_zero()
        self.scalings = [scaling] if scaling and not scaling.changes_nothing else []

    def read(self, observation: Observation) -> np.ndarray:
        value = observation.read.get(self)
        if value is None:
            value = self._read(observation)
            if self._pick:
                value = value[self._pick]
            for scaling in self.scalings:
                value = scaling.apply(value)
            if self.image and self.image.layout == "chw":
                value = value.transpose(2, 0, 1)
            observation.read[self] = value
        return value

    def _read_plugin(self, observation: Observation) -> np.ndarray:
        try:
            return np.array(self.term.read(observation), float).reshape(self.term.size)
        except MissingData:
            raise
        except Exception as error:  # a user's code can raise anything, and the robot must stop
            raise MissingData(f"the term {self.name}: {type(error).__name__}: {error}") from error


class Input:
    """One input of the model. A history is oldest first, and repeats the first observation."""

    def __init__(self, name: str, data: Any, binding: Binding, stats: Statistics | None) -> None:
        self.frames = 1
        self._binding = binding
        terms = binding
        if isinstance(data, dict) and "terms" in data:
            self.frames = validate(InputEntry, data, binding.document, binding.key).history
            data = data["terms"]
            terms = binding.at("terms")
        parts = [Part(entry, place) for entry, place in terms.each(data)]
        self.parts = parts
        self.is_text = any(not part.term.size for part in parts)
        if not parts or (self.is_text and len(parts) > 1):
            raise binding.error("", "give one or more terms of numbers, or `task` alone.")
        if self.frames > 1 and any(part.history > 1 for part in parts):
            raise binding.error("history", "give a history here or on the terms, not both.")
        self.depth = self.frames * max(part.history for part in parts)
        needed = binding.tensor.history if binding.tensor else None
        is_by_frame = len(parts) == 1 or self.frames == self.depth
        if needed and not (self.depth == needed and is_by_frame):
            fix = f"Write it as {{history: {needed}, terms: [...]}}."
            raise binding.error("", f"the model takes the last {needed} ticks of this. {fix}")
        self.names = tuple(joint for part in parts for joint in part.joints)
        """The joints that its values belong to."""
        self.size = self.frames * sum(part.size for part in parts)
        if self.size > MOST_VALUES:
            raise binding.error("", f"this is past the limit of {MOST_VALUES} values.")
        self._reads = [
            (part, -1 - frame - age)
            for frame in reversed(range(self.frames))
            for part in parts
            for age in reversed(range(part.history))
        ]
        if stats and not self.is_text:
            self._normalize(normalization(name, stats, binding, sum(p.width for p in parts)))
        self._tensor = binding.tensor
        self._axis = None
        self.shape, self.dtype = self._fit()
        self._is_float = self.dtype.kind == "f"

    def read(self, window: Sequence[Observation]) -> Any:
        first = -len(window)
        if self.is_text:
            text = self.parts[0].term.read(window[-1])
            return np.full(self.shape, text, object) if self._tensor else text
        pieces = [
            part.read(window[index if index > first else first]) for part, index in self._reads
        ]
        if self._is_float:
            return np.concatenate(pieces, self._axis, dtype=self.dtype).reshape(self.shape)
        values = np.concatenate(pieces, self._axis)
        if self.dtype.kind in "iu" and values.dtype.kind == "f":
            values = np.clip(np.rint(values), np.iinfo(self.dtype).min, np.iinfo(self.dtype).max)
        return values.astype(self.dtype, copy=False).reshape(self.shape)

    def blank(self) -> Any:
        if self.is_text:
            return np.full(self.shape, "", object) if self._tensor else ""
        return np.zeros(self.shape, self.dtype)

    def _normalize(self, scaling: Scaling) -> None:
        start = 0
        for part in self.parts:
            own = slice(start, start + part.width)
            start += part.width
            kind = "f4" if part.image else "f8"
            offset = scaling.offset[own].astype(kind)
            scale = scaling.scale[own].astype(kind)
            part.scalings.append(Scaling(offset, scale))

    def _fit(self) -> tuple[tuple[int, ...], np.dtype]:
        """The shape and type to hand over: the model's, or for a server the terms' own."""
        tensor = self._tensor
        shapes = [part.shape for part, _ in self._reads]
        images = [part.image for part in self.parts if part.image]
        natural: tuple[int, ...] = (self.size,)
        if self.frames > 1:
            natural = (self.frames, self.size // self.frames)
        if len(images) == len(self.parts):
            natural = self._join(shapes, images[0].layout)
        if tensor is None:
            scaled = any(part.scalings for part in self.parts)
            is_bytes = len(natural) > 2 and not scaled and all(p.dtype == "u1" for p in images)
            return natural, np.dtype("u1" if is_bytes else "f4")
        if self.is_text != (tensor.dtype.kind == "O") or (
            tensor.dtype == "u1" and any(image.dtype != "u1" for image in images)
        ):
            raise self._binding.error(
                "", f"the model takes {tensor}; these terms give another type."
            )
        if self.is_text:
            return tuple(size or 1 for size in tensor.shape), tensor.dtype
        free = [axis for axis, size in enumerate(tensor.shape) if size is None]
        shape = [1 if size is None else size for size in tensor.shape]
        is_image = len(natural) > 2 and len(shape) > 2
        if is_image:
            sides = (-3, -2) if images[0].layout == "hwc" else (-2, -1)
            for axis in sides:
                if tensor.shape[axis] not in (None, natural[axis]):
                    given = f"{images[0].layout} {list(natural)}"
                    problem = f"the model takes {tensor}, but the terms give {given}."
                    raise self._binding.error("", f"{problem} Check `size` and `layout`.")
                shape[axis] = natural[axis]
            free = [axis for axis in free if axis - len(shape) not in sides]
        if free and all(shape) and (free[-1] or len(shape) == 1):  # never the batch
            fixed = math.prod(shape)
            shape[free[-1]] = max(self.size // fixed, 1)
        if math.prod(shape) != self.size:
            sizes = ", ".join(f"{part.name} {part.size * self.frames}" for part in self.parts)
            raise self._binding.error(
                "",
                f"the model takes {math.prod(shape)} values, but the terms give {self.size} "
                f"({sizes}). Check the terms, their history, and that this is the right model.",
            )
        return tuple(shape), tensor.dtype

    def _join(self, shapes: Sequence[tuple[int, ...]], layout: str) -> tuple[int, ...]:
        """Images are stacked, or become channels of one where the model takes it so."""
        axis = 2 if layout == "hwc" else 0
        if len({shape[:axis] + shape[axis + 1 :] for shape in shapes}) > 1:
            raise self._binding.error("", "the images of one input need one size and layout.")
        channels = sum(shape[axis] for shape in shapes)
        first = shapes[0]
        dims = self._tensor.shape if self._tensor else ()
        merged = len(dims) > 2 and dims[axis - 3] == channels
        if len(shapes) > 1 and len(set(shapes)) == 1 and not merged:
            return (len(shapes), *first)
        self._axis = axis  # type: ignore[assignment]
        return (*first[:axis], channels, *first[axis + 1 :])
