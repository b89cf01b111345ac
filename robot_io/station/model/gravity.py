"""Marks the joints whose simulated controller carries the robot's weight, as a real one does."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from robot_io.sim.gravity import MARK, transmission
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.repairs import listed
from robot_io.station.model.robot import RobotModel

_POSES = 64
_SLOW_HINGE = 0.25  # rad/s
_SLOW_SLIDE = 0.05  # m/s
_SPARE = 2.0
"""A joint that is too weak for its load gets this many times the load."""


class Loads(NamedTuple):
    """For each joint, the most that it meets in poses throughout the robot's range."""

    effort: np.ndarray
    """What it needs to start moving, against weight and dry friction."""
    inertia: np.ndarray
    needed: np.ndarray
    """The effort, with what its damping takes at a slow speed."""

    def strength(self, limits: Sequence[float]) -> np.ndarray:
        """What the simulator gives joints with these effort limits."""
        return np.where(limits < self.needed, _SPARE * self.needed, limits)


def add_gravity_compensation(
    robot: RobotModel, joints: Sequence[str], invented: Collection[str], limits: LimitTable
) -> None:
    """The gains of the `invented` joints are ours, and suit only the model's own pose so far.

    A floating robot's weight rests on its contacts, so it gets none.
    """
    joints = [joint for joint in joints if not robot.floats(joint)]
    if not joints:
        return
    own = LimitTable(robot).of(joints).effort
    in_force = limits.of(joints).effort
    loads = greatest_loads(robot, joints, limits)
    weak = []
    strengths = loads.strength(in_force)
    for index, (joint, effort) in enumerate(zip(joints, in_force, strict=True)):
        strength = 0.0
        if effort == own[index] and effort < strengths[index]:  # the user's own limit is meant
            strength = strengths[index]
            weak.append(f"{joint} ({effort:.3g}, and needs {loads.needed[index]:.3g})")
        factor = 1.0
        if joint in invented and math.isinf(effort):
            factor = max(loads.inertia[index] / robot.model.joint(joint).M0[0], 1.0)
        robot.spec.add_numeric(name=MARK + joint, data=[strength, factor], size=2)
    if weak:
        robot.notes.append(
            f"{robot.path.name}: these joints' effort limits are below their own weight and "
            f"friction, so the simulator makes them stronger: {listed(weak)}."
        )


def greatest_loads(robot: RobotModel, joints: Sequence[str], limits: LimitTable) -> Loads:
    model = robot.model
    data = mujoco.MjData(model)
    bounds = limits.of(joints)
    matrix = transmission(model, joints)
    efforts = np.zeros(len(joints))
    inertias = np.zeros(len(joints))
    force = np.empty(model.nv)
    for pose in limits.random_poses(joints, _POSES):
        robot.place(data, pose)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_crb(model, data)
        mujoco.mj_rne(model, data, 0, force)
        efforts = np.maximum(efforts, np.abs(matrix @ force))
        for index, motion in enumerate(matrix):
            mujoco.mj_mulM(model, data, force, motion)
            inertias[index] = max(inertias[index], motion @ force)
    efforts += np.abs(matrix) @ model.dof_frictionloss
    slides = [limits.as_modelled(joint, grips=False).slides for joint in joints]
    speeds = np.minimum(np.where(slides, _SLOW_SLIDE, _SLOW_HINGE), bounds.velocity)
    return Loads(efforts, inertias, efforts + matrix**2 @ model.dof_damping * speeds)
