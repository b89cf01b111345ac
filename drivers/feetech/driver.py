"""The `feetech` driver."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from robot_io.hal import Device, DeviceError, Mode, ServoLaw, Setpoint
from robot_io_drivers.common.servo.bus import Snapshot
from robot_io_drivers.common.servo.driver import TOLERANCE, Group, ServoDriver
from robot_io_drivers.common.servo.effort import DutyLimit, Strength
from robot_io_drivers.common.servo.joints import TICK, ServoJoint
from robot_io_drivers.common.servo.options import BusOptions, ServoOptions
from robot_io_drivers.common.servo.register import TURN, Register
from robot_io_drivers.common.servo.tracking import JointTracker
from robot_io_drivers.feetech import table
from robot_io_drivers.feetech.bus import FeetechBus

Gain = Annotated[int, Field(ge=0, le=254)]
_ACCELERATION = 254  # LeRobot's: 39 rad/s²
_FASTEST = 3400  # ticks a second
_FACTORY_OVERLOAD_TORQUE = 80  # per cent; LeRobot stores 25 in a gripper
_CURRENT_MARGIN = 0.8
_PUSHED_ASIDE = TURN // 8


class FeetechServo(ServoOptions):
    """The keys of one Feetech servo under `servos`."""

    torque: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of full duty that it may use. The joint's effort limit also caps it. Default: the
    servo's own."""
    pid: tuple[Gain, Gain, Gain] = (16, 0, 32)
    """The position gains, as register values. Default: LeRobot's. The factory's P is 32."""

    @staticmethod
    def shift_of(homing_offset: int, is_reversed: bool | None) -> int:
        return -homing_offset

    @staticmethod
    def mirror_of(drive_mode: int) -> int:
        return -1 if drive_mode & 1 else 1


