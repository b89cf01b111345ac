"""Plans a motion in which a robot's dynamics show: a slow swing, and sweeps of rising frequency."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from robot_io.errors import InputError
from robot_io.hal.device import Device
from robot_io.sim.stand import held_objects
from robot_io.sim2real.sysid.clearance import Approach, Clearance
from robot_io.sim2real.sysid.rehearsal import COMPLIANT, PERIOD, Rehearsal
from robot_io.sim2real.twin.replay import set_joint

DOUBT = 0.5
"""A compliant joint may swing this much further than on the model."""
_SWEEPS = 3
_LOWEST = 0.3  # Hz
_HIGHEST = 6.0
_SHARE_OF_LIMITS = 0.6
_SHARE_OF_RANGE = 0.35
_MARGIN = 0.05  # of the range, at each end
_FADE = 1.5  # seconds
_SWING = 0.12  # Hz, and up to half as much again
_MOST_SPEED = 2.0  # this and the next are for devices with no limits of their own
_MOST_ACCELERATION = 20.0
_MOST_TRIES = 16
_SHRINK = 0.7
_SHRINK_BEYOND = 0.9  # of what would just do
_LEAST_SHARE = 0.1
_AT_THE_END = 0.05  # radians
_OF_THE_WAY = 0.95
_METRES_PER_RADIAN = 0.1


@dataclass
class Excitation:
    """What to send, and what the model does then. Arrays are (ticks, joints)."""

    paths: dict[str, np.ndarray]
    """Of each device."""
    motion: np.ndarray
    """Of all their joints."""


def plan_excitation(
    model: mujoco.MjModel,
    devices: Sequence[Device],
    pose: Mapping[str, float],
    seconds: float,
    amplitude: float,
    seed: int = 0,
    lead_in: np.ndarray | None = None,
) -> Excitation:
    """From `pose` and back, after the offsets `lead_in`. It shrinks until it clears the scene.

    Arms shrink as a whole. In a hand or legs only the joints that are to blame do, and only on
    that side, so that one tight spot does not still all the other fingers or limbs.
    """
    model = posed(model, pose)
    for joint in held_objects(model, devices):
        name = model.body(model.jnt_bodyid[joint]).name
        raise InputError(f"The fingers are too near to {name}, and would drop it. Take it away.")
    times = np.arange(0, seconds + PERIOD, PERIOD)
    start = np.array([pose[joint] for device in devices for joint in device.joints])
    owners = np.array([device.name for device in devices for _ in device.joints])
    is_compliant = np.isin(owners, [d.name for d in devices if d.kind in COMPLIANT])
    lower, upper = np.hstack([(device.limits.lower, device.limits.upper) for device in devices])
    before = start + (np.empty((0, len(start))) if lead_in is None else lead_in)
    before = before.clip(np.minimum(lower, start), np.maximum(upper, start))
    rehearsal = Rehearsal(model, devices)
    joints = [joint for device in devices for joint in device.joints]
    clearance = Clearance(model, joints, np.compress(is_compliant, joints).tolist())

    def rehearse(rows: np.ndarray) -> Excitation:
        paths = {device.name: rows[:, owners == device.name] for device in devices}
        return Excitation(paths, rehearsal.motion(paths))

    still = rehearse(np.tile(start, (len(before) + len(times), 1))).motion
    room = clearance.gaps(still)
    shares = np.ones((2, len(start)))  # of the amplitude, downward and upward
    for _ in range(_MOST_TRIES):
        random = np.random.default_rng(seed)
        paths = [
            _path(device, pose, times, amplitude, shares[:, owners == device.name], random)
            for device in devices
        ]
        tried = rehearse(np.vstack([before, np.hstack(paths)]))
        swing = (tried.motion - still) * is_compliant
        excess = _excess(devices, still[len(before) :], swing[len(before) :], amplitude)
        near = clearance.approaches(tried.motion + DOUBT * swing, still, room)
        if not near and excess.max() <= 1:
            return tried
        shares = _shrunk(shares, excess, near, is_compliant)
        if any(shares[:, owners == device.name].max() < _LEAST_SHARE for device in devices):
            break
    if near:
        first, second = near[0].bodies
        problem = f"{first} would come too near to {second}"
    else:
        problem = f"{joints[excess.max(axis=0).argmax()]} would swing too far on its gains"
    raise InputError(
        f"There is no room to move: {problem}. Move the robot to an open pose, such as its home, "
        "and take loose objects out of the station's scene."
    )


def posed(model: mujoco.MjModel, pose: Mapping[str, float]) -> mujoco.MjModel:
    """A copy, with `pose` as its first keyframe."""
    model = copy.copy(model)
    for joint, position in pose.items():
        set_joint(model, model.key_qpos[0], joint, position)
    return model


def units_of(device: Device) -> np.ndarray:
    """What counts as a radian, for each joint."""
    return np.array([_METRES_PER_RADIAN if joint.slides else 1 for joint in device.model_joints])


def _excess(
    devices: Sequence[Device], still: np.ndarray, swing: np.ndarray, amplitude: float
) -> np.ndarray:
    """(2, joints): the swing downward and upward, as a multiple of the most that it may be."""
    unit = np.hstack([units_of(device) for device in devices])
    lower, upper, speed = np.hstack(
        [(d.limits.lower, d.limits.upper, d.limits.velocity) for d in devices]
    )
    fastest = np.abs(np.diff(swing, axis=0)).max(axis=0) / PERIOD
    too_fast = fastest / np.minimum(speed, _MOST_SPEED * unit)
    excess = []
    for travel, to_the_end in ((-swing, still - lower), (swing, upper - still)):
        # A joint that starts at an end of its range may touch it.
        most = np.where(to_the_end > _AT_THE_END * unit, _OF_THE_WAY * to_the_end, np.inf)
        too_far = (travel / np.minimum(most, amplitude * unit)).max(axis=0)
        excess.append(np.maximum(too_far, too_fast))
    return np.array(excess)


def _shrunk(
    shares: np.ndarray, excess: np.ndarray, near: Sequence[Approach], is_compliant: np.ndarray
) -> np.ndarray:
    factors = np.where(excess > 1, _SHRINK_BEYOND / np.maximum(excess, 1), 1.0)
    for approach in near:
        blamed = np.array([approach.ways < 0, approach.ways > 0]) & is_compliant
        factors[blamed] = np.minimum(factors[blamed], _SHRINK**2)
        if not blamed.any() or approach.ways[~is_compliant].any():
            factors[:, ~is_compliant] = _SHRINK
    # A joint also swings past its setpoint on the way back, and is shaken by the others.
    factors[:, is_compliant] = np.minimum(factors, np.cbrt(factors[::-1]))[:, is_compliant]
    is_spent = (factors < 1) & (shares.max(axis=0) < _LEAST_SHARE)
    if is_spent.any() or factors.min() == 1:
        factors = np.minimum(factors, _SHRINK)
    return shares * factors


def _path(
    device: Device,
    pose: Mapping[str, float],
    times: np.ndarray,
    amplitude: float,
    shares: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    limits = device.limits
    count = len(device.joints)
    seconds = times[-1]
    start = np.array([pose[joint] for joint in device.joints])
    unit = units_of(device)
    down, up = shares * amplitude * unit
    speed = _SHARE_OF_LIMITS * np.minimum(limits.velocity, _MOST_SPEED * unit)
    push = _SHARE_OF_LIMITS * np.minimum(limits.acceleration, _MOST_ACCELERATION * unit)
    lower = np.maximum(limits.lower, start - 10)
    upper = np.minimum(limits.upper, start + 10)
    reach = np.minimum((down + up) / 2, _SHARE_OF_RANGE * (upper - lower))
    inset = reach + _MARGIN * (upper - lower)
    centre = np.clip(start + (up - down) / 2, lower + inset, upper - inset)
    # Each joint is at another point of its sweep, so that no two move alike.
    progress = _SWEEPS * times[:, None] / seconds + np.arange(count) / count + random.random()
    height = np.abs(2 * (progress % 1) - 1)
    pace = 2 * np.pi * _LOWEST * (_HIGHEST / _LOWEST) ** height
    # It is the sweep that makes a compliant joint ring, so that shrinks at every frequency.
    briskness = shares.mean(axis=0) if device.kind in COMPLIANT else 1
    size = 1 / (2 / reach + (pace / speed + pace**2 / push) / briskness)
    sweep = size * np.sin(np.cumsum(pace, axis=0) * PERIOD + random.uniform(0, 7, count))
    slowly = 2 * np.pi * _SWING * random.uniform(1, 1.5, count)
    swing = reach / 2 * np.sin(slowly * times[:, None] + random.uniform(0, 7, count))
    edge = np.minimum(np.minimum(times, seconds - times) / _FADE, 1)[:, None]
    away = edge**3 * (10 - 15 * edge + 6 * edge**2) * (centre - start + swing + sweep)
    # From near the end of a range, the way to the centre would add to the swing.
    away /= np.maximum(np.maximum(away / up, -away / down).max(axis=0), 1)
    for order, most in ((1, speed), (2, push)):
        away /= np.maximum(
            np.abs(np.diff(away, order, axis=0)).max(axis=0) / PERIOD**order / most, 1
        )
    return start + away
