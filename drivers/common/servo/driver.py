"""What the servo drivers share, which is all but their makers' control tables."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from robot_io.hal import (
    Device,
    DeviceError,
    Driver,
    Identity,
    JointState,
    Report,
    Review,
    ServoLaw,
    Setpoint,
    Stop,
    clock,
)
from robot_io_drivers.common.servo.bus import ServoBus, Snapshot
from robot_io_drivers.common.servo.effort import DutyLimit, changed_limits
from robot_io_drivers.common.servo.joints import TICK, ServoJoint, ids_of, plan_joints
from robot_io_drivers.common.servo.options import bus_options
from robot_io_drivers.common.servo.reader import BusReader
from robot_io_drivers.common.servo.register import Register, shortest
from robot_io_drivers.common.servo.tracking import JointTracker

_TIMEOUT = clock.SECOND // 4
_SPEED_MARGIN = 1.5
_APPLY = "robot-io calibrate servos STATION {} --apply"
TOLERANCE = round(math.radians(5) / TICK)


@dataclass
class Group:
    """One device's servos."""

    joints: list[JointTracker]
    ids: list[int]
    driving: bool = False
    """Between the first write and a stop."""
    powered: bool = False
    """This driver has switched its torque on."""
    pushing: bool = False
    """The last setpoint was an effort."""
    halting: bool = False
    """It has been told to halt, but may not have received that."""
    latched: str = ""
    """A fault that stays until a reset."""
    warning: str = ""


