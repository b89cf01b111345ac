"""What turns a policy's inputs into its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class InferenceError(Exception):
    """The model or its server failed. The message completes "The policy failed: "."""


class Tensor(NamedTuple):
    """The shape and type of one of a model's inputs or outputs."""

    shape: tuple[int | None, ...]
    """None where the model takes any size."""
    dtype: np.dtype

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape)
        return f"{'text' if self.dtype.kind == 'O' else self.dtype.name} [{sizes}]"


class Engine(ABC):
    """Runs a model, in this process or elsewhere."""

    inputs: dict[str, Tensor] | None = None
    """None if it does not say, as a server does not."""
    outputs: dict[str, Tensor] | None = None
    metadata: Mapping[str, str] = {}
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


def one_line(text: object) -> str:
    return " ".join(str(text).split())
