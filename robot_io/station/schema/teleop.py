"""An arm's `cartesian` keys, and an input's."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WrapValidator

from robot_io.errors import suggest
from robot_io.files.validation import NotNegative, Positive, Section, Threshold, Triple, as_list
from robot_io.station.schema.headset import is_a_headset

Axis = Literal["x", "y", "z", "roll", "pitch", "yaw", "grip", "trigger"]
Button = Literal[
    "deadman",
    "clutch",
    "open",
    "close",
    "take_over",
    "estop",
    "start",
    "success",
    "failure",
    "next",
    "discard",
    "redo",
]
Index = Annotated[int, Field(ge=0, le=255, strict=True)]
PAD_AXES = ("left_x", "left_y", "lt", "right_x", "right_y", "rt", "cross_x", "cross_y")
PAD_BUTTONS = ("a", "b", "x", "y", "lb", "rb", "back", "start", "guide", "ls", "rs")
"""A gamepad's controls, in the order of a wired Xbox pad."""
TopicName = Annotated[str, Field(max_length=200)]


def _number_or(names: tuple[str, ...]) -> WrapValidator:
    def check(value: Any, as_number: Callable[[Any], int]) -> int | str:
        if not isinstance(value, str):
            return as_number(value)
        if value not in names:
            raise ValueError(f'a gamepad has no "{value}". {suggest(value, names).rstrip(".")}')
        return value

    return WrapValidator(check)


class Cartesian(Section):
    """An arm's Cartesian speeds and its admittance."""

    speed: Annotated[Positive, Field(le=5)] = 0.25
    """Of a goal, in m/s."""
    turn_speed: Annotated[Positive, Field(le=20)] = 1.5
    """Of a goal, in rad/s."""
    sensor: str | None = None
    """The force sensor to give way to. Default: the first on the last link."""
    mass: Positive = 4
    """Of the admittance, in kg."""
    damping: Annotated[Positive, Field(ge=1)] = 400
    """In N s/m."""
    press_damping: Annotated[Positive, Field(ge=1)] | None = None
    """Instead of `damping`, under a `force`. The tool nears the surface at the force over this.
    Default: 150 for each kg of the arm, or `damping` if that is more. On soft servos the default
    `damping` does not count, and it is at least 150."""
    stiffness: NotNegative = 300
    """In N/m."""
    turn_damping: Annotated[Positive, Field(ge=0.01)] = 10
    """In N m s/rad."""
    turn_stiffness: Threshold = math.inf
    """In N m/rad. With `off`, the tool does not turn."""
    travel: Annotated[Positive, Field(le=2)] = 0.1
    """Metres that the tool may give way, or move to find a surface."""


class Pairing(Section):
    """What an input drives, and what its axes and buttons do."""

    drives: Annotated[list[str], BeforeValidator(as_list)] = []
    """An arm, a gripper, or one of each. A [headset](docs/headsets.md) may drive a hand too."""
    joy: TopicName | None = None
    """A `sensor_msgs/Joy` topic, in place of a driver."""
    pose: TopicName | None = None
    """A `geometry_msgs/PoseStamped` topic. The tool repeats its motion, wherever it starts; a leap
    of 0.15 m or 1 rad is skipped."""
    layout: Literal["gamepad", "spacemouse", "pedal", "none"] | None = None
    """The [usual](docs/teleop.md#gamepads-spacemice-pedals-and-topics) `axes` and `buttons`.
    Default: the driver's."""
    axes: dict[Axis, Annotated[Index, _number_or(PAD_AXES)] | None] = {}
    """The axis for each use, by number or by a [gamepad's name](docs/teleop.md#gamepads) for it;
    `null` removes one. All are speeds but `trigger`, which closes the gripper by its value, from 0
    to 1, once that has met the gripper's own. Default: the layout's."""
    buttons: dict[Button, Annotated[Index, _number_or(PAD_BUTTONS)] | None] = {}
    """The button for each use, in the same way. It moves only while `deadman` is held, and not
    while `clutch` is. From `start` on they are the [episodes' acts](docs/teleop.md#episodes).
    Default: the layout's."""
    invert: Annotated[list[Axis], BeforeValidator(as_list)] = []
    """Axes to reverse. `grip` also swaps `open` and `close`."""
    frame: Literal["world", "tool"] = "world"
    """The axes that it moves the tool along."""
    rpy: Triple = (0, 0, 0)
    """How the input's axes are turned in `frame`, for an operator who faces the robot."""
    speed: Annotated[Positive, Field(le=2)] = 0.1
    """At full deflection, in m/s."""
    turn_speed: Annotated[Positive, Field(le=10)] = 0.8
    """At full deflection, in rad/s."""
    scale: Annotated[Positive, Field(le=10)] = 1
    """Metres of the tool for a metre of the pose, or of a headset's controller."""
    deadzone: Annotated[NotNegative, Field(lt=1)] = 0.1
    """The share of an axis that counts as zero."""
    compliant: bool = False
    """The tool [gives way](docs/teleop.md#admittance) while it is driven."""


def numbered(entry: object, key: str) -> tuple[int, ...]:
    """The `axes` or `buttons` that an input's entry gives by number."""
    return tuple(value for value in getattr(entry, key, {}).values() if isinstance(value, int))


def is_a_device(entry: object) -> bool:
    """Otherwise it is an input that no driver serves, and that works on every backend."""
    return not (is_on_a_topic(entry) or is_a_headset(entry))


def is_on_a_topic(entry: object) -> bool:
    """Such an input has no driver: the teleop node reads it, on every backend."""
    return isinstance(entry, Pairing) and bool(entry.joy or entry.pose)
