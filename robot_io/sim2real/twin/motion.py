"""What MuJoCo's inverse dynamics says of a recorded motion, before anything about the motors."""

from dataclasses import dataclass, replace

import mujoco
import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import savgol_coeffs, savgol_filter

from robot_io.hal.device import Device
from robot_io.sim2real.logs import pendulum
from robot_io.sim2real.logs.late_samples import without_late_samples
from robot_io.sim2real.logs.recordings import SETPOINT, Recording, Track
from robot_io.sim2real.twin.replay import Twin, followers_of, set_joint
from robot_io.sim2real.twin.sway import Sway, columns_at

_SHORTEST_PERIOD = 0.005
_SMOOTHING = 0.09  # seconds


@dataclass
class Motion:
    """One device in one recording, at even times. Arrays are (times, joints)."""

    track: Track
    times: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    rigid: np.ndarray
    """The effort that the links need: no armature, damping, friction or contact is in it."""
    inertia: np.ndarray
    bias: np.ndarray
    """Gravity's and Coriolis's part of it."""
    support: np.ndarray
    """What the motor adds by itself against gravity."""
    stiffness: np.ndarray
    """How gravity's part grows with the joint's own position."""
    usable: np.ndarray
    """Logged, commanded, not held out, touching nothing, and not in a swinging robot's trunk."""
    supply: float

    def blurred(self, efforts: np.ndarray) -> np.ndarray:
        """Averaged over time, just as `acceleration` is."""
        second_difference = savgol_coeffs(_width(self.times[1] - self.times[0]), 3, 2)
        weights = np.cumsum(np.cumsum(second_difference))[:-2]
        return convolve1d(efforts, weights / weights.sum(), axis=0, mode="nearest")

    def compensated(self) -> "Motion":
        """As if the controller carried the weight, whenever a command brought no gains."""
        is_on = np.isnan(self.track.in_force(self.times)[:, SETPOINT.index("kp")])
        carried = (self.bias - self.support) * is_on
        return replace(
            self,
            rigid=self.rigid - carried,
            support=self.support + carried,
            stiffness=np.where(is_on, 0.0, self.stiffness),
        )


def motions_of(recording: Recording, twin: Twin) -> dict[str, Motion]:
    model = twin.model(recording)
    sway = twin.sway(recording, model)
    model.dof_armature[:] = 0
    model.dof_damping[:] = 0
    model.dof_frictionloss[:] = 0
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_EQUALITY)
    period = min(float(np.median(np.diff(track.times))) for track in recording.tracks.values())
    period = max(period, _SHORTEST_PERIOD)
    start, end = recording.span
    times = np.arange(start, min(end, recording.held_out_from), period)
    width = _width(period)
    if len(times) < 2 * width:
        return {}
    # A window that began on a late sample would have a wrong speed, which passes for less inertia.
    tracks = {name: without_late_samples(track) for name, track in recording.tracks.items()}
    joints = [joint for track in tracks.values() for joint in track.joints]
    logged = np.transpose(
        [
            np.interp(times, track.times, values)
            for track in tracks.values()
            for values in track.position.T
        ]
    )
    homes = [home for name in recording.tracks for home in twin.devices[name].home]
    position = np.where(np.isnan(logged), homes, logged)
    velocity, acceleration = (savgol_filter(position, width, 3, n, period, axis=0) for n in (1, 2))
    base = np.zeros((3, len(times), 3))
    if sway:
        turning = columns_at(times, sway.times, sway.turning)
        base[0] = savgol_filter(turning, width, 3, axis=0)
        base[1] = savgol_filter(turning, width, 2, 1, period, axis=0)
        base[2] = savgol_filter(columns_at(times, sway.times, sway.gravity), width, 1, axis=0)
    *efforts, touching = _inverse(model, joints, (position, velocity, acceleration), sway, base)
    if sway:
        touching |= np.isin(joints, list(sway.trunk))
    motions = {}
    supply = pendulum.supply(model, recording.pendulum)
    for name, track in tracks.items():
        own = [joints.index(joint) for joint in track.joints]
        after = np.clip(np.searchsorted(track.times, times), 1, len(track.times) - 1)
        gaps = np.diff(track.times)
        is_logged = (gaps[after - 1] < 4 * np.median(gaps)) & (times >= track.sent_times[0])
        usable = np.isfinite(logged[:, own]) & is_logged[:, None] & ~touching[:, own]
        arrays = (array[:, own] for array in (position, velocity, acceleration, *efforts))
        motions[name] = Motion(track, times, *arrays, usable, supply)  # type: ignore[call-arg,arg-type]
    return motions


