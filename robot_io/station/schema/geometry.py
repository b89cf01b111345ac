"""A station file's keys for places, shapes and collisions."""

from typing import Annotated

from pydantic import Field

from robot_io.files.validation import Number, Positive, Section, Triple


class Placement(Section):
    """A position and an orientation."""

    xyz: Triple = (0, 0, 0)
    """The position, in metres."""
    rpy: Triple = (0, 0, 0)
    """Roll, pitch and yaw, about the fixed axes."""


class Mount(Placement):
    """Where a sensor is, on a link."""

    link: str = "world"
    """The link that carries it."""
    look_at: Triple | None = None
    """In place of `rpy`, a point in the link's frame to aim its x axis at. Its y axis stays level,
    so a camera's image is upright."""


class Tool(Placement):
    """Where a tool frame is, on a link."""

    link: str
    """The link that carries it."""


class Base(Placement):
    """Where the robot's root link is, in the world."""

    floating: bool = False
    """Sets the base free."""


class Box(Section):
    """A box whose sides are along the world's axes."""

    min: Triple
    """The lowest x, y and z, in the world's frame."""
    max: Triple
    """The highest."""


class KeepOut(Placement):
    """A shape that arms stay out of."""

    box: tuple[Positive, Positive, Positive] | None = None
    """Its sides. Give one of `box`, `sphere` and `cylinder`."""
    sphere: Positive | None = None
    """Its radius."""
    cylinder: tuple[Positive, Positive] | None = None
    """Its radius and height."""


class Collisions(Section):
    """What the collision filter keeps apart, and by how much."""

    margin: Annotated[Number, Field(ge=0.002, le=0.5)] = 0.01
    """Metres to keep; half of that between an arm's own links. Braking distance, tracking error and
    the age of another arm's state are added."""
    allow: list[tuple[str, str]] = []
    """Pairs of links or geoms that are not checked at all."""
    tool_contact: bool = True
    """The tool, which is all that the last joint carries, may [come up to the
    scene](../safety.md#collisions), slowly. Otherwise it keeps the margin too."""
    press_depth: Annotated[Positive, Field(le=0.1)] = 0.004
    """How far into the scene the tool may then be sent, on soft servos or by a command that
    controls force. With both, it is 0.04 more."""
    keep_out: dict[str, KeepOut] = {}
    """Shapes to stay out of, by name, in the world's frame."""
