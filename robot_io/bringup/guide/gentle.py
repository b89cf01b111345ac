"""Plans each joint's small move, and the station whose limits allow no more than that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from robot_io.bringup.guide.bench import Bench
from robot_io.bringup.guide.folder import GENTLE, STATION
from robot_io.bringup.guide.robot_model import DEGREE, Joint, Limb, Pose, RobotModel
from robot_io.files.atomic import write_whole
from robot_io.hal import Device, ServoLaw
from robot_io.station.spec.station import Station

MOVE = 5 * DEGREE
SPEED = 15 * DEGREE
_ROOM_BEHIND = 2 * DEGREE
_MAX_SAG = 20 * DEGREE
_STIFF_SAG = 5 * DEGREE
_PD_SAG = 10 * DEGREE
_MARGIN = 1.5
_GEAR_FRICTION = 0.1  # of a servo's full effort
_SPARE_EFFORT = 0.3  # of the joint's limit
_LAG_MARGIN = 0.15  # seconds
_STIFF_LAG = 0.25
_GRIPPER_LAG = 1.0  # some set off only when their command has come to rest


@dataclass(frozen=True)
class Trial:
    """One joint's powered move. Distances are in the joint's own units."""

    limb: Limb
    joint: Joint
    start: float
    way: int
    window: tuple[float, float]
    speed: float
    effort: float
    max_sag: float
    max_lag: float
    is_soft: bool

    @property
    def beyond_limits(self) -> float:
        """How far it must go before it is where it may be sent."""
        low, high = self.window
        return max(low - self.start, self.start - high, 0.0)


def plan_trials(
    robot: RobotModel, device: Device, laws: Sequence[ServoLaw] | None, pose: Pose
) -> list[Trial]:
    return [
        _plan(robot, limb, joint, pose, laws[joint.index] if laws else None)
        for limb in robot.limbs(device)
        for joint in limb.joints
    ]


def _plan(robot: RobotModel, limb: Limb, joint: Joint, pose: Pose, law: ServoLaw | None) -> Trial:
    device = limb.device
    limits = device.limits
    lower = limits.lower[joint.index]
    upper = limits.upper[joint.index]
    speed = min(SPEED * joint.scale, limits.velocity[joint.index])
    load = _MARGIN * robot.load_on(joint, pose)
    full_effort = min(limits.effort[joint.index], law.effort if law else math.inf)
    if law:
        friction = _GEAR_FRICTION * full_effort
        max_sag = (load + friction) / law.stiffness + 2 * DEGREE * joint.scale
        max_sag = min(max_sag, _MAX_SAG * joint.scale)
        max_lag = (_MARGIN * law.damping + friction / speed) / law.stiffness + _LAG_MARGIN
    else:
        max_sag = (_PD_SAG if device.kind in ("legs", "hand") else _STIFF_SAG) * joint.scale
        max_lag = _GRIPPER_LAG if device.kind == "gripper" else _STIFF_LAG
        if device.kp and device.kd and device.kp[joint.index]:
            friction = float(robot.model.joint(joint.name).frictionloss[0])
            max_lag += (device.kd[joint.index] + friction / speed) / device.kp[joint.index]
    reach = MOVE * joint.scale + max_sag
    start = pose[joint.name]
    way = robot.freer_way(limb, joint, pose, reach, (lower, upper))
    inside = min(max(start, lower), upper)  # an arm may rest beyond its range
    low, high = sorted((inside + way * reach, inside - way * _ROOM_BEHIND * joint.scale))
    return Trial(
        limb=limb,
        joint=joint,
        start=start,
        way=way,
        window=(max(low, lower), min(high, upper)),
        speed=speed,
        effort=min(load + _SPARE_EFFORT * full_effort, limits.effort[joint.index]),
        max_sag=max_sag,
        max_lag=max_lag + device.actuation_latency,
        is_soft=law is not None,
    )


def inputs_that_stop(station: Station) -> list[str]:
    return [name for name, rules in station.teleop.inputs.items() if "estop" in rules.buttons]


def write_gentle_station(bench: Bench, trials: dict[str, list[Trial]]) -> str:
    """Writes a station with only what moves and what safety monitors. Returns its path."""
    station = bench.station
    devices: dict[str, Any] = {}
    for plan in station.connections:
        members = [station.devices[name] for name in plan.devices]
        monitored = [d for d in members if station.rules[d.name].monitored or d.kind == "input"]
        if not (monitored or any(device.actuated for device in members)):
            devices |= dict.fromkeys(plan.devices)
    for name, own in trials.items():
        limits = {
            "position": {trial.joint.name: list(trial.window) for trial in own},
            "velocity": {trial.joint.name: trial.speed for trial in own},
            "effort": {t.joint.name: t.effort for t in own if math.isfinite(t.effort)},
        }
        devices[name] = {"limits": {key: values for key, values in limits.items() if values}}
        if station.rules[name].fallback == "home":
            devices[name]["fallback"] = "hold"
    for name in inputs_that_stop(station):  # a real robot does not start with one that is unread
        devices[name] = {"buttons": {"estop": None}}
    content: dict[str, Any] = {"extends": STATION, "name": station.name, "devices": devices}
    if station.stop_button and not station.on_hardware:
        content["stop_button"] = None
    remark = "# The limits under which `robot-io bringup` last powered the robot.\n"
    text = remark + yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
    write_whole(bench.folder.path / GENTLE, text.encode())
    return str((bench.folder.path / GENTLE).absolute())
