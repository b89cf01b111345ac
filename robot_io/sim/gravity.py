"""Gravity compensation: the simulated controller carries the robot's weight, and its springs."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import mujoco
import numpy as np

from robot_io.hal import Device

MARK = "gravity_compensation/"
"""A joint has it if the model has a numeric of this name and the joint's. Its first value is the
effort that the joint needs if the model's limit is too low, and otherwise zero. Its second is a
factor on the servo's gains, for the pose in which the joint is heaviest."""


class GravityCompensation:
    """Adds each joint's load to its servo's effort, within the servo's limit.

    A device whose `dynamics` were fitted without it gets none, since those explain its sag.
    This changes `model`, so make it before anything else reads that.
    """

    def __init__(self, model: mujoco.MjModel, devices: Iterable[Device]) -> None:
        fitted = {
            joint for device in devices if is_fitted_without_it(device) for joint in device.joints
        }
        names = (model.numeric(index).name for index in range(model.nnumeric))
        marked = [name.removeprefix(MARK) for name in names if name.startswith(MARK)]
        joints = [joint for joint in marked if joint not in fitted]
        actuators = [model.actuator(f"servo/{joint}").id for joint in joints]
        self._matrix = np.zeros((model.nu, model.nv))
        self._matrix[actuators] = transmission(model, joints)
        self.joints = joints
        self.is_needed = bool(joints)
        self.is_on = np.zeros(model.nu, bool)
        """By actuator. Whoever drives them turns it on while they hold a position with their own
        gains, and not for a command that brings gains or an effort."""
        for joint, actuator in zip(joints, actuators, strict=True):
            strength, factor = model.numeric(MARK + joint).data
            model.actuator_biasprm[actuator] *= factor
            if strength:
                model.actuator_forcerange[actuator] = -strength, strength
                model.jnt_actfrclimited[model.joint(joint).id] = False

    @contextlib.contextmanager
    def applied(self, data: mujoco.MjData) -> Iterator[None]:
        """Within it, `ctrl` includes the loads of the pose at which `data` was last computed."""
        control = data.ctrl.copy()
        loads = self._matrix @ (data.qfrc_bias - data.qfrc_gravcomp - data.qfrc_spring)
        data.ctrl += np.where(self.is_on, loads, 0.0)
        try:
            yield
        finally:
            data.ctrl = control


def transmission(model: mujoco.MjModel, joints: Sequence[str]) -> np.ndarray:
    """[joint, dof]: how far each degree of freedom moves with each joint, through mimics too."""
    matrix = np.zeros((len(joints), model.nv))
    is_mimic = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0.astype(bool)
    for row, joint in zip(matrix, map(model.joint, joints), strict=True):
        row[joint.dofadr[0]] = 1
        for equality in np.flatnonzero(is_mimic & (model.eq_obj2id == joint.id)):
            follower = model.joint(model.eq_obj1id[equality])
            if follower.name not in joints:
                row[follower.dofadr[0]] = model.eq_data[equality, 1]
    return matrix


def is_fitted_without_it(device: Device) -> bool:
    """A delay alone says nothing of its sag."""
    dynamics = device.dynamics
    return dynamics is not None and dynamics.changes_joints and not dynamics.gravity_compensation
