"""LeRobot's own units for joints: degrees, and percent of travel for a gripper."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from robot_io.errors import InputError
from robot_io.hal.device import End

_TICKS = 4096
_LEROBOT_TICKS = 4095
"""What LeRobot takes for a turn, when it makes degrees of a servo's ticks."""


def joint_scaling(
    device: Mapping[str, Any],
    joints: Mapping[str, Mapping[str, Any]],
    travels: Mapping[str, int],
    percent: bool = False,
    closed_at: Sequence[End] | None = None,
) -> list[tuple[float, float]]:
    """Each joint's (offset, scale), for (SI value - offset) * scale. Arguments are as in a bag.

    Zero is the middle of a joint's calibrated range in both. A gripper is 0 at the model's limit
    where it is closed, and 100 after its calibrated travel, or with no calibration at the other.
    `closed_at` overrides the device's own. With `percent`, the other joints go from -100 to 100.
    """
    scaling = []
    for index, joint in enumerate(device["joints"]):
        model = joints[joint]
        motor = travels.get(joint)
        if travels and not motor:
            raise InputError(f"The calibration of {device['name']} has no motor {joint}.")
        turns = model["unit"] == "rad"
        grips = device["kind"] == "gripper"
        if not (grips or percent):
            if not turns:
                raise InputError(f"{joint} slides, so it has no degrees. Use --units si.")
            scaling.append((0.0, math.degrees(_TICKS / _LEROBOT_TICKS if motor else 1)))
            continue
        if model["range"] is None:
            raise InputError(f"The model gives {joint} no range, so no percent. Use --units si.")
        low, high = model["range"]
        travel = motor * math.tau / _TICKS if motor and turns else high - low
        middle = 0.0 if motor else (low + high) / 2
        if not grips:
            scaling.append((middle, 200 / travel))
        elif (closed_at[index] if closed_at else _closed_at(device, index)) == "upper":
            scaling.append((high, -100 / travel))
        else:
            scaling.append((low, 100 / travel))
    return scaling


def _closed_at(device: Mapping[str, Any], index: int) -> End:
    end = device["model_joints"][index].get("closed_at", "lower")
    if end is None:
        raise InputError(
            f"Its station did not know at which end {device['name']} is closed, so there is no "
            "percent. Use --units si, and give the gripper `closed_at` in the station file."
        )
    return end


def describe_joints(model: Any, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """From a `mujoco.MjModel`."""
    slide = 2  # mjJNT_SLIDE
    return {
        joint.name: {
            "unit": "m" if joint.type[0] == slide else "rad",
            "range": joint.range.tolist() if joint.limited[0] else None,
        }
        for joint in map(model.joint, names)
    }


def read_travels(name: str, data: bytes) -> dict[str, int]:
    """Each motor's travel in ticks, from a calibration file."""
    try:
        motors: Any = json.loads(data)
        if "motor_names" in motors:
            raise InputError(
                f"{name} is in LeRobot's old format, whose zero pose is another. Use --units si."
            )
        travels = {joint: int(m["range_max"] - m["range_min"]) for joint, m in motors.items()}
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        travels = {}
    if not travels or min(travels.values()) <= 0:
        raise InputError(f"{name} does not give each motor a range, as LeRobot's calibrations do.")
    return travels
