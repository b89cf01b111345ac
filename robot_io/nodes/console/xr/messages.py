"""What the headset's page sends, in WebXR's axes and by the headset's clock."""

import math
from typing import Annotated

import msgspec
import numpy as np

from robot_io.geometry.poses import Placement
from robot_io.transport.headset_streams import GAMEPAD_BUTTONS

_FINGERS = ("index-finger", "middle-finger", "ring-finger", "pinky-finger")
_BONES = ("metacarpal", "phalanx-proximal", "phalanx-intermediate", "phalanx-distal", "tip")
JOINTS = (
    "wrist",
    *(f"thumb-{bone}" for bone in _BONES if bone != "phalanx-intermediate"),
    *(f"{finger}-{bone}" for finger in _FINGERS for bone in _BONES),
)
"""WebXR's names, in its order."""

_Number = Annotated[float, msgspec.Meta(ge=-1e4, le=1e4)]
_Time = Annotated[float, msgspec.Meta(ge=0, le=9e9)]
RawPose = Annotated[list[_Number], msgspec.Meta(min_length=7, max_length=7)]
"""A position and a quaternion, with x to the right, y up and z backward."""
_Joints = Annotated[list[RawPose], msgspec.Meta(min_length=len(JOINTS), max_length=len(JOINTS))]


class Source(msgspec.Struct):
    """A controller, a tracked hand or a phone. A hand has `joints`, and its pose is its wrist's."""

    pose: RawPose | None = None
    trigger: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    buttons: Annotated[list[bool], msgspec.Meta(max_length=GAMEPAD_BUTTONS)] = []
    joints: _Joints | None = None


class TrackingFrame(msgspec.Struct, tag_field="do", tag="frame"):
    """One frame of a WebXR session."""

    at: _Time
    """Seconds, by the headset's clock."""
    epoch: int
    """Changes whenever the poses don't continue those before."""
    head: RawPose | None = None
    left: Source | None = None
    right: Source | None = None


class ClockReply(msgspec.Struct, tag_field="do", tag="clock"):
    """The headset's time when it received a state."""

    at: _Time
    sent: _Time
    """The state's own time."""


def placement(pose: RawPose | None) -> Placement | None:
    """In REP 103's axes. None unless it is a pose."""
    if pose is None or abs(math.hypot(*pose[3:]) - 1) > 0.1:
        return None
    x, y, z, i, j, k, w = pose
    return Placement(np.array([-z, -x, y]), np.array([-k, -i, j, w]) / math.hypot(i, j, k, w))
