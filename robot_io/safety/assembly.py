"""Builds a device's Cartesian filters from the station."""

import mujoco

from robot_io.hal.device import Device
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.collision_pairs import choose_pairs
from robot_io.safety.filters.barrier import Barrier
from robot_io.safety.filters.collision import Collision
from robot_io.safety.filters.motion_limits import MotionLimits
from robot_io.safety.filters.workspace import Workspace
from robot_io.safety.kinematics import Kinematics
from robot_io.station.spec.station import Station


def steering_for(device: Device, station: Station, model: mujoco.MjModel) -> BarrierQP:
    rules = station.rules[device.name]
    others = [other for other in station.actuated if other.name != device.name]
    kinematics = Kinematics(model, device, others)
    barriers: list[Barrier] = [Workspace(kinematics, *rules.workspace)] if rules.workspace else []
    if rules.avoid_collisions:
        barriers.append(Collision(kinematics, choose_pairs(kinematics, station.collisions)))
    limiter = MotionLimits(device.limits, 1 / device.rate)
    return BarrierQP(kinematics, limiter, barriers, rules.tool_speed)