class ServoDriver(Driver):
    """Serves the arms, grippers, hands and leaders on one bus of servos."""

    kinds = ("arm", "gripper", "hand", "leader")
    addresses = ("port",)
    back_drivable = True
    Bus: ClassVar[type[ServoBus]]
    Servo: ClassVar[type]
    """The class of one servo's options."""
    DUTY_LIMIT: ClassVar[Register]

    @classmethod
    @abstractmethod
    def settings_for(cls, joint: ServoJoint, servo: int, snapshot: Snapshot) -> dict[Register, int]:
        """What must change in a servo's EEPROM before it can be driven as the station says."""

    @classmethod
    @abstractmethod
    def calibration_for(
        cls, snapshot: Snapshot, shift: int, travel: tuple[int, int]
    ) -> dict[Register, int]:
        """The EEPROM's share of a calibration. DeviceError if the servo can't take it."""

    @abstractmethod
    def _prepare(self, device: Device, group: Group) -> None:
        """Writes the RAM settings, before the torque goes on."""

    @abstractmethod
    def _send(self, device: Device, group: Group, setpoint: Setpoint) -> None: ...

    @abstractmethod
    def _halt(self, group: Group) -> None:
        """Ends any velocity or effort."""

    @abstractmethod
    def _clear_servo_fault(self, servo: int, snapshot: Snapshot) -> None:
        """Clears a servo's own fault."""

    @abstractmethod
    def _full_duty(self, snapshot: Snapshot) -> int:
        """What its `DUTY_LIMIT` is at power-up."""

    @abstractmethod
    def _law(self, device: Device, tracker: JointTracker) -> ServoLaw | None:
        """The law of one of a joint's servos, at its shaft, once this driver has powered it."""

    @abstractmethod
    def _supply_range(self, servo: int) -> tuple[float, float]: ...

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        for block in options.values():
            if block.baud not in cls.Bus.BAUDS:
                rates = ", ".join(map(str, sorted(cls.Bus.BAUDS)))
                raise DeviceError(f"baud: these servos know only {rates}")
        return plan_joints(devices, options, cls.Servo)[1]

    @classmethod
    def seconds_per_tick(cls, joints: Sequence[ServoJoint], baud: int, latency: float) -> float:
        """The time on the wire of one read and one write, with return delays of zero."""
        count = sum(len(ids_of(joint)) for joint in joints)
        written = sum(5 for joint in joints if joint.device.actuated)
        size = count * (cls.Bus.MOTION[1] + cls.Bus.OVERHEAD + 1) + written + 3 * cls.Bus.OVERHEAD
        return size * 10 / baud + latency

    def open(self) -> None:
        devices = self.connection.devices
        self._options = bus_options(self.connection.options)
        joints, _ = plan_joints(devices, self.connection.options, self.Servo)
        self._limits: dict[int, DutyLimit] = {}
        self.bus: Any = self.Bus(self._options.port, self._options.baud)
        try:
            self._reader = BusReader(self.bus, joints)
            self._groups = {device.name: self._group(device) for device in devices}
        except BaseException:
            self.bus.close()
            raise

    def read(self, device: Device, now: int) -> list[JointState]:
        group = self._groups[device.name]
        reader = self._reader
        reader.refresh(now)
        silence = reader.silence_of(group.ids)
        if silence:
            away = clock.now() - min(reader.received_at[servo] for servo in group.ids)
            if group.driving and away > _TIMEOUT:  # its next goal could be far from its last
                group.driving = False
                group.latched = f"it was cut off while moving: {silence}"
                group.halting = True
                self._halt(group)
            raise DeviceError(silence)
        if group.halting:  # our reads keep its watchdog from doing this
            self._halt(group)
            group.halting = False
            group.pushing = False
        motions = reader.motions
        joints = group.joints
        for tracker in joints:
            if motions[tracker.joint.id].alert and tracker.snapshot.has_encoder_error:
                raise DeviceError(f"{tracker.joint} {tracker.snapshot.fault}")
        state = JointState(
            stamp=reader.stamp,
            name=device.joints,
            position=np.array([tracker.position for tracker in joints]),
            velocity=np.array([motions[t.joint.id].speed * t.joint.scale for t in joints]),
        )
        if device.actuated:
            if motions[group.ids[0]].torque is not None:  # a make has it or lacks it
                state.effort = np.array([self._effort(tracker.joint) for tracker in joints])
            if any(tracker.goal is not None for tracker in joints):
                held = [t.joint.position(t.ticks if t.goal is None else t.goal) for t in joints]
                state.target = np.array(held)
            snapshots = self.bus.snapshots
            temperatures = [
                max(snapshots[t.ids[0]].temperature, snapshots[t.ids[-1]].temperature)
                for t in joints
            ]
            state.temperature = np.array(temperatures, float)
            state.fault = self._fault(group)
        return [state]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        group = self._groups[device.name]
        if group.driving:
            self._send(device, group, setpoint)
            return
        problem = self._fault(group) or self._reader.silence_of(group.ids)
        if problem:
            raise DeviceError(problem)
        group.halting = False
        self._prepare(device, group)
        self._send(device, group, setpoint)  # or it would leap to its last goal
        self._switch_torque(group, True)
        group.driving = True
        self._send(device, group, setpoint)  # some firmware takes no goal until now

    def stop(self, device: Device, how: Stop, now: int) -> None:
        """`damp` is the same as `limp`, since a servo has no damping but that of its gears."""
        group = self._groups[device.name]
        group.driving = False
        if how != "hold":
            self._switch_torque(group, False)
            self._restore_limits(group)
        elif any(self.bus.snapshots[servo].powered for servo in group.ids):
            group.halting = True
            self._halt(group)

    def clear_fault(self, device: Device) -> None:
        group = self._groups[device.name]
        if device.actuated and self._fault(group):
            for servo in group.ids:
                snapshot = self.bus.read_snapshot(servo)
                if snapshot and snapshot.fault:
                    self._clear_servo_fault(servo, snapshot)
            group.latched = ""
            group.driving = False
            group.powered = False
            self._reader.invalidate(group.ids)

    def report(self, device: Device) -> Report:
        group = self._groups[device.name]
        snapshots = self.bus.snapshots
        for servo in group.ids:
            if snapshots[servo].warning:
                return Report(self.bus.lost, f"servo {servo} {snapshots[servo].warning}.")
        return Report(self.bus.lost, group.warning)

    def identify(self, device: Device) -> list[Identity]:
        joints = [tracker.joint for tracker in self._groups[device.name].joints]
        for servo in self._groups[device.name].ids:
            readings = [self.bus.read_snapshot(servo) for _ in range(3)]  # for the supply's median
            if not any(readings):
                raise DeviceError(f"servo {servo} on {self.bus.link.port} does not answer")
        return [self._identity(joint, servo) for joint in joints for servo in ids_of(joint)]

    def servo_laws(self, device: Device) -> list[ServoLaw] | None:
        laws = []
        for tracker in self._groups[device.name].joints:
            law = self._law(device, tracker) if device.actuated else None
            if law is None or not law.stiffness:
                return None
            ratio = TICK / abs(tracker.joint.scale)
            count = len(tracker.ids)
            laws.append(
                ServoLaw(
                    stiffness=count * law.stiffness * ratio**2,
                    damping=count * law.damping * ratio**2,
                    effort=count * law.effort * ratio,
                    speed=law.speed / ratio,
                    acceleration=law.acceleration / ratio,
                    step=TICK / ratio,
                )
            )
        return laws

    def close(self) -> None:
        self.bus.close()

    @staticmethod
    def _top_speed(device: Device, tracker: JointTracker) -> float:
        """In ticks a second. The servo keeps to this speed itself, whatever goal it is sent."""
        limit = device.limits.velocity[device.joints.index(tracker.joint.name)]
        return _SPEED_MARGIN * limit / abs(tracker.joint.scale)

    @staticmethod
    def _max_torque(device: Device, tracker: JointTracker) -> float:
        """Each servo's share of the joint's effort limit, at its shaft."""
        limit = device.limits.effort[device.joints.index(tracker.joint.name)]
        return limit * abs(tracker.joint.scale) / TICK / len(tracker.ids)

    def _changed_limits(self, group: Group, at_rest: bool = False) -> dict[int, int]:
        motions = {} if at_rest else self._reader.motions
        return changed_limits(self._limits, group.joints, motions)

    def _restore_limits(self, group: Group) -> None:
        """Restores the duty limits for the next program, and checks which faults have ended."""
        snapshots = self.bus.snapshots
        self.bus.write_all(self.DUTY_LIMIT, {s: self._full_duty(snapshots[s]) for s in group.ids})
        for servo in group.ids:
            self._limits.pop(servo, None)
        if any(snapshots[servo].fault for servo in group.ids):
            self._reader.invalidate(group.ids)

    def _identity(self, joint: ServoJoint, servo: int) -> Identity:
        snapshot = self.bus.snapshots[servo]
        noted = snapshot.fault or snapshot.warning
        problem = f"servo {servo} {noted}." if noted else self.bus.firmware_problem(servo)
        if not problem and servo == joint.id:
            problem = _calibration_warning(joint, snapshot)
        return Identity(
            part=joint.name,
            model=snapshot.model,
            firmware=snapshot.firmware,
            supply=self.bus.supply(servo),
            supply_range=self._supply_range(servo),
            problem=problem,
        )

    def _group(self, device: Device) -> Group:
        joints = [self._reader.trackers[name] for name in device.joints]
        group = Group(joints, [servo for t in joints for servo in ids_of(t.joint)])
        apply = _APPLY.format(device.name)
        warnings = [_calibration_warning(tracker.joint, tracker.snapshot) for tracker in joints]
        warnings += [self.bus.firmware_problem(servo) for servo in group.ids]
        group.warning = next((warning for warning in warnings if warning), "")
        if not device.actuated:
            stiff = [tracker.joint for tracker in joints if tracker.snapshot.powered]
            if stiff:
                group.warning = f"{stiff[0]} has its torque on. Switch its power off and on."
            return group
        for index, tracker in enumerate(joints):
            for servo in ids_of(tracker.joint):
                if self.settings_for(tracker.joint, servo, self.bus.snapshots[servo]):
                    raise DeviceError(
                        f"servo {servo} ({tracker.joint.name}) is not set up as the station says: "
                        f"its mode is {self.bus.snapshots[servo].mode}, or it is not its joint's "
                        f"shadow. Run: {apply}"
                    )
            low, high = tracker.reach() or (-math.inf, math.inf)
            slack = 3 * abs(tracker.joint.scale)
            limits = device.limits
            if low - slack > limits.lower[index] or high + slack < limits.upper[index]:
                short = f"{tracker.joint} can only go from {low:.2f} to {high:.2f}. Run: {apply}"
                group.warning = group.warning or short
        return group

    def _switch_torque(self, group: Group, on: bool) -> None:
        snapshots = self.bus.snapshots
        failed = self.bus.write_verified(self.bus.TORQUE, dict.fromkeys(group.ids, int(on)))
        for tracker in group.joints:
            tracker.switched(snapshots[tracker.joint.id], on)
        for servo in set(group.ids) - set(failed):
            snapshots[servo].powered = on
            snapshots[servo].is_as_booted = False
        if failed:
            raise DeviceError(
                f"servo {failed[0]} did not switch its torque {'on' if on else 'off'}"
            )
        group.powered = on

    def _effort(self, joint: ServoJoint) -> float:
        torques = (self._reader.motions[servo].torque or 0.0 for servo in ids_of(joint))
        return sum(torques) * TICK / joint.scale

    def _fault(self, group: Group) -> str:
        motions = self._reader.motions
        for tracker in group.joints:
            joint = tracker.joint
            for servo in tracker.ids:
                snapshot = self.bus.snapshots[servo]
                has_lost_torque = group.powered and (not snapshot.powered or snapshot.is_as_booted)
                if has_lost_torque and not group.latched:
                    group.latched = f"servo {servo} ({joint.name}) has lost its torque"
                is_left_squeezing = (
                    joint.model.grips and snapshot.is_overloaded and not group.powered
                )
                if snapshot.fault and not is_left_squeezing:
                    return f"servo {servo} ({joint.name}) {snapshot.fault}"
                if servo != joint.id and {servo, joint.id} <= motions.keys():
                    apart = snapshot.counted(motions[servo].position)  # they get the same goal
                    apart -= tracker.snapshot.counted(motions[joint.id].position)
                    if abs(apart) > TOLERANCE:
                        return (
                            f"{joint} and its shadow are {abs(apart)} ticks apart, and would "
                            "fight. Check the shadow's drive mode and homing offset"
                        )
            if not group.powered and tracker.is_far_out_of_range:
                return (
                    f"{joint} reads {tracker.position:.2f}, far outside its range. "
                    "Is this the arm's own calibration?"
                )
            if not group.powered and tracker.overhang > TOLERANCE:
                return (
                    f"{joint} is past the limits or the seam in its own memory, and would leap. "
                    "Move it toward the middle by hand, or run `robot-io calibrate servos`"
                )
        return group.latched


def _calibration_warning(joint: ServoJoint, snapshot: Snapshot) -> str:
    """A warning, if the servo is not set as the joint's calibration says."""
    warning = joint.compare_direction(snapshot.is_reversed)
    if not warning and abs(shortest(joint.shift_missing(snapshot.shift, snapshot.is_reversed))) > 1:
        return (
            f"{joint} has another offset than its calibration's. Are two arms' ports swapped? "
            f"If the file is this arm's, run: {_APPLY.format(joint.device.name)}"
        )
    return warning
