"""Moves a robot so that its dynamics show: a slow swing, and sweeps of rising frequency."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np

from robot_io.api import Robot
from robot_io.errors import InputError, StationError, suggest
from robot_io.hal.device import Device
from robot_io.sim2real.keys import estop_key
from robot_io.sim2real.twin.replay import set_joint

PERIOD = 0.02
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
_CLEARANCE = 0.02  # metres
_METRES_PER_RADIAN = 0.1
_CAUTIONS = {
    ("arm",): "It avoids only what the station's model and scene hold.",
    ("gripper", "hand"): "Fingers open and close, and drop what they hold.",
    ("legs",): "The robot must hang on a stand, or it will fall.",
}


def choose_devices(devices: Mapping[str, Device], names: Sequence[str]) -> list[Device]:
    """Legs only by name, since they must hang free."""
    actuated = {name: device for name, device in devices.items() if device.actuated}
    for name in names:
        if name not in actuated:
            raise InputError(f'--device: there is no actuated "{name}". {suggest(name, actuated)}')
    chosen = [d for n, d in actuated.items() if n in names or (not names and d.kind != "legs")]
    if not chosen:
        raise InputError("--device: nothing would move. Legs must be named, and hang on a stand.")
    return chosen


def plan_path(
    model: mujoco.MjModel,
    devices: Sequence[Device],
    pose: Mapping[str, float],
    seconds: float,
    amplitude: float,
    seed: int = 0,
) -> dict[str, np.ndarray]:
    """Each device's (ticks, joints), from `pose` and back. It shrinks until it clears the scene."""
    times = np.arange(0, seconds + PERIOD, PERIOD)
    model.geom_margin[:] = _CLEARANCE
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)

    def gaps(positions: Mapping[str, float]) -> dict[tuple[int, ...], float]:
        for joint, position in positions.items():
            set_joint(model, data.qpos, joint, position)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        found = zip(map(tuple, data.contact.geom.tolist()), data.contact.dist.tolist(), strict=True)
        return dict(sorted(found, key=lambda item: -item[1]))

    at_start = gaps(pose)
    joints = [joint for device in devices for joint in device.joints]

    def too_near(rows: np.ndarray) -> tuple[int, ...]:
        """The first two shapes that are. Neighbours may use up half of the room between them."""
        for row in rows[::3]:
            for pair, gap in gaps(dict(zip(joints, row, strict=True))).items():
                room = min(at_start.get(pair, 1), _CLEARANCE)
                if gap < min(room, room / 2) - 1e-3:
                    return pair
        return ()

    for share in 0.7 ** np.arange(7):
        random = np.random.default_rng(seed)
        paths = {d.name: _path(d, pose, times, share * amplitude, random) for d in devices}
        near = too_near(np.hstack(list(paths.values())))
        if not near:
            return paths
    first, second = (model.body(model.geom_bodyid[geom]).name for geom in near)
    raise InputError(
        f"There is no room to move: {first} would come too near to {second}. Move the robot to an "
        "open pose, such as its home, and take loose objects out of the station's scene."
    )


