"""How a station is steered by hand and in Cartesian space, as plain data."""

import math

from msgspec import Struct

MOTIONS = ("x", "y", "z", "roll", "pitch", "yaw")
JOGS = ("keyboard", "page")
"""The inputs that every teleoperated station has."""


class ToolRules(Struct, frozen=True, kw_only=True):
    """An arm's Cartesian control."""

    speed: float
    turn_speed: float
    mass: float
    damping: float
    press_damping: float
    stiffness: float
    turn_damping: float
    turn_stiffness: float
    travel: float
    sensor: str = ""
    gripper: str = ""
    carriers: tuple[str, ...] = ()
    """The other devices whose joints move the tool."""


class Fingertip(Struct, frozen=True):
    """A point on a link of the station's model."""

    link: int
    offset: tuple[float, ...]


class HeadsetRules(Struct, frozen=True):
    """What is special to a webxr input."""

    side: str
    fingertips: dict[str, Fingertip] = {}
    """Those of the hand that it drives, if it does, from the thumb to the little finger."""
    pedal: str = ""
    """The input whose dead-man is its clutch, if it has none of its own."""


class InputRules(Struct, frozen=True, kw_only=True):
    """What one input drives, and how."""

    drives: tuple[str, ...] = ()
    leader: bool = False
    joy: str = ""
    pose: str = ""
    """Other nodes' topics. With neither, the input is a device or a headset's."""
    headset: HeadsetRules | None = None
    axes: dict[str, int] = {}
    buttons: dict[str, int] = {}
    pulled: tuple[str, ...] = ()
    """The uses whose axes are a pad's triggers: 1 at rest, and -1 when pulled."""
    invert: tuple[str, ...] = ()
    frame: str = "world"
    rpy: tuple[float, float, float] = (0.0, 0.0, 0.0)
    speed: float = 0.1
    turn_speed: float = math.pi / 4
    scale: float = 1.0
    deadzone: float = 0.0
    compliant: bool = False


class TeleopRules(Struct, frozen=True):
    """Each arm's Cartesian control, and each input's mapping."""

    tools: dict[str, ToolRules] = {}
    inputs: dict[str, InputRules] = {}

    @property
    def headsets(self) -> dict[str, HeadsetRules]:
        return {name: rules.headset for name, rules in self.inputs.items() if rules.headset}
