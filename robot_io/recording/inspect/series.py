"""Names the numbers of a sample, for plots."""

from collections.abc import Iterator, Sequence

from robot_io.geometry.vector import Vector
from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import Imu, JointState, Joy, Pose, Sample, Wrench

_PLOTTED: dict[type, dict[str, str]] = {
    JointState: {"position": "rad or m"},
    JointCommand: {"position": "rad or m"},
    Wrench: {"force": "N", "torque": "N m"},
    Imu: {"angular_velocity": "rad/s", "linear_acceleration": "m/s²"},
    Pose: {"position": "m", "linear_velocity": "m/s"},
    Joy: {"axes": "-1 to 1"},
}


def series_of(sample: Sample) -> Iterator[tuple[str, str, Sequence[str], Vector]]:
    """Each field's name, its unit, the names of its numbers, and those."""
    for field, unit in _PLOTTED.get(type(sample), {}).items():
        values = getattr(sample, field)
        if values is not None and getattr(sample, "mode", "") != "dropped":
            axes = [str(i) for i in range(len(values))] if field == "axes" else "xyz"
            yield field, unit, getattr(sample, "name", axes), values
