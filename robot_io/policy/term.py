"""Public. What a term of your own builds on; docs/policies.md has an example."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.policy.binding import Binding
from robot_io.policy.manifest import TermEntry

__all__ = ["Binding", "MissingData", "Observation", "Term", "TermEntry"]


@dataclass(slots=True)
class Observation:
    """What the policy knows at one of its ticks."""

    samples: dict[str, Any]
    """The sample of each observed device, by its name."""
    elapsed: float = 0.0
    """Seconds since the policy's first tick."""
    task: str = ""
    """The task description."""
    values: dict[str, Vector] = field(default_factory=dict)
    """Private: `last_action`, `cmd_vel`, `DEVICE/requested`, `DEVICE/sent` and topics' fields."""
    read: dict[object, Any] = field(default_factory=dict)
    """Private: what each term has made of it, for histories."""


class MissingData(Exception):
    """Raise it from `read`, with the reason, to make the station fall back."""


class Term(ABC):
    """Reads numbers from an observation. The runner applies offset, scale, clip and history."""

    Entry: ClassVar[type[TermEntry]] = TermEntry
    """Its keys in a manifest: a pydantic model."""
    size = 3
    home: Vector | None = None
    """What `offset: home` stands for."""
    joints: tuple[str, ...] = ()
    """The joints that its values belong to, if they do."""

    def __init__(self, entry: Any, binding: Binding) -> None:  # noqa: B027 - optional
        """Asks for devices with `binding.observe`, and refuses with `binding.error`."""

    @abstractmethod
    def read(self, observation: Observation) -> np.ndarray:
        """`size` numbers. It is called at most once an observation, by one thread at a time."""
