"""Makes a device's setpoints, each going on from the last, whatever its source or mode."""

from collections.abc import Callable

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device, JointLimits
from robot_io.hal.driver import Setpoint
from robot_io.hal.samples import JointState
from robot_io.safety.admission import Target
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.compliance import Compliance
from robot_io.safety.filter_chain import FilterChain, Report
from robot_io.safety.tracking import Tracking
from robot_io.safety.turns import nearest_turn
from robot_io.station.spec.station import Rules

SAME_POSE = 0.35
"""Radians. Beyond this, a device that was holding has been moved."""

Ease = Callable[[Target, list[float], int], Target]
"""Given a target, what was last sent and the time, it gives the target to follow."""


class Setpoints:
    """It hands the position over to the world under effort or PD control, and takes it back."""

    def __init__(
        self,
        device: Device,
        rules: Rules,
        barrier_qp: BarrierQP | None,
        tracking: Tracking,
        report: Report,
    ) -> None:
        self._device = device
        self._rules = rules
        self._barrier_qp = barrier_qp
        self._tracking = tracking
        self.chain = FilterChain(device, rules, barrier_qp, report)
        self.compliance: Compliance | None = None
        """None while a filter chooses the position."""
        self.last_target: Target | None = None

    @property
    def position(self) -> list[float]:
        """What was last sent."""
        return self.chain.motion.position

    @property
    def moving(self) -> bool:
        is_adrift = self.compliance is not None and self._device.kind != "gripper"
        return is_adrift or not self.chain.motion.resting

    def take_hold(self, state: JointState, is_powered: bool) -> None:
        """Goes on from what is held, so as not to sag; else from where it is, not to jump."""
        held = np.array(self.position) if is_powered else state.target
        if held is None:
            self._start_from(self.holding(state.position))
            return
        measured = nearest_turn(self._device, state.position, held)
        moved = np.abs(held - measured) > SAME_POSE * np.array(self._rules.per_radian)
        # A gripper's grasp is a target that it can't reach.
        if moved.any() and self._device.kind != "gripper":
            self._start_from(np.where(moved, self.holding(measured), held))
        elif not is_powered:
            self._start_from(held)

    def holding(self, position: Vector) -> Vector:
        """The setpoint that keeps it where it is. It is no further out of range than that."""
        wanted = position + self._tracking.sag(position)
        return _no_further_out(wanted, self._device.limits, position)

    def within_range(self, position: Vector) -> Vector:
        """No further out of range than what was last sent."""
        return _no_further_out(position, self._device.limits, np.array(self.position))

    def start_of_path(self, state: JointState) -> tuple[Vector, Vector]:
        """The position and velocity from which a trajectory or a tool's path sets off."""
        self.stiffen(state)
        return np.array(self.position), np.array(self.chain.motion.velocity)

    def follow(
        self, target: Target, ease: Ease, state: JointState, now: int, ticked: bool
    ) -> Setpoint:
        """For a source's target."""
        if not self._is_compliant(target):
            self.stiffen(state)
        elif self.compliance is None:
            self.compliance = Compliance(self._device, self._rules, self.chain.motion, state, now)
        self._prepare_barriers(target.presses)
        self.last_target = target
        return self.chain.follow(ease(target, self.position, now), state, now, ticked)

    def move(self, target: Target, state: JointState, now: int) -> Setpoint:
        """For the safety layer's own target, which every driver gets as a position."""
        self._prepare_barriers(presses=False)
        setpoint = self.chain.follow(target, state, now, True)
        setpoint.mode = "position"
        return setpoint

    def hold(self, state: JointState, now: int) -> Setpoint:
        """Brakes, and stays there. A gripper keeps its grasp."""
        last = self.last_target
        is_gripper = self._device.kind == "gripper"
        if is_gripper and last and self.compliance and self.compliance.is_grasping(state):
            setpoint = self.chain.follow(last, state, now, True)
            setpoint.source = ""
            return setpoint
        self.stiffen(state)
        # Legs and hands have no other gains than those of their setpoints.
        last = self.last_target
        gains = last if last and last.mode == "pd" else None
        return self.chain.brake(gains, state)

    def stiffen(self, state: JointState) -> None:
        """Takes the position back, from where it is, with the device's own gains."""
        if self.compliance:
            self.chain.seed(self.compliance.holding_position(state), state.velocity)
            self.compliance = None
            self.last_target = None

    def _start_from(self, position: Vector) -> None:
        self.chain.seed(position.tolist())
        self.compliance = None
        self.last_target = None

    def _is_compliant(self, target: Target) -> bool:
        """Whether it leaves the position to the world, so that there is none to go on from."""
        is_soft = target.kp is not None and (self._rules.smooth or not target.kp.all())
        return target.mode == "effort" or is_soft

    def _prepare_barriers(self, presses: bool) -> None:
        if self._barrier_qp is None:
            return
        if self.compliance:
            self._barrier_qp.expect(None, True)
        else:
            servos = self._tracking.servos
            self._barrier_qp.expect(servos.sag if servos else None, presses)


def _no_further_out(position: Vector, limits: JointLimits, than: Vector) -> Vector:
    return position.clip(np.minimum(limits.lower, than), np.maximum(limits.upper, than))
