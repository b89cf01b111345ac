"""Builds one ONNX input from its terms."""

from collections import deque
from typing import Any

import numpy as np

from robot_io.errors import suggest
from robot_io.hal.samples import Vector
from robot_io.policy.binding import Binding
from robot_io.policy.terms import TERMS, Situation
from robot_io.station.validation import validate


class Part:
    """A term, then its offset, scale and clip, then its history, oldest first."""

    def __init__(self, data: Any, binding: Binding, actions: int) -> None:
        if not isinstance(data, dict) or "term" not in data:
            raise binding.document.error(binding.key, "write a term, such as {term: last_action}.")
        self.name = str(data["term"])
        if self.name not in TERMS:
            raise binding.error(
                "term", f'there is no term "{self.name}". {suggest(self.name, TERMS)}'
            )
        entry = validate(TERMS[self.name].Entry, data, binding.document, binding.key)
        self.term = TERMS[self.name](entry, binding, actions)
        self._scaling = binding.scaling(entry, self.term.size, self.term.home)
        self.history: deque[Vector] = deque(maxlen=entry.history)
        self._length = entry.history
        self.size = self.term.size * entry.history

    def read(self, situation: Situation) -> Vector:
        scaling = self._scaling
        value = scaling.clip((self.term.read(situation) - scaling.offset) * scaling.scale)
        if self._length == 1:
            return value
        self.history.extend([value] * (1 if self.history else self._length))
        return np.concatenate(self.history)