class FeetechDriver(ServoDriver):
    """Drives STS servos in position mode."""

    emulator = "robot_io_drivers.feetech.emulator:FeetechEmulator"
    Bus = FeetechBus
    Servo = FeetechServo
    DUTY_LIMIT = table.TORQUE_LIMIT

    class Options(BusOptions):
        """The `hardware` keys of a Feetech bus."""

        servos: dict[str, FeetechServo] = Field(default_factory=dict)
        """For each joint."""

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        return ("position", "velocity", "pd")

    @classmethod
    def settings_for(cls, joint: ServoJoint, servo: int, snapshot: Snapshot) -> dict[Register, int]:
        settings = {}
        if table.MODE.decode(snapshot.table):
            settings[table.MODE] = 0
        if snapshot.mode == "multi_turn":
            settings[table.MAX_POSITION] = TURN - 1
        return settings

    @classmethod
    def calibration_for(
        cls, snapshot: Snapshot, shift: int, travel: tuple[int, int]
    ) -> dict[Register, int]:
        if abs(shift) > table.MAX_OFFSET:
            raise DeviceError(f"can't store an offset of {-shift}")
        return {
            table.PHASE: table.PHASE.decode(snapshot.table) & ~table.MULTI_TURN_FEEDBACK,
            table.HOMING_OFFSET: -shift,
            table.MIN_POSITION: travel[0],
            table.MAX_POSITION: travel[1],
            table.RETURN_DELAY: 0,
        }

    def open(self) -> None:
        super().open()
        self._unwinding: set[int] = set()
        """The servos that may have been left in velocity mode, where a speed would spin them."""

    def _prepare(self, device: Device, group: Group) -> None:
        """Its last write switches the torque on, with each servo's goal where it is."""
        bus = self.bus
        snapshots = self.bus.snapshots
        overloaded = [servo for servo in group.ids if snapshots[servo].is_overloaded]
        # An output under the protective torque ends an overload, and drops nothing.
        eased = {s: 10 * table.PROTECTIVE_TORQUE.decode(snapshots[s].table) - 1 for s in overloaded}
        bus.write_all(table.TORQUE_LIMIT, {servo: max(duty, 0) for servo, duty in eased.items()})
        goals = self._find_turns(group)
        gains = {}
        thresholds = {}
        moves = {}
        for tracker in group.joints:
            joint = tracker.joint
            p, i, d = joint.options.pid
            gains[joint.id] = int.from_bytes(bytes([p, d, i]), "little")
            if joint.model.grips:
                thresholds[joint.id] = _FACTORY_OVERLOAD_TORQUE
            self._limits[joint.id] = self._duty_limit(device, tracker)
            speed = math.ceil(
                self._speed(device, tracker) / table.speed_unit(tracker.snapshot.table)
            )
            move = bytes([_ACCELERATION]) + table.GOAL_POSITION.encode(goals[joint.id])
            moves[joint.id] = int.from_bytes(
                move + bytes(2) + table.GOAL_SPEED.encode(speed), "little"
            )
        bus.write_or_raise(table.GAINS, gains, "gains")
        bus.write_or_raise(
            table.MAX_ACCELERATION, dict.fromkeys(group.ids, _ACCELERATION), "acceleration"
        )
        bus.write_or_raise(table.OVERLOAD_TORQUE, thresholds, "overload threshold")
        bus.write_or_raise(
            table.TORQUE_LIMIT, {s: self._limits[s].still for s in group.ids}, "torque limit"
        )
        bus.write_or_raise(table.MOVE, moves, "speed limit")
        bus.wait_for_tick()
        for servo in overloaded:
            bus.read_snapshot(servo)

    def _find_turns(self, group: Group) -> dict[int, int]:
        """Returns the goal that keeps each servo as it is.

        A servo counts turns from power-up, limp or not, and steers by that count. Its goals are
        within one turn, so with any other count "stay here" would be a turn away.
        """
        tables = self.bus.read_unfolded(group.ids)
        wound = [
            servo
            for servo, data in tables.items()
            if servo in self._unwinding
            or not (table.TORQUE.decode(data) or 0 <= table.POSITION.decode(data) < TURN)
        ]
        if wound:
            self._unwinding.update(wound)
            for mode in (1, 0):  # a change of mode clears the count, and leaves the torque off
                self.bus.write_or_raise(table.MODE, dict.fromkeys(wound, mode), "mode")
                self.bus.wait_for_tick()
            self._unwinding.difference_update(wound)
            tables |= self.bus.read_unfolded(wound)
        goals = {}
        for tracker in group.joints:
            data = tables[tracker.joint.id]
            count = table.POSITION.decode(data)
            is_holding = table.TORQUE.decode(data) == 1
            slack = _PUSHED_ASIDE if is_holding else TOLERANCE
            if not -slack <= count < TURN + slack:
                raise DeviceError(
                    f"{tracker.joint} has counted a whole turn, and would be driven that far. "
                    "Support the arm, and switch its power off and on"
                )
            tracker.pin(count)
            goals[tracker.joint.id] = table.GOAL_POSITION.decode(data) if is_holding else count
        return goals

    def _send(self, device: Device, group: Group, setpoint: Setpoint) -> None:
        if setpoint.position is None or (setpoint.kp is not None and not setpoint.kp.all()):
            raise DeviceError("Feetech servos take positions, and can't be given an effort")
        goals = {
            tracker.joint.id: tracker.aim(position)
            for tracker, position in zip(group.joints, setpoint.position.tolist(), strict=True)
            if not group.driving or self._is_holding(tracker.joint.id)
        }
        self.bus.write_all(table.TORQUE_LIMIT, self._changed_limits(group))
        self.bus.write_all(table.GOAL_POSITION, goals)  # last, or it would be forgotten

    def _is_holding(self, servo: int) -> bool:
        """A goal switches the torque on, so none goes to one that gave up, or may be restarting."""
        snapshot = self.bus.snapshots[servo]
        is_valid = snapshot.powered and not (snapshot.fault or snapshot.is_as_booted)
        return is_valid and servo in self._reader.motions

    def _halt(self, group: Group) -> None:
        limits = self._changed_limits(group, at_rest=True)
        if limits:
            self.bus.wait_for_tick()
            self.bus.write_all(table.TORQUE_LIMIT, limits)

    def _clear_servo_fault(self, servo: int, snapshot: Snapshot) -> None:
        """Its overload protection ends when it stops pushing, so it gets the goal where it is."""
        if snapshot.powered:
            count = table.POSITION.decode(self.bus.read_unfolded([servo])[servo])
            self.bus.write(servo, table.GOAL_POSITION, count)
            self.bus.wait_for_tick()

    def _full_duty(self, snapshot: Snapshot) -> int:
        return min(table.MAX_TORQUE.decode(snapshot.table), table.FULL_DUTY)

    def _duty_limit(self, device: Device, tracker: JointTracker) -> DutyLimit:
        joint = tracker.joint
        snapshot = tracker.snapshot
        strength = self._strength(joint.id)
        torque = self._max_torque(device, tracker)
        allowed = math.ceil(table.FULL_DUTY * (joint.options.torque or 1))
        ceiling = min(self._full_duty(snapshot), allowed)
        if joint.model.grips:  # a grasp is a stall, and must trip neither of its protections
            ceiling = min(ceiling, 10 * _FACTORY_OVERLOAD_TORQUE)
            amperes = (
                table.PROTECTION_CURRENT.decode(snapshot.table) * table.AMPERE_UNIT or math.inf
            )
            winding = self._winding(joint.id)
            torque = min(torque, _CURRENT_MARGIN * amperes * winding.ohms * winding.torque_per_volt)
        return DutyLimit.of(torque, strength, table.FULL_DUTY, ceiling)

    def _law(self, device: Device, tracker: JointTracker) -> ServoLaw:
        joint = tracker.joint
        strength = self._strength(tracker.joint.id)
        limit = self._limits.get(joint.id) or self._duty_limit(device, tracker)
        return ServoLaw(
            stiffness=table.DUTY_PER_RADIAN * joint.options.pid[0] * strength.stall,
            damping=strength.damping,
            effort=strength.stall * min(limit.still, table.MAX_DUTY) / table.FULL_DUTY,
            speed=self._speed(device, tracker) * TICK,
            acceleration=_ACCELERATION * table.ACCELERATION_UNIT * TICK,
        )

    def _supply_range(self, servo: int) -> tuple[float, float]:
        return self._winding(servo).supply_range

    def _speed(self, device: Device, tracker: JointTracker) -> float:
        return min(self._top_speed(device, tracker), _FASTEST)

    def _winding(self, servo: int) -> table.Winding:
        return table.winding(self.bus.snapshots[servo].model, self.bus.supply(servo))

    def _strength(self, servo: int) -> Strength:
        winding = self._winding(servo)
        stall = winding.torque_per_volt * max(self.bus.supply(servo), 1.0)
        return Strength(stall, winding.back_emf, winding.damping)
