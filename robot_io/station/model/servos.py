"""Gives each commanded joint one actuator of a known form, whatever the model came with.

The actuator `servo/JOINT` exerts ctrl - kp q - kd dq, which serves every mode of command.
"""

import math
from collections.abc import Mapping, Sequence

import mujoco

from robot_io.hal.servo import ServoLaw
from robot_io.sim.tuning import implicit_integrator
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.robot import RobotModel

_BANDWIDTH = 100.0  # rad/s, for joints whose model gives no gains
_HINGE_ERROR = 0.05  # rad, at full effort
_SLIDE_ERROR = 0.005  # m
_DISCRETE = int(getattr(mujoco.mjtIntegrator, "mjINT_DISCRETE", -1))


def add_servos(
    robot: RobotModel, joints: Sequence[str], limits: LimitTable, laws: Mapping[str, ServoLaw]
) -> list[str]:
    """Returns the joints whose gains had to be invented."""
    invented = []
    for joint in joints:
        effort = limits.of([joint]).effort[0]
        kp, kd = own_gains(robot, joint)
        law = laws.get(joint)
        if law:
            kp = law.stiffness
            kd = 0.0
            effort = law.effort
            if law.armature is not None:
                robot.spec.joint(joint).armature = law.armature
            if law.friction is not None:
                robot.spec.joint(joint).frictionloss = law.friction
        elif kp <= 0:
            kp, kd = _invent_gains(robot, joint, effort)
            invented.append(joint)
        servo = robot.spec.add_actuator(name=f"servo/{joint}", target=joint)
        servo.trntype = mujoco.mjtTrn.mjTRN_JOINT
        # Each field is set, because the model's defaults apply to a new actuator too.
        servo.gaintype = mujoco.mjtGain.mjGAIN_FIXED
        servo.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        servo.dyntype = mujoco.mjtDyn.mjDYN_NONE
        servo.inheritrange = 0
        servo.gear[0] = 1
        servo.gainprm[0] = 1
        servo.biasprm[:3] = [0, -kp, -kd]
        servo.ctrllimited = False
        servo.actlimited = False
        servo.forcelimited = math.isfinite(effort)
        servo.forcerange = [-effort, effort] if math.isfinite(effort) else [0, 0]
    return invented


def finish_servos(
    robot: RobotModel, joints: Sequence[str], laws: Mapping[str, ServoLaw], model: mujoco.MjModel
) -> None:
    """Silences the actuators that the servos replace; sensors may still refer to them."""
    # A soft servo's damping is its joint's, since back-EMF acts however hard it is driven.
    for joint, law in laws.items():
        model.joint(joint).damping = law.damping
    for joint in filter(None, joints):
        for actuator in robot.actuators_of(joint, through_tendons=True):
            model.actuator_gainprm[actuator] = 0
            model.actuator_biasprm[actuator] = 0


def own_gains(robot: RobotModel, joint: str) -> tuple[float, float]:
    model = robot.model
    kp = 0.0
    kd = 0.0
    for actuator in robot.actuators_of(joint):
        if model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE:
            gear = model.actuator_gear[actuator, 0]
            kp -= model.actuator_biasprm[actuator, 1] * gear**2
            kd -= model.actuator_biasprm[actuator, 2] * gear**2
    return kp, kd


def _invent_gains(robot: RobotModel, joint: str, effort: float) -> tuple[float, float]:
    """A stiff, critically damped servo, with the rotor inertia that keeps it stable."""
    compiled = robot.model.joint(joint)
    spec = robot.spec
    inertia = float(robot.model.dof_M0[compiled.dofadr[0]])
    error = _SLIDE_ERROR if compiled.type[0] == mujoco.mjtJoint.mjJNT_SLIDE else _HINGE_ERROR
    kp = max(inertia * _BANDWIDTH**2, 10.0)
    if math.isfinite(effort):
        kp = min(effort / error, 100 * kp)
    rotor = max(float(compiled.armature[0]), kp / _BANDWIDTH**2)
    spec.joint(joint).armature = rotor
    if int(spec.option.integrator) != _DISCRETE:  # which a scene's soft body may have asked for
        spec.option.integrator = implicit_integrator(robot.model)
    return kp, 2 * math.sqrt(kp * (inertia + rotor))
