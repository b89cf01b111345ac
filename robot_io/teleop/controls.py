"""What an input's axes and buttons mean."""

import math

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.samples import Joy
from robot_io.station.spec.teleop import MOTIONS, InputRules
from robot_io.teleop.rest import RestWatch

HELD = ("deadman", "clutch", "open", "close", "estop")
"""The buttons that count for as long as they are down. The others count once, when pressed."""


class Controls:
    """An input's latest state, by use."""

    def __init__(self, rules: InputRules) -> None:
        self.rules = rules
        self._joy: Joy | None = None
        self._axes = max(rules.axes.values(), default=-1) + 1
        self._buttons = max(rules.buttons.values(), default=-1) + 1
        self._rest = RestWatch(rules.deadzone)
        self._speeds = [use for use in rules.axes if use != "trigger"]
        self._values: dict[str, float] = {}
        self.problem = ""

    def read(self, joy: Joy) -> list[str] | None:
        """The buttons that it presses, or None if it is invalid. The first presses none."""
        self.problem = ""
        if len(joy.axes) < self._axes or len(joy.buttons) < self._buttons:
            self.problem = (
                f"has {len(joy.axes)} axes and {len(joy.buttons)} buttons, and its mapping needs "
                f"{self._axes} and {self._buttons}"
            )
        elif not np.isfinite(joy.axes).all():
            self.problem = "gave an axis that is not finite"
        if self.problem:
            return None
        before = self._joy or joy
        self._joy = joy
        raw = np.array([self._value(joy, use) for use in self._speeds])
        values = self._rest.filter(raw, joy.stamp)
        self._values = dict(zip(self._speeds, values.tolist(), strict=True))
        return [
            use
            for use, index in self.rules.buttons.items()
            if use not in HELD and joy.buttons[index] and not before.buttons[index]
        ]

    def is_down(self, use: str) -> bool:
        index = self.rules.buttons.get(use)
        return bool(self._joy and index is not None and self._joy.buttons[index])

    @property
    def untrusted_axes(self) -> list[str]:
        """The uses whose axes count as zero, since they have not been seen at rest."""
        return [use for use, ok in zip(self._speeds, self._rest.trusted, strict=False) if not ok]

    @property
    def permits(self) -> bool:
        """The dead-man is held, if there is one, and the clutch is not."""
        alive = "deadman" not in self.rules.buttons or self.is_down("deadman")
        return alive and not self.is_down("clutch")

    @property
    def twist(self) -> Vector:
        """m/s and rad/s, along the input's own axes."""
        top = np.repeat([self.rules.speed, self.rules.turn_speed], 3)
        return np.array([self._axis(use) for use in MOTIONS]) * top

    @property
    def grip(self) -> float:
        """From -1, to close, to 1."""
        sign = -1 if "grip" in self.rules.invert else 1
        if self._axis("grip"):
            return self._axis("grip")
        if self.is_down("open") == self.is_down("close"):
            return 0.0
        return sign if self.is_down("open") else -sign

    @property
    def trigger(self) -> float | None:
        """How far to close, from 0 to 1."""
        if self._joy is None or "trigger" not in self.rules.axes:
            return None
        pulled = min(max(self._value(self._joy, "trigger"), 0), 1)
        return 1 - pulled if "trigger" in self.rules.invert else pulled

    def _value(self, joy: Joy, use: str) -> float:
        value = float(joy.axes[self.rules.axes[use]])
        return (1 - value) / 2 if use in self.rules.pulled else value

    def _axis(self, use: str) -> float:
        value = self._values.get(use, 0.0)
        dead = self.rules.deadzone
        size = max(min(abs(value), 1) - dead, 0) / (1 - dead)
        return math.copysign(size, -value if use in self.rules.invert else value)
