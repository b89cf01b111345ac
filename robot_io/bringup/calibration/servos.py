"""Turns a sweep of each joint into a calibration file and the servos' EEPROM."""

import copy
import dataclasses
import itertools
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from robot_io.errors import DeviceError, InputError
from robot_io.files.atomic import write_whole
from robot_io_drivers.common.servo.bus import ServoBus, Snapshot
from robot_io_drivers.common.servo.calibration import Motor
from robot_io_drivers.common.servo.driver import TOLERANCE, ServoDriver
from robot_io_drivers.common.servo.joints import ServoJoint, ids_of
from robot_io_drivers.common.servo.register import TURN, Register, shortest

Writes = dict[int, dict[Register, int]]
_MIDDLE = TURN // 2 - 1
_MIN_TRAVEL = 50


class Sweep:
    """One joint's travel, in its encoder's own ticks, counted on through the seam."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._reported = snapshot.position
        self.ticks = snapshot.position - snapshot.shift
        self.start = self.ticks
        self.low = self.ticks
        self.high = self.ticks
        self.zero: int | None = None

    def add(self, reported: int) -> None:
        self.ticks += shortest(reported - self._reported)
        self._reported = reported
        self.low = min(self.low, self.ticks)
        self.high = max(self.high, self.ticks)

    def mirrored(self) -> "Sweep":
        """As the servo will count it once it is reversed."""
        other = copy.copy(self)
        other.start = _mirror(self.start)
        other.low = _mirror(self.high)
        other.high = _mirror(self.low)
        other.zero = None if self.zero is None else _mirror(self.zero)
        return other


def read_snapshots(bus: ServoBus, joints: Sequence[ServoJoint]) -> None:
    for joint in joints:
        for servo in ids_of(joint):
            if not any(bus.read_snapshot(servo) for _ in range(3)):
                raise DeviceError(
                    f"servo {servo} ({joint.name}) does not answer on {bus.link.port}"
                )


def fit(driver: type[ServoDriver], bus: ServoBus, joint: ServoJoint, sweep: Sweep) -> Motor:
    """Puts the seam opposite the middle of the travel, or as near to that as the servo allows."""
    snapshot = _once_set_up(joint, bus.snapshots[joint.id], joint.asks_for_reversal)
    if snapshot.is_reversed != bus.snapshots[joint.id].is_reversed:
        sweep = sweep.mirrored()
    low = sweep.low
    high = sweep.high
    if high - low < _MIN_TRAVEL:
        raise InputError(f"{joint.name} hardly moved. Nothing was written; start again.")
    spins = high - low >= TURN - 1
    centred = _MIDDLE - (sweep.start if spins else (low + high) // 2)
    shifts = [min(max(shortest(centred), -limit), limit) for limit in (2047, 1024)]
    keyed = joint.options.zero is not None
    if keyed:  # its maker's own tools count on the offset, so that is kept if it can be
        shifts.insert(0, snapshot.shift)
    for shift in shifts:
        lead = shift + TURN * round((centred - shift) / TURN)
        travel = (0, TURN - 1) if spins else (low + lead, high + lead)
        if travel[0] < 0 or travel[1] >= TURN:
            continue
        folds = snapshot.reach and snapshot.counts_on and joint.device.actuated
        if folds and not shift <= travel[0] <= travel[1] < shift + TURN:
            continue  # an offset does not move this one's seam
        try:
            driver.calibration_for(snapshot, shift, travel)
        except DeviceError:
            continue
        zero = None if sweep.zero is None else sweep.zero + lead
        if zero is None and keyed and (shift or snapshot.shift):
            zero = (joint.options.zero - snapshot.shift + shift) % TURN
        return Motor(
            id=joint.id,
            drive_mode=int(bool(snapshot.is_reversed)),
            homing_offset=joint.options.shift_of(shift, snapshot.is_reversed),
            range_min=travel[0],
            range_max=travel[1],
            zero=zero,
        )
    raise InputError(
        f"{joint} can't store an offset that keeps its encoder's seam out of its travel. "
        "Give it `mode: multi_turn`, or refit its horn. Nothing was written."
    )


def plan_writes(
    driver: type[ServoDriver],
    bus: ServoBus,
    joints: Sequence[ServoJoint],
    motors: Mapping[str, object],
) -> Writes:
    """What must change in each servo's EEPROM. All are checked before anything is written."""
    writes: Writes = {}
    for joint in joints:
        for servo in ids_of(joint):
            snapshot = bus.snapshots[servo]
            motor = motors.get(joint.name)
            wanted = driver.settings_for(joint, servo, snapshot) if _has_mode(joint) else {}
            if isinstance(motor, Motor):
                reverse = joint.asks_for_reversal and bool(motor.drive_mode & 1)
                own = _once_set_up(joint, bus.snapshots[joint.id], reverse)
                shift = joint.options.shift_of(motor.homing_offset, own.is_reversed)
                # A shadow keeps its difference from its joint's servo.
                shift += snapshot.shift - bus.snapshots[joint.id].shift
                later = own if servo == joint.id else _once_set_up(joint, snapshot, False)
                travel = max(motor.range_min, 0), min(motor.range_max, TURN - 1)
                try:
                    wanted |= driver.calibration_for(later, shift, travel)
                except DeviceError as error:
                    raise InputError(f"{joint} {error}. Nothing was written.") from None
            changes = {r: v for r, v in wanted.items() if r.decode(snapshot.table) != v}
            if changes:
                writes[servo] = changes
    return writes


