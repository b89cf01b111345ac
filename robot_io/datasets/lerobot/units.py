"""LeRobot's own units for the joints of a bag."""

from pathlib import PurePosixPath

from robot_io.policy.units import joint_scaling, read_travels
from robot_io.recording.read.bag import Bag


def lerobot_scaling(bag: Bag, device: str) -> list[tuple[float, float]]:
    """Each joint's (offset, scale), as a policy with `units: lerobot` has them."""
    attached = (item for file in bag.files for item in file.attachments())
    item = next((a for a in attached if a.name.startswith(f"calibration/{device}/")), None)
    travels = read_travels(PurePosixPath(item.name).name, item.data) if item else {}
    return joint_scaling(bag.metadata["devices"][device], bag.metadata["joints"], travels)
