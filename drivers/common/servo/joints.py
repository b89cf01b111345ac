"""Works out, from the station and its calibration, how each joint's ticks become SI units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from robot_io.hal import Device, DeviceError, ModelJoint, Review, suggest
from robot_io_drivers.common.servo.calibration import Motor, OldMotor, read_calibration
from robot_io_drivers.common.servo.register import TURN

TICK = math.tau / TURN


@dataclass
class ServoJoint:
    """One joint's servo and its scale: position = base + scale * (ticks - zero)."""

    device: Device
    name: str
    model: ModelJoint
    options: Any
    id: int
    zero: float = TURN / 2
    scale: float = TICK
    base: float = 0.0
    shift: int | None = None
    """These ticks minus the encoder's own. With None, they are just what the servo reports."""
    travel: tuple[float, float] | None = None
    """The calibrated range, in ticks."""
    motor: Motor | OldMotor | None = None

    def __str__(self) -> str:
        return f"servo {self.id} ({self.name})"

    @property
    def was_reversed(self) -> bool:
        """The calibration says that the servo counts in reverse. The old format never does."""
        return isinstance(self.motor, Motor) and bool(self.motor.drive_mode & 1)

    @property
    def asks_for_reversal(self) -> bool:
        """Calibrating reverses it in the servo, unless its `sign` does that already."""
        return vars(self.options).get("reversed", False) and self.options.sign == 1

    @property
    def should_be_reversed(self) -> bool:
        """A file of the old format does its reversing itself."""
        return self.asks_for_reversal and not isinstance(self.motor, OldMotor)

    def shift_missing(self, shift: int, is_reversed: bool | None) -> int:
        """What its calibration's offset would add to a servo's reports, beyond the one in it."""
        if not isinstance(self.motor, Motor):
            return 0
        return self.options.shift_of(self.motor.homing_offset, is_reversed) - shift

    def compare_direction(self, is_reversed: bool | None) -> str:
        """Gives a warning or raises DeviceError, if the servo does not count as calibrated."""
        if self.should_be_reversed and not (is_reversed or self.was_reversed):
            return (
                f"{self} is fitted in reverse, but does not count so, and is mirrored. "
                "Run `robot-io calibrate servos`, or give it `reversed: false` if it is right."
            )
        if not isinstance(self.motor, Motor) or is_reversed in (None, self.was_reversed):
            return ""
        if self.was_reversed:
            raise DeviceError(
                f"{self} is reversed in the calibration's drive_mode, but not in its own, so it "
                "would be mirrored. Are two arms' ports swapped? If not, calibrate it again"
            )
        return (  # many files have 0 without anyone having asked the servo
            f"{self} is reversed in its own drive mode, but not in the calibration's. Move it by "
            "hand: if it agrees with the model, set drive_mode to 1 in the file."
        )

    def position(self, ticks: float) -> float:
        return self.base + self.scale * (ticks - self.zero)

    def ticks(self, position: float) -> float:
        return self.zero + (position - self.base) / self.scale

    def choose_turn(self, ticks: int) -> int:
        """Adds the whole turns that put `ticks` in the joint's range.

        A servo forgets whole turns when it loses power.
        """
        travel = self.travel
        if self.options.range or not travel:
            lower, upper = self.options.range or (self.model.lower, self.model.upper)
            travel = (self.ticks(lower), self.ticks(upper))
        low, high = sorted(travel)
        if math.isinf(high - low):
            low = self.zero
            high = self.zero
        nearest = ticks + TURN * round(((low + high) / 2 - ticks) / TURN)
        if low < nearest - TURN or nearest + TURN < high:
            raise DeviceError(
                f"{self} could be in either of two turns, since its range is over one. Under "
                f"`servos`, give {self.name} a `range` of less than a turn, and start it in that"
            )
        return nearest


