"""Reads LeRobot's calibration files, in the present format and in the old one."""

import difflib
import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from robot_io.hal import InputError, read_text, suggest
from robot_io_drivers.common.servo.options import Id, Ticks

_OLD_KEYS = ("homing_offset", "drive_mode", "start_pos", "end_pos", "calib_mode")


class Motor(BaseModel):
    """One motor's entry. Its range is in the ticks that the servo reports with the offset set."""

    id: Id
    drive_mode: Annotated[int, Field(ge=0, le=255)]
    homing_offset: Ticks
    range_min: Ticks
    range_max: Ticks
    zero: Ticks | None = None
    """Our own addition, for a joint whose zero is not the middle of its range."""


class OldMotor(BaseModel):
    """One motor's entry in the old format. Its angle is (sign * reading + homing_offset) ticks from
    the old zero pose."""

    id: Id
    drive_mode: Literal[0, 1]
    homing_offset: Ticks
    start_pos: Ticks
    end_pos: Ticks
    calib_mode: Literal["DEGREE", "LINEAR"]

    @property
    def sign(self) -> int:
        return -1 if self.drive_mode else 1


def read_calibration(path: Path) -> dict[str, Motor | OldMotor]:
    data = _read_json(path)
    if not (isinstance(data, dict) and data):
        raise InputError(f"{path} is not a LeRobot calibration, which has an entry for each motor")
    if any(isinstance(entry, dict) and {"min", "max"} <= entry.keys() for entry in data.values()):
        raise InputError(
            f"{path} is in an interim format of LeRobot's, keyed by ID and with no usable range. "
            "Make a new one with `robot-io calibrate servos`"
        )
    kind: type[Motor | OldMotor] = Motor
    if "motor_names" in data:
        kind = OldMotor
        data = _by_motor(data, path)
    motors = {}
    for name, entry in data.items():
        try:
            motor = kind.model_validate(entry)
        except ValidationError as failure:
            error = failure.errors()[0]
            place = ".".join(map(str, (name[:40], *error["loc"])))
            raise InputError(f"{path}: {place}: {error['msg']}") from None
        for key in sorted(entry.keys() - kind.model_fields.keys()):
            if difflib.get_close_matches(key.lower(), ["zero"], cutoff=0.7):  # written by hand
                hint = suggest(key, kind.model_fields)
                raise InputError(f"{path}: {name[:40]}.{key}: unknown key. {hint}")
        if isinstance(motor, Motor) and motor.range_min >= motor.range_max:
            raise InputError(
                f"{path}: {name} has no range: from {motor.range_min} to {motor.range_max}. "
                "Calibrate again, and move this joint too"
            )
        motors[name] = motor
    return motors


def _read_json(path: Path) -> Any:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file")
    try:
        path.stat()
    except FileNotFoundError:  # the station's loader says where the name was given
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'"{key[:40]}" is there twice')
        found[key] = value
    return found


def _by_motor(data: dict[str, Any], path: Path) -> dict[str, Any]:
    names = data["motor_names"]
    for key in ("motor_names", *_OLD_KEYS):
        if not (isinstance(data.get(key), list) and len(data[key]) == len(names)):
            raise InputError(f"{path}: {key} must be a list, with an entry for each motor")
    return {
        str(name): {"id": index + 1, **{key: data[key][index] for key in _OLD_KEYS}}
        for index, name in enumerate(names)
    }