def store(bus: ServoBus, writes: Writes) -> None:
    for servo, values in writes.items():
        before = bus.read_snapshot(servo) or bus.snapshots[servo]
        bus.store(servo, values)
        snapshot = bus.read_snapshot(servo) or bus.read_snapshot(servo)
        if not snapshot or any(r.decode(snapshot.table) != value for r, value in values.items()):
            raise DeviceError(
                f"servo {servo} did not keep what was written. Try again with --apply"
            )
        encoder = before.position - before.shift
        if snapshot.is_reversed != before.is_reversed:
            encoder = _mirror(encoder)
        expected = (encoder + snapshot.shift) % TURN
        slack = max(TOLERANCE, abs(shortest(snapshot.shift - before.shift)) // 2)
        if abs(shortest(snapshot.position - expected)) > slack:
            bus.store(servo, {register: register.decode(before.table) for register in values})
            raise DeviceError(
                f"servo {servo} reports {snapshot.position} where {expected} was expected, so it "
                "has its old settings back. If it was moving, hold it still and try again with "
                "--apply"
            )


def save(path: Path, motors: Mapping[str, Motor]) -> Path | None:
    """Writes the calibration. Returns the backup of the file that was there, if there was one."""
    entries = {name: motor.model_dump(exclude_none=True) for name, motor in motors.items()}
    spares = (path.with_name(f"{path.name}.{number}.old") for number in itertools.count(1))
    kept = next(spare for spare in spares if not spare.exists()) if path.exists() else None
    try:
        if kept:
            shutil.copy2(path, kept)  # not moved, or a kill could leave no calibration
        write_whole(path, (json.dumps(entries, indent=4) + "\n").encode())
    except OSError as error:
        problem = f"{path}: {error.strerror}."
    except InputError as error:
        problem = str(error)
    else:
        return kept
    raise InputError(f"{problem} It would hold: {json.dumps(entries)}")


def _has_mode(joint: ServoJoint) -> bool:
    """Whether its operating mode is set. A leader's matters only for the offsets it can store."""
    return joint.device.actuated or bool(getattr(joint.options, "wanted_mode", None))


def _mirror(ticks: int) -> int:
    return TURN - 1 - ticks


def _once_set_up(joint: ServoJoint, snapshot: Snapshot, reverse: bool) -> Snapshot:
    if reverse and not snapshot.is_reversed:
        snapshot = dataclasses.replace(snapshot, is_reversed=True, shift=-snapshot.shift)
    mode = getattr(joint.options, "wanted_mode", None)
    if mode in (None, snapshot.mode):
        return snapshot
    return dataclasses.replace(snapshot, reach=(0, TURN - 1) if mode == "position" else None)
