"""What a Piper's status codes mean."""

from collections.abc import Mapping, Sequence

CAN_CONTROL = 1
MOVE_JOINTS = 1
ENABLED = 0x40
"""In the status byte of a joint's or the gripper's drive."""

_STOPS = {
    1: "it is in its emergency stop",
    5: "it has lost touch with a joint",
    6: "a joint's brake is not released",
    7: "it has detected a collision",
    8: "it was dragged too fast",
    9: "a joint's state is abnormal",
    11: "it is recording a taught path",
    12: "it is playing a taught path",
    13: "it has paused a taught path",
    14: "its controller is too hot",
    15: "its braking resistor is too hot",
}
WARNINGS = {
    2: "it finds no solution for its goal",
    3: "it is at a singularity",
    4: "its goal is past its own joint limits",
}
_DRIVE = {
    0x01: "has too low a voltage",
    0x02: "is too hot",
    0x04: "draws too much current",
    0x08: "has an overheated drive",
    0x20: "has a drive error",
}
JOINT = {0x10: "has tripped its collision protection", 0x80: "has stalled", **_DRIVE}
GRIPPER = {0x10: "has a sensor error", **_DRIVE}


def controller_fault(mode: int, status: int) -> str:
    if status and status not in WARNINGS:
        return _STOPS.get(status, f"it reports error {status}")
    if mode > CAN_CONTROL:
        return "it is in teaching mode" if mode == 2 else f"it is in control mode {mode}, not CAN"
    return ""


def drive_fault(names: Sequence[str], codes: Sequence[int], bits: Mapping[int, str]) -> str:
    for name, code in zip(names, codes, strict=True):
        for bit, text in bits.items():
            if code & bit:
                return f"{name} {text}"
    return ""
