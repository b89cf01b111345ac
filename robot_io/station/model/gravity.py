"""Marks the joints whose simulated controller carries the robot's weight, as a real one does."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from robot_io.sim.gravity import MARK, transmission
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.repairs import listed
from robot_io.station.model.robot import RobotModel

_POSES = 64
_SPARE = 2.0
"""A joint that is too weak for its load gets this many times the load."""


def add_gravity_compensation(robot: RobotModel, joints: Sequence[str], limits: LimitTable) -> None:
    """A floating robot's weight rests on its contacts, so it gets none."""
    joints = [joint for joint in joints if not robot.floats(joint)]
    if not joints:
        return
    own = LimitTable(robot).of(joints).effort
    in_force = limits.of(joints).effort
    loads = static_loads(robot, joints, limits)
    weak = []
    for joint, modelled, effort, load in zip(joints, own, in_force, loads, strict=True):
        # A lower limit that the user gave is meant, and is kept.
        is_weak = effort == modelled and effort < load
        strength = _SPARE * load if is_weak else 0.0
        robot.spec.add_numeric(name=MARK + joint, data=[strength], size=1)
        if is_weak:
            weak.append(f"{joint} ({effort:.3g}, and needs {load:.3g})")
    if weak:
        robot.notes.append(
            f"{robot.path.name}: these joints' effort limits are below their own weight and "
            f"friction, so the simulator makes them stronger: {listed(weak)}."
        )


def static_loads(robot: RobotModel, joints: Sequence[str], limits: LimitTable) -> list[float]:
    """The most effort that each joint needs to start moving, over poses throughout its range."""
    model = robot.model
    data = mujoco.MjData(model)
    bounds = limits.of(joints)
    lower = np.where(np.isinf(bounds.lower), -math.pi, bounds.lower)
    upper = np.where(np.isinf(bounds.upper), math.pi, bounds.upper)
    matrix = transmission(model, joints)
    loads = np.zeros(len(joints))
    bias = np.empty(model.nv)
    for share in np.random.default_rng(0).random((_POSES, len(joints))):
        pose = lower + share * (upper - lower)
        robot.place(data, dict(zip(joints, pose.tolist(), strict=True)))
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_rne(model, data, 0, bias)
        loads = np.maximum(loads, np.abs(matrix @ bias))
    return (loads + np.abs(matrix) @ model.dof_frictionloss).tolist()
