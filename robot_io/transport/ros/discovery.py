"""Whether the user has asked for a ROS graph that reaches beyond this computer."""

import contextlib
import os
from collections.abc import Iterator

from robot_io.errors import InputError
from robot_io.ipc.loopback import new_sockets_on_loopback

NETWORK = "ROBOT_IO_ROS_NETWORK"
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
LOCALHOST_ONLY = "ROS_LOCALHOST_ONLY"
PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
STATIC_PEERS = "ROS_STATIC_PEERS"
_WIDE_RANGES = ("SUBNET", "SYSTEM_DEFAULT")


def chosen_range() -> str:
    """The range that the user means. ROS's setup script exports SUBNET for one who chose none."""
    if os.environ.get(LOCALHOST_ONLY) == "1":  # ROS lets this overrule all else
        return "LOCALHOST"
    if _is_switched_on():
        return "SUBNET"
    given = os.environ.get(RANGE)
    if given == "SUBNET" and os.environ.get("ROS_DISTRO") and not _own_settings():
        return "LOCALHOST"
    return given if given in (*_WIDE_RANGES, "OFF") else "LOCALHOST"


def opened_by() -> str:
    """The variable with which the user has asked for the network. Empty if there is none."""
    if os.environ.get(LOCALHOST_ONLY) == "1" and not os.environ.get(PROFILE):
        return ""
    if _is_switched_on():
        return NETWORK
    return next(iter(_own_settings()), RANGE if chosen_range() in _WIDE_RANGES else "")


def is_local() -> bool:
    return not opened_by()


@contextlib.contextmanager
def as_chosen() -> Iterator[None]:
    """Put it around `rclpy.init` and the making of the first node, in any process.

    The range LOCALHOST only keeps DDS from announcing itself: it still listens everywhere.
    The environment is left as it was, for the program's own nodes and children.
    """
    before = os.environ.get(RANGE)
    confinement = new_sockets_on_loopback() if is_local() else contextlib.nullcontext()
    os.environ[RANGE] = chosen_range()
    try:
        with confinement:
            yield
    finally:
        if before is None:
            del os.environ[RANGE]
        else:
            os.environ[RANGE] = before


def _is_switched_on() -> bool:
    value = os.environ.get(NETWORK) or "off"
    if value not in ("on", "off"):
        raise InputError(f'{NETWORK} is "{value}", but must be on or off.')
    return value == "on"


def _own_settings() -> list[str]:
    names = [PROFILE, STATIC_PEERS, "ROS_DISCOVERY_SERVER"]
    if os.environ.get("RMW_IMPLEMENTATION") == "rmw_cyclonedds_cpp":
        names.append("CYCLONEDDS_URI")
    return [name for name in names if os.environ.get(name)]
