"""The keys under a device's `servo`: how a soft position servo follows its goal."""

from collections.abc import Sequence

from robot_io.files.validation import EVERY, GainPerJoint, PositivePerJoint, Section
from robot_io.files.yaml_file import Document, Key
from robot_io.hal.servo import ServoLaw
from robot_io.station.schema.limits import require_own_joints


class SoftServo(Section):
    """A position servo that lags and sags."""

    stiffness: PositivePerJoint
    """In N m/rad, or N/m for a slide."""
    damping: GainPerJoint
    """Back-EMF and the gears' viscous friction together, in N m s/rad or N s/m."""
    effort: PositivePerJoint
    """The stall effort on its supply, in N m or N. The joint's effort limit caps it."""
    armature: GainPerJoint | None = None
    """The rotor's inertia, as the joint feels it. Default: the model's."""
    friction: GainPerJoint | None = None
    """Dry friction. Default: the model's."""


def read_servo_laws(
    servo: SoftServo, joints: Sequence[str], limits: Sequence[float], document: Document, key: Key
) -> tuple[ServoLaw, ...]:
    """`limits` are the joints' effort limits."""
    columns = {
        name: for_each_joint(values, joints, document, (*key, name))
        for name, values in servo
        if values is not None
    }
    columns["effort"] = tuple(map(min, columns["effort"], limits))
    return tuple(
        ServoLaw(**{name: column[at] for name, column in columns.items()})
        for at in range(len(joints))
    )


def for_each_joint(
    values: dict[str, float],
    joints: Sequence[str],
    document: Document,
    key: Key,
    what: str = "value",
) -> tuple[float, ...]:
    """For a key that no joint can do without."""
    require_own_joints(values, joints, document, key)
    missing = [joint for joint in joints if joint not in values]
    if missing and EVERY not in values:
        raise document.error(key, f'"{missing[0]}" is missing; give every joint a {what}.')
    return tuple(values[joint if joint in values else EVERY] for joint in joints)
