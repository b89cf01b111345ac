"""What a vendor's session consists of, and what passes between it and its driver."""

from abc import ABC, abstractmethod
from typing import Literal

from msgspec import Struct

from robot_io.hal import Identity

ARM = "arm"
GRIPPER = "gripper"


class Reading(Struct, kw_only=True):
    """One part's state, in SI units. A gripper's position is its opening, from 0 to 1."""

    ticks: float
    """The device's own clock. A reading that repeats it is ignored."""
    position: list[float]
    velocity: list[float] | None = None
    effort: list[float] | None = None
    target: list[float] | None = None
    temperature: list[float] | None = None
    wrench: list[float] | None = None
    fault: str = ""
    warning: str = ""
    # The worker fills in the rest.
    part: str = ""
    arrival: int = 0
    engagement: int = 0
    """Counts the times that control has been taken. It is zero while control is not held."""
    reset: int = 0
    """The last reset that was carried out."""


class Command(Struct):
    """What the driver asks of one part."""

    part: str
    action: Literal["move", "stop", "limp", "reset"]
    number: int = 0
    """A reset's own number. For a move, the engagement that it is for; zero asks for a new one."""
    position: list[float] = []
    velocity: list[float] = []


class Part(ABC):
    """An arm or a gripper. `sense` has a thread to itself and the rest share one; all may block.

    An exception ends the session if it is from `sense`, and is otherwise a fault.
    """

    identity = Identity()
    """What the device reported about itself as it connected."""

    @abstractmethod
    def sense(self) -> Reading | None: ...

    def engage(self) -> None:  # noqa: B027 - optional
        """Takes control, without moving."""

    @abstractmethod
    def move(self, position: list[float], velocity: list[float]) -> None: ...

    def release(self) -> None:  # noqa: B027 - optional
        """Gives up control, and leaves it holding."""

    def power_off(self) -> None:
        """Once released: applies its brakes, or switches its motor off."""
        raise NotImplementedError

    @abstractmethod
    def recover(self) -> None:
        """For an operator's reset. It returns once `sense` would show the result."""