def _path(
    device: Device,
    pose: Mapping[str, float],
    times: np.ndarray,
    amplitude: float,
    random: np.random.Generator,
) -> np.ndarray:
    limits = device.limits
    count = len(device.joints)
    seconds = times[-1]
    start = np.array([pose[joint] for joint in device.joints])
    unit = np.array([_METRES_PER_RADIAN if joint.slides else 1 for joint in device.model_joints])
    speed = _SHARE_OF_LIMITS * np.minimum(limits.velocity, _MOST_SPEED * unit)
    push = _SHARE_OF_LIMITS * np.minimum(limits.acceleration, _MOST_ACCELERATION * unit)
    lower = np.maximum(limits.lower, start - 10)
    upper = np.minimum(limits.upper, start + 10)
    reach = np.minimum(amplitude * unit, _SHARE_OF_RANGE * (upper - lower))
    inset = reach + _MARGIN * (upper - lower)
    centre = np.clip(start, lower + inset, upper - inset)
    # Each joint is at another point of its sweep, so that no two move alike.
    progress = _SWEEPS * times[:, None] / seconds + np.arange(count) / count + random.random()
    height = np.abs(2 * (progress % 1) - 1)
    pace = 2 * np.pi * _LOWEST * (_HIGHEST / _LOWEST) ** height
    size = 1 / (2 / reach + pace / speed + pace**2 / push)
    sweep = size * np.sin(np.cumsum(pace, axis=0) * PERIOD + random.uniform(0, 7, count))
    slowly = 2 * np.pi * _SWING * random.uniform(1, 1.5, count)
    swing = reach / 2 * np.sin(slowly * times[:, None] + random.uniform(0, 7, count))
    edge = np.minimum(np.minimum(times, seconds - times) / _FADE, 1)[:, None]
    away = edge**3 * (10 - 15 * edge + 6 * edge**2) * (centre - start + swing + sweep)
    # From near the end of a range, the way to the centre would add to the swing.
    for order, most in ((0, amplitude * unit), (1, speed), (2, push)):
        away /= np.maximum(
            np.abs(np.diff(away, order, axis=0)).max(axis=0) / PERIOD**order / most, 1
        )
    return start + away


def excite(
    robot: Robot,
    model: mujoco.MjModel,
    devices: Sequence[Device],
    seconds: float,
    amplitude: float,
    seed: int,
    confirm: Callable[[str], None],
    lockstep: bool = False,
) -> Path:
    """Records an episode of it, through the station's safety. `confirm` may raise.

    In lockstep there is no e-stop key, since only one thread may touch the run.
    """

    def pose() -> dict[str, float]:
        seen = robot.observe()
        actuated = [device for device in robot.devices.values() if device.actuated]
        for device in actuated:
            if device.name not in seen or seen[device.name].stale:
                raise StationError(f"{device.name} gives no joint states. See `robot-io status`.")
        return {
            j: q for d in actuated for j, q in zip(d.joints, seen[d.name].position, strict=True)
        }

    planned_from = pose()
    paths = plan_path(model, devices, planned_from, seconds, amplitude, seed)
    farthest = (f"{name} by up to {np.abs(p - p[0]).max():.2g}" for name, p in paths.items())
    motion = f"For {seconds:g} s, this moves each joint of {', and of '.join(farthest)} (rad or m)."
    kinds = {device.kind for device in devices}
    cautions = [text for concerned, text in _CAUTIONS.items() if kinds & set(concerned)]
    confirm(" ".join([motion, *cautions]))
    if (state := robot.status()["state"]) != "active":
        raise StationError(f"The station is {state}. Run `robot-io enable` first.")
    if any(abs(position - planned_from[joint]) > 0.05 for joint, position in pose().items()):
        raise StationError("The robot has moved since the path was planned. Run this again.")
    with contextlib.nullcontext() if lockstep else estop_key(robot):
        return _follow(robot, paths, seconds)


def _follow(robot: Robot, paths: Mapping[str, np.ndarray], seconds: float) -> Path:
    robot.start_episode("Identification")
    began = robot.time
    tick = 0
    outcome = "failure"
    try:
        while tick < round(seconds / PERIOD):
            for name, path in paths.items():
                robot.command(name, position=path[tick], period=PERIOD)
            robot.sleep(max(began + (tick + 1) * PERIOD - robot.time, 0))
            tick = max(tick + 1, int((robot.time - began) / PERIOD))
        outcome = "success"
    except StationError as refusal:
        reason = robot.status()["reason"]
        stopped = f"The excitation was stopped, so nothing was fitted. {refusal} {reason}"
        raise StationError(stopped) from None
    finally:
        for name in paths:
            with contextlib.suppress(StationError):
                robot.release(name)
        with contextlib.suppress(StationError):
            robot.sleep(0.3)
        bag = robot.stop_episode(outcome)
    return bag
