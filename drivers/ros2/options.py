"""The `hardware` keys of a ros2 device, and the ROS names that follow from them."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from robot_io.hal import Device, DeviceError

Interface = Literal["trajectory", "forward", "gripper"]
_BY_ENDING: dict[str, Interface] = {
    "joint_trajectory": "trajectory",
    "commands": "forward",
    "gripper_cmd": "gripper",
}


def _absolute(name: str) -> str:
    if len(name) > 180 or not re.fullmatch(r"(/[A-Za-z_][A-Za-z0-9_]*)+", name):
        raise ValueError("write a ROS name in full, such as /robot/joint_states")
    return name


def _not_zero(scale: float) -> float:
    if not scale:
        raise ValueError("this can't be zero")
    return scale


Name = Annotated[str, AfterValidator(_absolute)]


class Counterpart(BaseModel):
    """The robot's own joint, whose position is offset + scale * ours."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    name: str
    """The robot's own."""
    scale: Annotated[float, AfterValidator(_not_zero)] = 1.0
    """Its position is `offset + scale * ours`. This can't be zero."""
    offset: float = 0.0
    """In its own units."""


def _named(value: Any) -> Any:
    """Also takes just the name."""
    return {"name": value} if isinstance(value, str) else value


class Ros2Options(BaseModel):
    """The `hardware` keys of a device."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    topic: Name | None = None
    """What the device publishes, by its full name. Joints: `JointState`. A camera: `Image` or
    `CompressedImage`. A force sensor: `WrenchStamped`. An IMU: `Imu`. A pose: `Odometry` or
    `PoseStamped`, whose frame is taken as the world's."""
    command: Name | None = None
    """A trajectory controller's `…/joint_trajectory`, a forward position controller's `…/commands`,
    or a gripper action, `…/gripper_cmd`, which needs `control_msgs`. Devices that one controller
    moves share it: `hardware: arm`."""
    interface: Interface | None = None
    """The kind of controller. Default: by the end of `command`."""
    order: list[str] | None = None
    """A forward controller's joints. Default: its `joints` parameter."""
    joints: dict[str, Annotated[Counterpart, BeforeValidator(_named)]] = {}
    """The robot's joints, where they are not the model's: `{elbow: joint_3}`."""
    controller_manager: Name | None = None
    """At `enable`, it activates the controller, and deactivates those that hold the same joints. It
    needs `controller_manager_msgs`. Without this key, activate the controller yourself."""
    max_effort: Annotated[float, Field(gt=0)] | None = None
    """For a gripper action's goals. Default: the controller's own `max_effort`, within the joint's
    effort limit, or else that limit."""
    frame_id: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """What a force sensor's messages call its `mount`, if that is no link of the model."""
    camera_info: Name | None = None
    """The topic of a camera's calibration."""
    depth_topic: Name | None = None
    """That of its aligned depth: `16UC1` or `32FC1`, raw or as `compressedDepth`."""
    stamps: Literal["fitted", "shared", "arrival"] = "fitted"
    """`fitted` maps any clock to ours, a simulator's too; give the constant delay as `latency`.
    `shared` believes the stamps, for one computer or synchronised ones. `arrival` ignores them."""
    prefix: Name | None = None
    """Goes before every name. The emulator sets it, to keep off the real robot's."""

    @property
    def controller(self) -> str:
        """The controller's node."""
        return (self.command or "").rpartition("/")[0]

    def counterparts(self, device: Device) -> list[Counterpart]:
        return [self.joints.get(joint) or Counterpart(name=joint) for joint in device.joints]


def resolve(devices: Sequence[Device], options: Mapping[str, Ros2Options]) -> dict[str, Any]:
    """Each device's options, with every name that it needs filled in and prefixed."""
    topics = [options[device.name].topic for device in devices if device.joints]
    shared = next(filter(None, topics), None)
    return {device.name: _resolve(device, options[device.name], shared) for device in devices}


def _resolve(device: Device, own: Ros2Options, joint_states: str | None) -> Ros2Options:
    names = own.model_dump(
        include={"topic", "command", "controller_manager", "camera_info", "depth_topic"}
    )
    needed = {"topic": "/joint_states" if device.joints else f"/{device.name}/data"}
    if device.joints:
        names["topic"] = own.topic or joint_states
    if device.actuated:
        needed["command"] = f"/{device.name}_controller/joint_trajectory"
    if device.depth:
        needed["depth_topic"] = f"/{device.name}/depth"
    for key, example in needed.items():
        if not (names[key] or own.prefix):
            raise DeviceError(f"{device.name} needs `{key}`, such as {example}")
        names[key] = names[key] or example
    names = {key: name and (own.prefix or "") + name for key, name in names.items()}
    if device.actuated and not own.interface:
        names["interface"] = _BY_ENDING.get(names["command"].rpartition("/")[2])
        if not names["interface"]:
            raise DeviceError(
                f"{own.command} does not end in one of {', '.join(_BY_ENDING)}, so {device.name} "
                "needs `interface`: trajectory, forward or gripper"
            )
    return own.model_copy(update=names)


def by_controller(
    devices: Sequence[Device], options: Mapping[str, Ros2Options]
) -> list[list[Device]]:
    """Devices that name one controller share its messages, since it takes no partial ones."""
    groups: dict[str | None, list[Device]] = {}
    for device in devices:
        if device.actuated:
            groups.setdefault(options[device.name].command, []).append(device)
    return list(groups.values())
