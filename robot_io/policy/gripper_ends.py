"""Which end of a gripper's range a policy's `closed` stands for."""

from collections.abc import Sequence
from typing import Any, Literal

from robot_io.errors import InputError
from robot_io.hal.device import UNKNOWN_END, Device, End
from robot_io.station.spec.station import Station

GripperEnds = Literal["fingers", "limits"]
WHICH_ENDS = (
    "Add `gripper_ends: fingers` if the policy's closed means closed fingers, or "
    "`gripper_ends: limits` if it means the lower limit."
)


def finger_ends(device: Device, joints: Sequence[int], model: Any) -> list[End | None]:
    """Where the fingers of these joints of the device meet, as far as that is known."""
    ends = []
    for index in joints:
        end = device.model_joints[index].closed_at
        if end is None and device.kind == "arm":  # a gripper's joint may be listed with its arm's
            from robot_io.station.model.closed_geometry import closed_by_shape

            # One that has no fingers has only its limits to go by.
            end = closed_by_shape(model, device.joints[index]) or "lower"
        ends.append(end)
    return ends


def assumed_ends(station: Station, device: Device, in_percent: bool) -> GripperEnds:
    """For a manifest that does not say, and a gripper that may not close at its lower limit.

    Percent comes from a dataset, and one that names no ends counts from the lower limit. Anything
    else is a guess, by which real fingers might close when they are told to open.
    """
    joints = (joint for each in station.devices.values() for joint in each.model_joints)
    is_stated = any(joint.closed_at_stated for joint in joints)
    is_real = any(device.name in plan.devices and plan.is_real for plan in station.connections)
    if is_real and (is_stated or not in_percent):
        raise InputError(f"{device.name} may not be closed at its lower limit. {WHICH_ENDS}")
    return "fingers" if is_stated else "limits"


def meant_ends(device: Device, fingers: Sequence[End | None], meant: GripperEnds) -> list[End]:
    if meant == "limits":
        return ["lower"] * len(fingers)
    if None in fingers:
        raise InputError(f"{device.name}: {UNKNOWN_END}.")
    return [end for end in fingers if end]