def _width(period: float) -> int:
    """Of the smoothing, in samples."""
    return max(round(_SMOOTHING / period) // 2 * 2 + 1, 5)


def _inverse(
    model: mujoco.MjModel,
    joints: list[str],
    motion: tuple[np.ndarray, np.ndarray, np.ndarray],
    sway: Sway | None,
    base: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """With a sway, `base` has its angular velocity and acceleration, and the gravity on it."""
    position, velocity, acceleration = motion
    ids = np.array([model.joint(joint).id for joint in joints])
    bodies = model.jnt_bodyid[ids]
    data = mujoco.MjData(model)
    count = len(position)
    qpos = np.tile(model.key_qpos[0], (count, 1))
    spread = spread_of(model, joints)
    for index, joint in enumerate(joints):
        set_joint(model, qpos, joint, position[:, index])
    needed, contact, bias, gravcomp = efforts = np.empty((4, count, model.nv))
    axes, arms = np.empty((2, count, len(ids), 3))
    pushed = np.empty((count, *spread.shape))
    qvel = velocity @ spread
    qacc = acceleration @ spread
    gravity = np.tile(model.opt.gravity, (count, 1))
    if sway:
        spin = model.jnt_dofadr[sway.base] + np.arange(3, 6)
        qpos[:, model.jnt_qposadr[sway.base] + np.arange(3, 7)] = (1, 0, 0, 0)
        qvel[:, spin], qacc[:, spin], gravity = base
    for at, state in enumerate(zip(qpos, qvel, qacc, gravity, strict=True)):
        data.qpos, data.qvel, data.qacc, model.opt.gravity = state
        mujoco.mj_inverse(model, data)
        efforts[:, at] = data.qfrc_inverse, data.qfrc_constraint, data.qfrc_bias, data.qfrc_gravcomp
        axes[at] = data.xaxis[ids]
        arms[at] = data.subtree_com[bodies] - data.xanchor[ids]
        for result, direction in zip(pushed[at], spread, strict=True):
            mujoco.mj_mulM(model, data, result, direction)
    support = gravcomp * model.jnt_actgravcomp[model.dof_jntid]
    weights = model.body_subtreemass[bodies, None] * gravity[:, None]
    weights *= (1 - model.body_gravcomp[bodies])[:, None]
    stiffness = -(axes * np.cross(np.cross(axes, arms), weights)).sum(axis=2)
    dofs = model.jnt_dofadr[ids]
    return (
        (needed + contact - support) @ spread.T,
        (pushed * spread).sum(axis=2),
        bias[:, dofs],
        support[:, dofs],
        stiffness * (model.jnt_type[ids] == mujoco.mjtJoint.mjJNT_HINGE),
        np.abs(contact @ spread.T) > 1e-9,
    )


def spread_of(model: mujoco.MjModel, joints: list[str] | tuple[str, ...]) -> np.ndarray:
    """(joints, nv): how fast each degree of freedom goes with a joint. Some mimic another."""
    spread = np.zeros((len(joints), model.nv))
    for row, joint in zip(spread, joints, strict=True):
        row[model.joint(joint).dofadr[0]] = 1
        for follower, _, multiplier in followers_of(model, joint):
            row[model.jnt_dofadr[follower]] = multiplier
    return spread


class Motors:
    """What the model says of a device's joints. Arrays are by joint."""

    def __init__(self, model: mujoco.MjModel, device: Device) -> None:
        dofs = [model.joint(joint).dofadr[0] for joint in device.joints]
        servos = [model.actuator(f"servo/{joint}").id for joint in device.joints]
        self.step = float(model.opt.timestep)
        self.are_rated = device.kind == "legs"
        """They control their torque, so their gains and limits are about what is said of them."""
        self.are_unloaded = device.kind in ("hand", "legs")
        """In free motion they give a small part of what a grasp or a step takes."""
        self.kp, self.kd = -model.actuator_biasprm[servos, 1:3].T
        self.kd_in_joint = self.kd == 0
        """A command's kd then replaces that much of the joint's damping."""
        if device.kp is not None:
            self.kp = np.array(device.kp)
            self.kd = np.array(device.kd)
        limited = model.actuator_forcelimited[servos]
        self.strength = np.where(limited, model.actuator_forcerange[servos, 1], np.inf)
        self.damping = model.dof_damping[dofs]
        self.armature = model.dof_armature[dofs]
        self.friction = model.dof_frictionloss[dofs]
        self.grip_time = np.maximum(model.dof_solref[dofs, 0], 2 * self.step) / 2
        """In which friction brings a slow joint to rest."""
        mimics = np.abs(spread_of(model, device.joints))
        mimics[range(len(dofs)), dofs] = 0
        self.mimic_damping = mimics**2 @ model.dof_damping
        self.mimic_armature = mimics**2 @ model.dof_armature
        self.mimic_friction = mimics @ model.dof_frictionloss

    def drive(self, motion: Motion, times: np.ndarray) -> np.ndarray:
        """(6, times, joints): kp q*, kd dq*, effort, kp, kd, and the damping that kd replaces."""
        position, velocity, effort, kp, kd = np.moveaxis(motion.track.in_force(times), 1, 0)
        replaced = np.nan_to_num(kd) * self.kd_in_joint
        kp = np.where(np.isnan(kp), self.kp, kp) * motion.supply
        kd = np.where(np.isnan(kd), self.kd, kd)
        return np.array([kp * position, kd * velocity, effort, kp, kd, replaced])
