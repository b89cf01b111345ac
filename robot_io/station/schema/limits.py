"""The keys under a device's `limits`, and the limits that hold where none is given."""

from collections.abc import Iterable, Sequence

from robot_io.errors import suggest
from robot_io.files.validation import EVERY, PositivePerJoint, Section, Threshold
from robot_io.files.yaml_file import Document, Key
from robot_io.station.schema.geometry import Box

ARM_TOOL_SPEED = 1.5  # m/s
ARM_TRACKING_ERROR = 0.35  # rad
LEGGED_TILT = 1.0  # rad
# For a hinge and for a slide, where nothing else gives a limit.
DEFAULT_VELOCITY = (2.0, 0.25)
DEFAULT_ACCELERATION = (10.0, 2.0)
JERK_PER_ACCELERATION = 100.0


class ActuatorLimits(Section):
    """The limits of a device that moves."""

    position: dict[str, tuple[float, float]] = {}
    """`[low, high]` for each joint. `[-.inf, .inf]` says that it has no range. Default: the
    model's."""
    velocity: PositivePerJoint = {}
    """In rad/s, or m/s for a slide. Default: the model's; else, in sim, $DEFAULT_VELOCITY for a
    slide."""
    acceleration: PositivePerJoint = {}
    """In rad/s², or m/s² for a slide. Default: $DEFAULT_ACCELERATION for a slide."""
    jerk: PositivePerJoint = {}
    """In rad/s³, or m/s³ for a slide. Default: $JERK_PER_ACCELERATION times the acceleration."""
    effort: PositivePerJoint = {}
    """In N m, or N for a slide. Default: the model's."""
    file: str | None = None
    """MoveIt's `joint_limits.yaml`."""
    tool_speed: Threshold | None = None
    """In m/s. Default: $ARM_TOOL_SPEED for arms."""
    workspace: Box | None = None
    """The box that the tool stays in."""
    tracking_error: Threshold | None = None
    """Radians that a joint may be from where it was sent, beyond a soft servo's own lag and sag. A
    slide gets a tenth, in metres. Default: $ARM_TRACKING_ERROR for arms."""
    temperature: Threshold = 70
    """In °C."""


class ForceLimits(Section):
    """The limits of a force sensor."""

    force: Threshold = 40
    """In N."""
    torque: Threshold = 10
    """In N m."""


class TiltLimits(Section):
    """The limits of an IMU or a pose sensor."""

    tilt: Threshold | None = None
    """Radians from its attitude at home. Default: $LEGGED_TILT for the first on a legged robot."""


def require_own_joints(
    values: Iterable[str], joints: Sequence[str], document: Document, key: Key
) -> None:
    for joint in values:
        if joint not in joints and (joint != EVERY or key[-1] == "position"):
            hint = suggest(joint, joints)
            raise document.error((*key, joint), f'the device has no joint "{joint}". {hint}')
