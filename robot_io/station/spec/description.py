"""The robot's URDF as a station publishes it."""

from msgspec import Struct


class Description(Struct, frozen=True):
    """The URDF that is published, and who places its links in TF."""

    urdf: str = ""
    """Empty where none is published."""
    state_publisher: str = ""
    """The path of robot_state_publisher, if it is to run."""
    links: frozenset[str] = frozenset()
    """Those that it places in TF, so that the station does not."""
