"""A teleoperated station in lockstep, whose hand-held devices are on their own drivers."""

import contextlib
import json

import msgspec
import numpy as np
from world import components

from robot_io.api import Robot
from robot_io.ipc.operator import CONSOLE, TELEOP
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep


@contextlib.contextmanager
def teleop(folder, devices=None, on_drivers=(), servo_model="stiff", extra=None, **arguments):
    """The SO-101 without its camera. With stiff servos, it is just where it is sent."""
    leader = {"leader": None, "hand": {"kind": "leader", "drives": ["arm", "gripper"]}}
    leader["hand"]["hardware"] = {"driver": "scripted"}
    devices = {"wrist": None, **leader, **(devices or {})}
    station = {"extends": "so101", "servo_model": servo_model, "devices": devices, **(extra or {})}
    (file := folder / "station.yaml").write_text(json.dumps(station))
    backend = ",".join(["sim", *(f"{name}:hardware" for name in on_drivers)])
    given = {"station": file, "backend": backend, "record": folder / "episodes", **arguments}
    plan = make_plan(parse_arguments({"teleop": True, "console": "off", "enable": True, **given}))
    metadata = {**plan.metadata, "time_offset": 0}
    plan = msgspec.structs.replace(plan, lockstep=True, time_offset=0, metadata=metadata)
    with Robot(InLockstep(plan)) as robot:
        yield robot


def pose_leader(robot, position):
    components(robot)["hand_driver"]._driver.positions["hand"] = np.array(position, float)


def home(robot):
    return np.r_[robot.devices["arm"].home, robot.devices["gripper"].home]


def joints(robot):
    frame = robot.observe()
    return np.r_[frame["arm"].position, frame["gripper"].position]


def tool(robot):
    return robot.observe()["arm"].tool_position


def ask(robot, action, **request):
    node = CONSOLE if action in ("episode", "session") else TELEOP
    return robot._operator.request(node, {"action": action, **request})


def owner(robot, device="arm"):
    return robot.status()["devices"][device]["owner"]
