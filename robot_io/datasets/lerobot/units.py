"""LeRobot's own units for joints: degrees or percent, and percent for a gripper."""

from pathlib import Path, PurePosixPath

import msgspec

from robot_io.errors import InputError
from robot_io.hal.device import Device
from robot_io.policy.units import describe_joints, joint_scaling, read_travels
from robot_io.recording.read.episode import Episode
from robot_io.station.spec.station import Station


def lerobot_scaling(episode: Episode, device: str) -> list[tuple[float, float]]:
    """Each joint's (offset, scale), as a policy with `units: lerobot` has them."""
    if "joints" not in episode.metadata:
        raise InputError("--units lerobot needs the joints' ranges. Give --station.")
    attached = episode.attachment(f"calibration/{device}/")
    travels = read_travels(PurePosixPath(attached[0]).name, attached[1]) if attached else {}
    return joint_scaling(episode.metadata["devices"][device], episode.metadata["joints"], travels)


def station_scaling(station: Station, device: Device, units: str) -> list[tuple[float, float]]:
    """The same from a station. `units` is si, lerobot or lerobot_percent."""
    if units == "si":
        return [(0.0, 1.0)] * len(device.joints)
    file = Path(station.recording.calibrations.get(device.name, ""))
    travels = read_travels(file.name, file.read_bytes()) if file.is_file() else {}
    joints = describe_joints(station.model(), device.joints)
    return joint_scaling(msgspec.to_builtins(device), joints, travels, units == "lerobot_percent")
