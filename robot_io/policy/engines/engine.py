"""What turns a policy's inputs into its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

TASK = "task"
"""The input for the task description, of an engine that takes one by that name."""


class InferenceError(Exception):
    """The model or its server failed. The message completes "The policy failed: "."""


class Tensor(NamedTuple):
    """The shape and type of one of a model's inputs or outputs."""

    shape: tuple[int | None, ...]
    """None where the model takes any size."""
    dtype: np.dtype
    history: int | None = None
    """How many ticks it must be given, if the engine says."""
    names: tuple[str, ...] = ()
    """The name of each value, if the engine says."""

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape)
        return f"{'text' if self.dtype.kind == 'O' else self.dtype.name} [{sizes}]"


TEXT = Tensor((), np.dtype(object))


class Context(NamedTuple):
    """Where in its run an inference is. Only engines that keep state need it."""

    task: str = ""
    is_first: bool = False
    """It is the first of a run or an episode."""
    played: int | None = None
    """How many steps of the last chunk come before this one's first. None if it follows none."""
    delay: int = 0
    """How many of this chunk's steps are expected to be past when it arrives."""


class Engine(ABC):
    """Runs a model, in this process or elsewhere."""

    inputs: dict[str, Tensor] | None = None
    """None if it does not say, as an openpi server does not."""
    outputs: dict[str, Tensor] | None = None
    optional: frozenset[str] = frozenset()
    """The inputs that a manifest may leave out."""
    rate: float | None = None
    """The rate that the model was made for, if it says."""
    continues_chunks = False
    """Whether each chunk goes on from the steps of the last, as with real-time chunking."""
    metadata: Mapping[str, str] = {}
    context = Context()
    """That of the next call to `infer`."""
    where: str
    """Its providers, or its address."""

    @abstractmethod
    def infer(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        """The inputs have their final shapes and types."""

    def warm_up(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        """The first call, which may take long."""
        return self.infer(inputs, outputs)

    @abstractmethod
    def close(self) -> None:
        """Also ends a call that another thread is in."""


class Placeholder(Engine):
    """Stands in for a model that is not at hand, so that a manifest can be checked without it."""

    def __init__(self, where: str, shape: tuple[int, ...]) -> None:
        self.where = where
        self._shape = shape

    def infer(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        return [np.zeros(self._shape) for _ in outputs]

    def close(self) -> None:
        pass


def one_line(text: object) -> str:
    return " ".join(str(text).split())
