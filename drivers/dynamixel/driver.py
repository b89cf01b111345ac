"""The `dynamixel` driver."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from robot_io.hal import MODES, Device, DeviceError, Mode, ServoLaw, Setpoint, suggest
from robot_io_drivers.common.servo.bus import Snapshot
from robot_io_drivers.common.servo.driver import TOLERANCE, Group, ServoDriver
from robot_io_drivers.common.servo.effort import DutyLimit, Strength
from robot_io_drivers.common.servo.joints import TICK, ServoJoint, ids_of
from robot_io_drivers.common.servo.options import BusOptions, Id, ServoOptions
from robot_io_drivers.common.servo.register import Register
from robot_io_drivers.common.servo.tracking import JointTracker
from robot_io_drivers.dynamixel import table
from robot_io_drivers.dynamixel.bus import DynamixelBus

Gain = Annotated[int, Field(ge=0, le=16383)]
Amperes = Annotated[float, Field(gt=0, le=6)]
_GRASP_SHARE = 0.35  # of its stall torque, as ALOHA's makers set; a servo at stall shuts down
_BACK_EMF_SHARE = 0.75  # of its damping; on the low side, so that an effort limit holds
_RATE_MODES = ("velocity", "current")
_CORRECTION = 10.0  # per second: how a servo in velocity mode is kept on its position


class DynamixelServo(ServoOptions):
    """The keys of one Dynamixel under `servos`."""

    model: str = "XL330-M288"
    """What the emulator plays. The driver asks the servo."""
    mode: Literal["position", "multi_turn", "current_limited", "velocity", "current"] | None = None
    """Its operating mode. Default: any of the first three."""
    shadow: Id | None = None
    """The ID of a second servo on this joint."""
    reversed: bool = False
    """`calibrate servos` sets its drive mode to reverse, as LeRobot does for a Koch leader's elbow.
    A `sign` of -1 takes the place of this."""
    current: Amperes | Annotated[dict[str, Amperes], Field(min_length=1)] | None = None
    """The most amperes, or those for each model. It implies `current_limited`. The joint's effort
    limit also caps it. Default: the servo's limit, or for a gripper 35% of its stall current."""
    pid: tuple[Gain, Gain, Gain] | None = None
    """The position gains, as register values. Default: the servo's own."""

    @field_validator("model")
    @classmethod
    def _known(cls, name: str) -> str:
        if name.upper() not in table.NUMBERS:
            raise ValueError(f"should be a model of the X series ({suggest(name, table.NUMBERS)})")
        return name.upper()

    @field_validator("current")
    @classmethod
    def _for_known_models(cls, current: Any) -> Any:
        if isinstance(current, dict):
            return {cls._known(name): amperes for name, amperes in current.items()}
        return current

    def current_for(self, model: str) -> float | None:
        """The current limit for a model. One that is not named gets the lowest."""
        if isinstance(self.current, dict):
            return self.current.get(model, min(self.current.values()))
        return self.current

    @property
    def wanted_mode(self) -> str | None:
        return self.mode or ("current_limited" if self.current else None)

    @staticmethod
    def shift_of(homing_offset: int, is_reversed: bool | None) -> int:
        return -homing_offset if is_reversed else homing_offset

    @staticmethod
    def mirror_of(drive_mode: int) -> int:
        return 1  # the servo's own register does it


