"""Chooses between a station's soft servos and its model's own, stiff actuators."""

from collections.abc import Mapping

from msgspec.structs import replace

from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.hal.dynamics import Dynamics
from robot_io.station.model.robot import RobotModel
from robot_io.station.model.servos import own_gains
from robot_io.station.spec.station import ConnectionPlan


def choose_servo_model(
    asked: str | None,
    devices: dict[str, Device],
    connections: Mapping[str, ConnectionPlan],
    robot: RobotModel,
    document: Document,
) -> list[str]:
    """Takes the soft servos off the simulated devices, if they are to be stiff. Returns notes.

    A fit of the model's actuators gives the twin that it was judged on only with those actuators.
    """
    soft = [name for name, device in devices.items() if device.servos]
    of_model = [name for name, device in devices.items() if _changes(device.dynamics, "model")]
    of_servo = [name for name, device in devices.items() if _changes(device.dynamics, "servo")]
    is_stiff = asked == "stiff" or (asked is None and bool(of_model))
    conflicting = [name for name in soft if name in of_servo]
    if is_stiff and conflicting:
        cause = "`servo_model` is stiff" if asked else f"those of {of_model[0]} are `of: model`"
        problem = f"those of {conflicting[0]} are `of: servo`, but {cause}. Make them agree."
        raise document.error(("dynamics",), problem)
    for name in soft:
        device = devices[name]
        if is_stiff and connections[name].simulated:
            devices[name] = replace(device, servos=None)
        elif name in of_model:
            devices[name] = replace(device, dynamics=_of_servo(device, robot))
    if asked is None and any(devices[name].servos is None for name in soft):
        return [
            f"The simulator has the model's stiff actuators, since the dynamics of {of_model[0]} "
            "are of those. For the soft servos, fit again with --fresh, or write `of: servo`."
        ]
    return []


def _changes(dynamics: Dynamics | None, of: str) -> bool:
    """A delay alone is the same with either."""
    return dynamics is not None and dynamics.of == of and dynamics.changes_joints


def _of_servo(device: Device, robot: RobotModel) -> Dynamics:
    """The same stiffness and damping, counted from the soft servos."""
    assert device.dynamics and device.servos
    joints = []
    for name, joint, law in zip(device.joints, device.dynamics.joints, device.servos, strict=True):
        kp, kd = own_gains(robot, name)
        if kp > 0:
            damping = joint.damping
            if damping is None:
                damping = float(robot.model.joint(name).damping[0])
            joint = replace(
                joint,
                kp_scale=joint.kp_scale * kp / law.stiffness,
                damping=damping + joint.kd_scale * kd,
            )
        joints.append(joint)
    return replace(device.dynamics, joints=tuple(joints), of="servo")
