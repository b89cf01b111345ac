"""All of a servo driver but its maker's control table."""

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
from robot_io_drivers.common.servo.bus import ServoBus, Survey
from robot_io_drivers.common.servo.effort import DutyLimit, changed_limits
from robot_io_drivers.common.servo.joints import TICK, ServoJoint, ids_of, plan_joints
from robot_io_drivers.common.servo.options import bus_options
from robot_io_drivers.common.servo.reading import Reading
from robot_io_drivers.common.servo.register import Register, shortest
from robot_io_drivers.common.servo.tracking import Tracked

_TIMEOUT = clock.SECOND // 4
_SPEED_MARGIN = 1.5
_APPLY = "robot-io calibrate servos STATION {} --apply"
TOLERANCE = round(math.radians(5) / TICK)


@dataclass
class Group:
    """One device's servos."""

    joints: list[Tracked]
    ids: list[int]
    driving: bool = False
    """Between the first write and a stop."""
    powered: bool = False
    """By us."""
    pushing: bool = False
    """The last setpoint was an effort."""
    halting: bool = False
    """It has been told to halt, but may not have been there to hear it."""
    latched: str = ""
    warning: str = ""


class ServoDriver(Driver):
    kinds = ("arm", "gripper", "hand", "leader")
    addresses = ("port",)
    back_drivable = True
    Bus: ClassVar[type[ServoBus]]
    Servo: ClassVar[type]
    """The class of one servo's options."""
    DUTY_LIMIT: ClassVar[Register]

    @classmethod
    @abstractmethod
    def settings_for(cls, joint: ServoJoint, servo: int, survey: Survey) -> dict[Register, int]:
        """What must change in a servo's EEPROM before it can be driven as the station says."""

    @classmethod
    @abstractmethod
    def calibration_for(
        cls, survey: Survey, shift: int, travel: tuple[int, int]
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
    def _revive(self, servo: int, survey: Survey) -> None:
        """Clears a servo's own complaint."""

    @abstractmethod
    def _full_duty(self, survey: Survey) -> int:
        """What its `DUTY_LIMIT` is at power-up."""

    @abstractmethod
    def _law(self, device: Device, tracked: Tracked) -> ServoLaw | None:
        """Of one of a joint's servos, at its shaft, as it will be once we have powered it."""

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
        """For one read and one write, with return delays of zero."""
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
            self._reading = Reading(self.bus, joints)
            self._groups = {device.name: self._group(device) for device in devices}
        except BaseException:
            self.bus.close()
            raise

    def read(self, device: Device, now: int) -> list[JointState]:
        group = self._groups[device.name]
        reading = self._reading
        reading.refresh(now)
        if silence := reading.silence_of(group.ids):
            away = clock.now() - min(reading.heard[servo] for servo in group.ids)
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
        motions = reading.motions
        joints = group.joints
        for tracked in joints:
            if motions[tracked.joint.id].alert and "encoder" in tracked.survey.complaint:
                raise DeviceError(f"{tracked.joint} {tracked.survey.complaint}")
        state = JointState(
            stamp=reading.stamp,
            name=device.joints,
            position=np.array([tracked.position for tracked in joints]),
            velocity=np.array([motions[t.joint.id].speed * t.joint.scale for t in joints]),
        )
        if device.actuated:
            if motions[group.ids[0]].torque is not None:  # a make has it or lacks it
                state.effort = np.array([self._effort(tracked.joint) for tracked in joints])
            if any(tracked.goal is not None for tracked in joints):
                held = [t.joint.position(t.ticks if t.goal is None else t.goal) for t in joints]
                state.target = np.array(held)
            surveys = self.bus.surveys
            heat = [
                max(surveys[t.ids[0]].temperature, surveys[t.ids[-1]].temperature) for t in joints
            ]
            state.temperature = np.array(heat, float)
            state.fault = self._fault(group)
        return [state]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        group = self._groups[device.name]
        if group.driving:
            return self._send(device, group, setpoint)
        if problem := self._fault(group) or self._reading.silence_of(group.ids):
            raise DeviceError(problem)
        group.halting = False
        self._prepare(device, group)
        self._send(device, group, setpoint)  # or it would leap to its last goal
        self._switch(group, True)
        group.driving = True
        self._send(device, group, setpoint)  # some firmware takes no goal until now

    def stop(self, device: Device, how: Stop, now: int) -> None:
        """A servo has no damping but that of its gears."""
        group = self._groups[device.name]
        group.driving = False
        if how != "hold":
            self._switch(group, False)
            self._free(group)
        elif any(self.bus.surveys[servo].powered for servo in group.ids):
            group.halting = True
            self._halt(group)

    def clear_fault(self, device: Device) -> None:
        group = self._groups[device.name]
        if device.actuated and self._fault(group):
            for servo in group.ids:
                if (survey := self.bus.survey(servo)) and survey.complaint:
                    self._revive(servo, survey)
            group.latched = ""
            group.driving = False
            group.powered = False
            self._reading.doubt(group.ids)

    def report(self, device: Device) -> Report:
        group = self._groups[device.name]
        surveys = self.bus.surveys
        noted = (f"servo {s} {surveys[s].warning}." for s in group.ids if surveys[s].warning)
        return Report(self.bus.lost, next(noted, group.warning))

    def identify(self, device: Device) -> list[Identity]:
        joints = [tracked.joint for tracked in self._groups[device.name].joints]
        for servo in self._groups[device.name].ids:
            if not sum(bool(self.bus.survey(servo)) for _ in range(3)):
                raise DeviceError(f"servo {servo} on {self.bus.link.port} does not answer")
        return [self._identity(joint, servo) for joint in joints for servo in ids_of(joint)]

    def servo_laws(self, device: Device) -> list[ServoLaw] | None:
        laws = []
        for tracked in self._groups[device.name].joints:
            law = self._law(device, tracked) if device.actuated else None
            if law is None or not law.stiffness:
                return None
            ratio = TICK / abs(tracked.joint.scale)
            count = len(tracked.ids)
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
    def _top_speed(device: Device, tracked: Tracked) -> float:
        """Ticks a second. The servo keeps to it itself, whatever goal it is sent."""
        limit = device.limits.velocity[device.joints.index(tracked.joint.name)]
        return _SPEED_MARGIN * limit / abs(tracked.joint.scale)

    @staticmethod
    def _most_torque(device: Device, tracked: Tracked) -> float:
        """Each servo's share of the joint's effort limit, at its shaft."""
        limit = device.limits.effort[device.joints.index(tracked.joint.name)]
        return limit * abs(tracked.joint.scale) / TICK / len(tracked.ids)

    def _changed_limits(self, group: Group, at_rest: bool = False) -> dict[int, int]:
        motions = {} if at_rest else self._reading.motions
        return changed_limits(self._limits, group.joints, motions)

    def _free(self, group: Group) -> None:
        """Leaves no limit of ours for the next program, and sees which complaints have ended."""
        surveys = self.bus.surveys
        self.bus.write_all(self.DUTY_LIMIT, {s: self._full_duty(surveys[s]) for s in group.ids})
        for servo in group.ids:
            self._limits.pop(servo, None)
        if any(surveys[servo].complaint for servo in group.ids):
            self._reading.doubt(group.ids)

    def _identity(self, joint: ServoJoint, servo: int) -> Identity:
        survey = self.bus.surveys[servo]
        noted = survey.complaint or survey.warning
        problem = f"servo {servo} {noted}." if noted else self.bus.firmware_problem(servo)
        return Identity(
            part=joint.name,
            model=survey.model,
            firmware=survey.firmware,
            supply=self.bus.supply(servo),
            supply_range=self._supply_range(servo),
            problem=problem or (_doubt_about(joint, survey) if servo == joint.id else ""),
        )

    def _group(self, device: Device) -> Group:
        joints = [self._reading.tracked[name] for name in device.joints]
        group = Group(joints, [servo for t in joints for servo in ids_of(t.joint)])
        apply = _APPLY.format(device.name)
        doubts = [_doubt_about(tracked.joint, tracked.survey) for tracked in joints]
        group.warning = next(
            filter(None, [*doubts, *map(self.bus.firmware_problem, group.ids)]), ""
        )
        if not device.actuated:
            if stiff := [t.joint for t in joints if t.survey.powered]:
                group.warning = f"{stiff[0]} has its torque on. Switch its power off and on."
            return group
        for index, tracked in enumerate(joints):
            for servo in ids_of(tracked.joint):
                if self.settings_for(tracked.joint, servo, self.bus.surveys[servo]):
                    raise DeviceError(
                        f"servo {servo} ({tracked.joint.name}) is not set up as the station says: "
                        f"its mode is {self.bus.surveys[servo].mode}, or it is not its joint's "
                        f"shadow. Run: {apply}"
                    )
            low, high = tracked.reach() or (-math.inf, math.inf)
            slack = 3 * abs(tracked.joint.scale)
            limits = device.limits
            if low - slack > limits.lower[index] or high + slack < limits.upper[index]:
                short = f"{tracked.joint} can only go from {low:.2f} to {high:.2f}. Run: {apply}"
                group.warning = group.warning or short
        return group

    def _switch(self, group: Group, on: bool) -> None:
        surveys = self.bus.surveys
        deaf = self.bus.write_surely(self.bus.TORQUE, dict.fromkeys(group.ids, int(on)))
        for tracked in group.joints:
            tracked.switched(surveys[tracked.joint.id], on)
        for servo in set(group.ids) - set(deaf):
            surveys[servo].powered = on
            surveys[servo].is_as_booted = False
        if deaf:
            raise DeviceError(f"servo {deaf[0]} did not switch its torque {'on' if on else 'off'}")
        group.powered = on

    def _effort(self, joint: ServoJoint) -> float:
        torques = (self._reading.motions[servo].torque or 0.0 for servo in ids_of(joint))
        return sum(torques) * TICK / joint.scale

    def _fault(self, group: Group) -> str:
        motions = self._reading.motions
        for tracked in group.joints:
            joint = tracked.joint
            for servo in tracked.ids:
                survey = self.bus.surveys[servo]
                has_let_go = group.powered and (not survey.powered or survey.is_as_booted)
                if has_let_go and not group.latched:
                    group.latched = f"servo {servo} ({joint.name}) has lost its torque"
                is_left_squeezing = joint.model.grips and survey.is_overloaded and not group.powered
                if survey.complaint and not is_left_squeezing:
                    return f"servo {servo} ({joint.name}) {survey.complaint}"
                if servo != joint.id and {servo, joint.id} <= motions.keys():
                    apart = survey.counted(motions[servo].position)  # they get the same goal
                    apart -= tracked.survey.counted(motions[joint.id].position)
                    if abs(apart) > TOLERANCE:
                        return (
                            f"{joint} and its shadow are {abs(apart)} ticks apart, and would "
                            "fight. Check the shadow's drive mode and homing offset"
                        )
            if not group.powered and tracked.astray:
                return (
                    f"{joint} reads {tracked.position:.2f}, far outside its range. "
                    "Is this the arm's own calibration?"
                )
            if not group.powered and tracked.overhang > TOLERANCE:
                return (
                    f"{joint} is past the limits or the seam in its own memory, and would leap. "
                    "Move it toward the middle by hand, or run `robot-io calibrate servos`"
                )
        return group.latched


def _doubt_about(joint: ServoJoint, survey: Survey) -> str:
    """If the servo is not set as the joint's calibration says."""
    doubt = joint.compare_direction(survey.is_reversed)
    if not doubt and abs(shortest(joint.shift_missing(survey.shift, survey.is_reversed))) > 1:
        return (
            f"{joint} has another offset than its calibration's. Are two arms' ports swapped? "
            f"If the file is this arm's, run: {_APPLY.format(joint.device.name)}"
        )
    return doubt
