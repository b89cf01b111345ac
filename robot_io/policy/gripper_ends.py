"""Which end of a gripper's range a policy's `closed` stands for."""

from collections.abc import Sequence
from typing import Any, Literal

from robot_io.errors import InputError
from robot_io.hal.device import UNKNOWN_END, Device, End

GripperEnds = Literal["fingers", "limits"]


def closed_ends(
    device: Device, joints: Sequence[int], meant: GripperEnds | None, model: Any
) -> list[End]:
    """For these joints of the device. `meant` is the manifest's `gripper_ends`."""
    if meant == "limits":
        return ["lower"] * len(joints)
    ends = []
    for index in joints:
        modelled = device.model_joints[index]
        end = modelled.closed_at
        if end is None and device.kind == "arm":  # a gripper's joint may be listed with its arm's
            from robot_io.station.closed_geometry import closed_by_shape

            # One that has no fingers has only its limits to go by.
            end = closed_by_shape(model, device.joints[index]) or "lower"
        if end is None:
            raise InputError(f"{device.name}: {UNKNOWN_END}.")
        if end == "upper" and not (meant or modelled.closed_at_stated):
            raise InputError(
                f"{device.name} is closed at its upper limit, so this could mean either end. Add "
                "`gripper_ends: fingers` if the policy's closed means closed fingers, as with an "
                "imported policy, or `gripper_ends: limits` if it means the lower limit."
            )
        ends.append(end)
    return ends
