"""LeRobot's own units for joints: degrees, and percent of travel for a gripper."""

import json
import math
from pathlib import PurePosixPath
from typing import Any

from robot_io.errors import InputError
from robot_io.recording.bag import Bag

_TICKS = 4096
_LEROBOT_TICKS = 4095
"""What LeRobot takes for a turn, when it makes degrees of a servo's ticks."""


def lerobot_scaling(bag: Bag, device: str) -> list[tuple[float, float]]:
    """Each joint's (offset, scale), for (SI value - offset) * scale.

    Zero is the middle of a joint's calibrated range in both. A gripper is 0 at the model's lower
    limit, and 100 after its calibrated travel, or with no calibration at the model's upper limit.
    """
    described, calibration = bag.facts["devices"][device], _calibration(bag, device)
    scaling = []
    for joint in described["joints"]:
        model, motor = bag.facts["joints"][joint], calibration.get(joint)
        if calibration and not motor:
            raise InputError(f"The calibration of {device} has no motor {joint}.")
        turns = model["unit"] == "rad"
        if described["kind"] != "gripper":
            if not turns:
                raise InputError(f"{joint} slides, so it has no degrees. Use --units si.")
            scaling.append((0.0, math.degrees(_TICKS / _LEROBOT_TICKS if motor else 1)))
            continue
        if model["range"] is None:
            raise InputError(f"The model gives {joint} no range, so no percent. Use --units si.")
        closed, opened = model["range"]
        travel = motor * math.tau / _TICKS if motor and turns else opened - closed
        scaling.append((closed, 100 / travel))
    return scaling


def _calibration(bag: Bag, device: str) -> dict[str, int]:
    """Each motor's travel, in ticks."""
    attached = (item for file in bag.files for item in file.attachments())
    item = next((a for a in attached if a.name.startswith(f"calibration/{device}/")), None)
    if item is None:
        return {}
    name = PurePosixPath(item.name).name
    try:
        motors: Any = json.loads(item.data)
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