def plan_joints(
    devices: Sequence[Device], options: Mapping[str, Any], kind: type, need_units: bool = True
) -> tuple[list[ServoJoint], Review]:
    """Every joint of the devices on a bus. `kind` is the class of a servo's options."""
    devices = sorted(devices, key=lambda device: device.kind == "gripper")
    given = {name: servo for d in devices for name, servo in options[d.name].servos.items()}
    joints = [
        ServoJoint(device, name, model, given.get(name, kind()), 0)
        for device in devices
        for name, model in zip(device.joints, device.model_joints, strict=True)
    ]
    names = [joint.name for joint in joints]
    notes = []
    ranges = {}
    for name in sorted(given.keys() - set(names)):
        if "gripper" not in name:  # a built-in station's, which may have been removed
            raise DeviceError(f'servos: there is no joint "{name}" here. {suggest(name, names)}')
    shared = next((o.calibration for o in options.values() if o.calibration), None)
    paths = {device.name: options[device.name].calibration or shared for device in devices}
    files = {path: read_calibration(path) for path in set(paths.values()) if path}
    for number, joint in enumerate(joints, 1):
        path = paths[joint.device.name]
        if path:
            joint.motor = _motor_of(joint.name, files[path], path.name)
        notes += _fit(joint, joint.motor, number)
        if need_units and joint.model.slides and abs(joint.scale) == TICK:
            raise DeviceError(f"{joint.name} slides, so it must be a gripper's, and be calibrated")
        if joint.travel:
            low, high = sorted(map(joint.position, joint.travel))
            ranges[joint.name] = (low, high, path.name if path else "`travel`")
    taken: dict[int, ServoJoint] = {}
    for joint in joints:
        for number in ids_of(joint):
            if taken.setdefault(number, joint) is not joint or ids_of(joint).count(number) > 1:
                raise DeviceError(f"{taken[number].name} and {joint.name} both have ID {number}")
    return joints, Review(ranges, list(dict.fromkeys(notes)))


def ids_of(joint: ServoJoint) -> list[int]:
    """The IDs of its servo and of its shadow, if it has one."""
    shadow = vars(joint.options).get("shadow")  # pydantic is slow to say that it has none
    return [joint.id] if shadow is None else [joint.id, shadow]


def _motor_of(joint: str, motors: Mapping[str, Motor | OldMotor], file: str) -> Motor | OldMotor:
    """The joint `left_waist` is the motor `waist` in the left arm's file."""
    fitting = [name for name in motors if name == joint or joint.endswith(f"_{name}")]
    if not fitting:
        raise DeviceError(f'{file} has no motor "{joint}". {suggest(joint, motors)}')
    return motors[max(fitting, key=len)]


def _fit(joint: ServoJoint, motor: Motor | OldMotor | None, number: int) -> list[str]:
    """Sets a joint's ID, zero and scale. `number` is its default ID. Returns notes for the user."""
    options = joint.options
    notes = []
    if motor and options.id not in (None, motor.id):
        raise DeviceError(
            f"{joint.name} has ID {options.id} under `servos`, but {motor.id} in the calibration"
        )
    if motor:
        joint.id = motor.id
    else:
        joint.id = number if options.id is None else options.id
    sign = options.sign
    ends = options.travel
    joint.base = options.offset
    if isinstance(motor, Motor):
        joint.shift = options.shift_of(motor.homing_offset, joint.was_reversed)
        sign *= options.mirror_of(motor.drive_mode)
        joint.travel = (motor.range_min, motor.range_max)
        joint.zero = sum(joint.travel) / 2
        ends = joint.travel[::sign]
        if motor.zero is not None:
            joint.zero = motor.zero
        elif options.zero is not None:
            joint.zero = options.zero + joint.shift
    elif isinstance(motor, OldMotor) and joint.model.grips:
        ends = (motor.start_pos, motor.sign * motor.end_pos)
        joint.travel = ends if motor.calib_mode == "LINEAR" else None
    elif options.zero is not None:
        joint.zero = options.zero
    elif isinstance(motor, OldMotor):
        if motor.calib_mode != "DEGREE":
            raise DeviceError(f"{joint.name} is LINEAR in the calibration, but is not a gripper's")
        angle, direction = options.old_zero or (0.0, 1)
        joint.zero = -motor.sign * motor.homing_offset
        sign = sign * motor.sign * direction
        joint.base += angle
        if not options.old_zero:
            notes.append(
                "the calibration is in LeRobot's old format, whose zero is the arm stretched out. "
                "If the model's zero is another, give each servo an `old_zero`."
            )
    elif not (joint.model.grips and ends):
        notes.append("with no calibration, zero is at tick 2048. Run `robot-io calibrate servos`.")
    joint.scale = sign * TICK
    if joint.model.grips and ends:
        _fit_gripper(joint, *ends)
    return notes


def _fit_gripper(joint: ServoJoint, closed: float, opened: float) -> None:
    """A jaw on the servo's own shaft turns with it. Any other goes by fraction of travel."""
    model = joint.model
    if closed == opened or math.isinf(model.upper - model.lower):
        raise DeviceError(f"{joint.name} needs a range, both in ticks and in the model")
    closed_position, open_position = model.stroke
    joint.zero = closed
    joint.base = closed_position + joint.options.offset
    if model.slides or joint.device.kind == "leader":
        joint.scale = (open_position - closed_position) / (opened - closed)
    else:
        joint.scale = math.copysign(TICK, (opened - closed) * (open_position - closed_position))
