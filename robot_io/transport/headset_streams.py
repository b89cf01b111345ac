"""The streams of a webxr input. docs/headsets.md describes them for users."""

from enum import IntEnum
from typing import NamedTuple

from robot_io.hal.samples import Joy
from robot_io.hal.status import ToolPose, Transforms
from robot_io.transport.streams import Stream

GAMEPAD_BUTTONS = 6
SQUEEZE = 1
TRACKED = 6
"""The button that is down while the pose is measured, and not guessed."""
STEADY = 7
"""The button that is up just after the origin, the page or the device has changed, and while
the headset's clock is uncertain."""
BUTTONS = 8
_RATE = 120.0


class ClutchState(IntEnum):
    """After any state from SILENT on, the clutch must be released before it can engage."""

    ENGAGED = 0
    RELEASED = 1
    SILENT = 2
    UNTRACKED = 3
    INTERRUPTED = 4
    LEAPT = 5
    BLOCKED = 6


class HeadsetStreams(NamedTuple):
    """The console publishes a frame on these, with one stamp, and `joy` last."""

    head: Stream
    pose: Stream
    fingers: Stream
    joy: Stream


def tracked(name: str) -> HeadsetStreams:
    return HeadsetStreams(
        Stream(f"teleop/{name}/head", ToolPose, _RATE, 512, "xr"),
        Stream(f"teleop/{name}/pose", ToolPose, _RATE, 512, "xr"),
        Stream(f"teleop/{name}/fingers", Transforms, _RATE, 4096),
        Stream(f"teleop/{name}/joy", Joy, _RATE, 512),
    )


def clutch(name: str) -> Stream:
    """From the teleop node. The one button that is down is the `ClutchState`."""
    return Stream(f"teleop/{name}/clutch", Joy, 20, 512)