class DynamixelDriver(ServoDriver):
    """Drives X-series servos in the operating mode that each is set to."""

    has_watchdog = True
    emulator = "robot_io_drivers.dynamixel.emulator:DynamixelEmulator"
    Bus = DynamixelBus
    Servo = DynamixelServo
    DUTY_LIMIT = table.GOAL_PWM

    class Options(BusOptions):
        """The `hardware` keys of a Dynamixel bus."""

        servos: dict[str, DynamixelServo] = Field(default_factory=dict)
        """For each joint."""
        watchdog: Annotated[float, Field(ge=0.04, le=2.5)] = 0.5
        """Seconds of silence after which a powered servo stops by itself."""
        fast_read: bool = True
        """Fast Sync Read, if every servo has firmware 46 or later."""

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        """A servo that the station gives no mode may turn out to limit its current."""
        servos = {name: servo for block in options.values() for name, servo in block.servos.items()}
        modes = {servos[joint].wanted_mode for joint in device.joints if joint in servos}
        pushes = modes <= {None, "current", "current_limited"}
        return MODES if pushes else ("position", "velocity", "pd")

    @classmethod
    def settings_for(cls, joint: ServoJoint, servo: int, snapshot: Snapshot) -> dict[Register, int]:
        positional = snapshot.mode in ("position", "multi_turn", "current_limited")
        mode = joint.options.wanted_mode or (snapshot.mode if positional else "position")
        wanted = {table.MODE: table.MODE_CODES[mode]}
        if servo != joint.id:
            wanted[table.SECONDARY_ID] = joint.id
        return {r: value for r, value in wanted.items() if r.decode(snapshot.table) != value}

    @classmethod
    def calibration_for(
        cls, snapshot: Snapshot, shift: int, travel: tuple[int, int]
    ) -> dict[Register, int]:
        if snapshot.reach and abs(shift) > table.MAX_OFFSET:
            raise DeviceError("needs a larger offset than position mode takes: use `multi_turn`")
        drive_mode = table.DRIVE_MODE.decode(snapshot.table)
        settings = {
            table.DRIVE_MODE: drive_mode | table.REVERSED if snapshot.is_reversed else drive_mode,
            table.HOMING_OFFSET: DynamixelServo.shift_of(shift, snapshot.is_reversed),
            table.RETURN_DELAY: 0,
        }
        if snapshot.reach:
            settings |= {table.MIN_POSITION: travel[0], table.MAX_POSITION: travel[1]}
        return settings

    def open(self) -> None:
        super().open()
        self._armed: set[int] = set()
        firmware = min(table.FIRMWARE.decode(s.table) for s in self.bus.snapshots.values())
        self.bus.fast = self._options.fast_read and firmware >= table.FAST_READ_FIRMWARE
        for device in self.connection.devices:
            group = self._groups[device.name]
            modes = {tracker.snapshot.mode for tracker in group.joints}
            # A process that was killed just now may have left a velocity behind.
            group.halting = device.actuated and any(t.snapshot.powered for t in group.joints)
            problem = ""
            if firmware < table.WATCHDOG_FIRMWARE and modes & set(_RATE_MODES):
                problem = f"firmware {firmware} has no bus watchdog to end a velocity. Update it"
            elif "current" in modes and device.kp is None:
                problem = "in current mode the servos hold nothing by themselves. Give it `gains`"
            if problem and device.actuated:
                self.bus.close()
                raise DeviceError(problem)

    def close(self) -> None:
        """After an orderly stop the watchdog has nothing to guard, and would call for a reset."""
        snapshots = self.bus.snapshots
        for group in self._groups.values():
            if not (group.driving or (group.halting and self._reader.silence_of(group.ids))):
                healthy = [s for s in group.ids if s in self._armed and not snapshots[s].fault]
                with contextlib.suppress(DeviceError):
                    self.bus.write_all(table.WATCHDOG, dict.fromkeys(healthy, 0))
        super().close()

    def _prepare(self, device: Device, group: Group) -> None:
        writes: dict[Register, dict[int, int]] = defaultdict(dict)
        for tracker in group.joints:
            speed = self._top_speed(device, tracker) / table.SPEED_UNIT
            limit = self._duty_limit(device, tracker)
            self._limits[tracker.joint.id] = limit
            for servo in ids_of(tracker.joint):
                writes[table.GOAL_PWM][servo] = limit.still
                data = self.bus.snapshots[servo].table
                timed = table.DRIVE_MODE.decode(data) & table.TIME_BASED_PROFILE
                unlimited = timed or speed > 32767
                writes[table.PROFILE_ACCELERATION][servo] = 0
                writes[table.PROFILE_VELOCITY][servo] = 0 if unlimited else math.ceil(speed)
                if table.FIRMWARE.decode(data) >= table.WATCHDOG_FIRMWARE:
                    timeout = round(self._options.watchdog / table.WATCHDOG_UNIT)
                    writes[table.WATCHDOG][servo] = timeout
                if tracker.joint.options.pid:
                    p, i, d = tracker.joint.options.pid
                    writes[table.P_GAIN][servo] = p
                    writes[table.I_GAIN][servo] = i
                    writes[table.D_GAIN][servo] = d
        watchdogs = writes.pop(table.WATCHDOG, {})
        self.bus.write_or_raise(table.GOAL_PWM, writes.pop(table.GOAL_PWM), "PWM limit")
        for register, values in writes.items():
            self.bus.write_all(register, values)
        self._armed |= watchdogs.keys()
        self.bus.write_or_raise(table.WATCHDOG, watchdogs, "bus watchdog")

    def _send(self, device: Device, group: Group, setpoint: Setpoint) -> None:
        writes: dict[Register, dict[int, int]] = defaultdict(dict)
        for index, tracker in enumerate(group.joints):
            for register, value in self._goals(device, index, tracker, setpoint).items():
                writes[register][tracker.joint.id] = value  # a shadow obeys its joint's ID too
        writes[table.GOAL_PWM] = self._changed_limits(group)
        group.pushing = setpoint.mode == "effort"
        for register in sorted(writes):  # so a current limit is in before its goal
            self.bus.write_all(register, writes[register])

    def _goals(
        self, device: Device, index: int, tracker: JointTracker, setpoint: Setpoint
    ) -> dict[Register, int]:
        joint = tracker.joint
        mode = tracker.snapshot.mode

        def given(name: str, otherwise: float = 0.0) -> float:
            values = getattr(setpoint, name)
            return otherwise if values is None else float(values[index])

        motion = self._reader.motions.get(joint.id)  # feedback on an old one would run away
        error = given("position", tracker.position) - tracker.position if motion else 0.0
        if mode == "current":
            effort = given("effort")
            if motion is None:
                return {}
            if setpoint.mode != "effort" and device.kp and device.kd:
                speed = motion.speed * joint.scale
                effort += given("kp", device.kp[index]) * error
                effort += given("kd", device.kd[index]) * (given("velocity") - speed)
            limit = device.limits.effort[index]
            return {table.GOAL_CURRENT: self._current(tracker, min(max(effort, -limit), limit))}
        if setpoint.mode == "effort" and mode == "current_limited":
            push = given("effort")
            end = (device.limits.upper if push > 0 else device.limits.lower)[index]
            if math.isfinite(end):
                current = abs(self._current(tracker, push))
                return {table.GOAL_CURRENT: current, table.GOAL_POSITION: tracker.aim(end)}
        if setpoint.position is None or given("kp", 1.0) == 0:
            raise DeviceError(f"{joint} is in {mode} mode, and can't be given an effort")
        if mode == "velocity":
            top = min(
                table.VELOCITY_LIMIT.decode(tracker.snapshot.table),
                self._top_speed(device, tracker) / table.SPEED_UNIT,
            )
            speed = (given("velocity") + _CORRECTION * error) / joint.scale / table.SPEED_UNIT
            return {table.GOAL_VELOCITY: round(min(max(speed, -top), top))}
        goals = {table.GOAL_POSITION: tracker.aim(given("position"))}
        if mode == "current_limited":
            goals[table.GOAL_CURRENT] = abs(self._current(tracker, device.limits.effort[index]))
        return goals

    def _current(self, tracker: JointTracker, effort: float) -> int:
        joint = tracker.joint
        model = self.bus.model_of(joint.id)
        top = table.CURRENT_LIMIT.decode(tracker.snapshot.table)
        grasp = _GRASP_SHARE * model.stall_current if joint.model.grips else None
        amperes = joint.options.current_for(model.name) or grasp
        if amperes:
            top = min(top, round(amperes / model.ampere_unit))
        counts = effort * joint.scale / TICK / len(ids_of(joint)) / model.torque_unit
        return round(min(max(counts, -top), top))

    def _full_duty(self, snapshot: Snapshot) -> int:
        return table.PWM_LIMIT.decode(snapshot.table)

    def _duty_limit(self, device: Device, tracker: JointTracker) -> DutyLimit:
        joint = tracker.joint
        torque = self._max_torque(device, tracker)
        if tracker.snapshot.mode in ("current", "current_limited"):
            torque = math.inf  # its goal current is the limit
        elif joint.model.grips:
            torque = min(torque, _GRASP_SHARE * self.bus.model_of(joint.id).stall_torque)
        ceiling = self._full_duty(tracker.snapshot)
        return DutyLimit.of(torque, self._strength(joint.id), table.FULL_PWM, ceiling)

    def _law(self, device: Device, tracker: JointTracker) -> ServoLaw | None:
        joint = tracker.joint
        snapshot = tracker.snapshot
        if snapshot.mode in _RATE_MODES:
            return None
        model = self.bus.model_of(joint.id)
        strength = self._strength(joint.id)
        gain = joint.options.pid[0] if joint.options.pid else table.P_GAIN.decode(snapshot.table)
        limit = self._limits.get(joint.id) or self._duty_limit(device, tracker)
        effort = strength.stall * limit.still / table.FULL_PWM
        torque_per_tick = gain * model.pwm_per_tick * strength.stall / table.FULL_PWM
        if snapshot.mode == "current_limited":
            max_effort = device.limits.effort[device.joints.index(joint.name)]
            effort = min(effort, abs(self._current(tracker, max_effort)) * model.torque_unit)
            torque_per_tick = gain / 128 * model.torque_unit
        is_timed = table.DRIVE_MODE.decode(snapshot.table) & table.TIME_BASED_PROFILE
        return ServoLaw(
            stiffness=torque_per_tick / TICK,
            damping=strength.damping,
            effort=effort,
            speed=math.inf if is_timed else self._top_speed(device, tracker) * TICK,
        )

    def _supply_range(self, servo: int) -> tuple[float, float]:
        return self.bus.model_of(servo).supply_range

    def _strength(self, servo: int) -> Strength:
        model = self.bus.model_of(servo)
        stall = model.stall_torque * max(self.bus.supply(servo), 1.0) / model.volts
        damping = model.stall_torque / (model.free_speed * math.tau / 60)
        return Strength(stall, _BACK_EMF_SHARE * damping, damping)

    def _halt(self, group: Group) -> None:
        """Writes with no reply, so that a silent servo keeps no other from stopping. Nothing
        confirms such a write, so it is sent twice."""
        writes: dict[Register, dict[int, int]] = defaultdict(dict)
        for tracker in group.joints:
            if tracker.snapshot.mode in _RATE_MODES:
                spins = tracker.snapshot.mode == "velocity"
                writes[table.GOAL_VELOCITY if spins else table.GOAL_CURRENT][tracker.joint.id] = 0
            elif group.pushing:
                writes[table.GOAL_POSITION][tracker.joint.id] = tracker.aim(tracker.position)
        writes[table.GOAL_PWM] = self._changed_limits(group, at_rest=True)
        for _ in range(2):
            for register, values in writes.items():
                self.bus.write_all(register, values)

    def _clear_servo_fault(self, servo: int, snapshot: Snapshot) -> None:
        """Only a reboot clears a hardware error, and that would drop a servo that still holds."""
        noted = table.INPUT_VOLTAGE if snapshot.warning else 0
        if not table.HARDWARE_ERROR.decode(snapshot.table) & ~noted:
            if snapshot.mode in _RATE_MODES:  # or it would take up its old goal
                self.bus.write(servo, table.TORQUE, 0)
            self.bus.write(servo, table.WATCHDOG, 0)  # until then it takes no goal
            is_far = abs(snapshot.goal - snapshot.position) > TOLERANCE
            if snapshot.powered and snapshot.mode not in _RATE_MODES and is_far:
                self.bus.write_all(table.GOAL_POSITION, {servo: snapshot.position})
        elif not snapshot.powered:
            self.bus.reboot(servo)
