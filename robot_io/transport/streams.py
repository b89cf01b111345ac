"""Every stream of a station: its topic, its type and how much of it is kept."""

from msgspec import Struct

from robot_io.hal import commands, samples, status
from robot_io.hal.device import Device


class Stream(Struct, frozen=True):
    """A topic of the station, on any transport."""

    topic: str
    """Relative to the namespace."""
    type: type[samples.Sample]
    rate: float = 100.0
    size: int = 1024
    """The bytes to set aside for a sample. Only an image can't be larger."""
    frame: str = ""
    latched: bool = False
    is_input: bool = False
    """Other ROS nodes may publish it."""
    ros_type: str = ""
    """For another node's topic, whose messages stay `Serialized`."""

    @property
    def is_image(self) -> bool:
        return self.type in (samples.Image, samples.Depth)

    @property
    def depth(self) -> int:
        """How many samples a reader may fall behind before the oldest are dropped."""
        return 16 if self.is_image else max(64, round(2 * self.rate))

    @property
    def shared_memory(self) -> int:
        """Bytes in use when readers have stalled."""
        return (self.depth + 8) * (self.size + 256)


_SENSORS: dict[str, tuple[str, type[samples.Sample]]] = {
    "force_torque": ("wrench", samples.Wrench),
    "imu": ("imu", samples.Imu),
    "pose": ("odom", samples.Pose),
    "input": ("joy", samples.Joy),
}


def measured_by(device: Device) -> list[Stream]:
    """The streams of what a device measures. The main one comes first."""
    name = device.name
    rate = device.rate
    if device.kind != "camera":
        suffix, kind = _SENSORS.get(device.kind, ("joint_states", samples.JointState))
        frame = "" if device.joints else device.data_frame
        return [Stream(f"{name}/{suffix}", kind, rate, _sample_size(device), frame)]
    pixels = device.size[0] * device.size[1]
    frame = optical_frame(device)
    measured = [
        Stream(f"{name}/image_raw", samples.Image, rate, 3 * pixels, frame),
        Stream(f"{name}/camera_info", samples.CameraInfo, rate, frame=frame),
    ]
    if device.depth:
        measured.append(Stream(f"{name}/depth/image_raw", samples.Depth, rate, 4 * pixels, frame))
    return measured


def _sample_size(device: Device) -> int:
    """Bytes for its joints' names and five values of each, so that no port grows in a loop."""
    return max(1024, 512 + sum(len(name) + 42 for name in device.joints))


def optical_frame(device: Device) -> str:
    return f"{device.name}_optical_frame"


def command(device: Device) -> Stream:
    return Stream(
        f"{device.name}/command",
        commands.JointCommand,
        device.rate,
        _sample_size(device),
        is_input=True,
    )


def trajectory(device: Device) -> Stream:
    return Stream(f"{device.name}/joint_trajectory", commands.Trajectory, 1, is_input=True)


def requested(device: Device) -> Stream:
    """What every source asked for, as the device node received it. Bags call it `command`."""
    return Stream(
        f"{device.name}/requested",
        commands.JointCommand,
        max(device.rate, 500),
        _sample_size(device),
    )


def sent(device: Device) -> Stream:
    return Stream(
        f"{device.name}/sent", commands.JointCommand, 2 * device.rate, _sample_size(device)
    )


def shadow(device: Device) -> Stream:
    """What a policy in shadow mode would have asked for."""
    return Stream(
        f"{device.name}/shadow", commands.JointCommand, max(device.rate, 500), _sample_size(device)
    )


def planned(device: Device) -> Stream:
    """A policy's newest chunk, for the console: joint targets, or a tool's `x`, `y` and `z`."""
    return Stream(f"{device.name}/planned", commands.Trajectory, 10, 16 * _sample_size(device))


def tool_command(arm: Device) -> Stream:
    return Stream(f"{arm.name}/tool_command", commands.ToolCommand, arm.rate, is_input=True)


def tool_requested(arm: Device) -> Stream:
    """The tool commands that the device node accepted. Bags call it `tool_command`."""
    return Stream(f"{arm.name}/tool_requested", commands.ToolCommand, max(arm.rate, 500))


def tool_pose(arm: Device) -> Stream:
    """From the measured joints, with their stamp."""
    return Stream(f"{arm.name}/tool_pose", status.ToolPose, arm.rate, 256, "world")


def teleop_input(name: str, kind: type[samples.Sample]) -> Stream:
    """An input that is no device, as the teleop node received it."""
    return Stream(f"teleop/{name}/{'joy' if kind is samples.Joy else 'pose'}", kind, 250, 512)


def foreign(topic: str, ros_type: str) -> Stream:
    return Stream(topic, status.Serialized, ros_type=ros_type)


def heartbeat(node: str) -> Stream:
    return Stream(f"nodes/{node}/heartbeat", status.SafetyStatus, 20, 4096)


def loop_timing(node: str) -> Stream:
    return Stream(f"nodes/{node}/timing", status.Diagnostics, 1)


SAFETY_STATUS = Stream("safety/status", status.SafetyStatus, 20, 4096, latched=True)
DIAGNOSTICS = Stream("diagnostics", status.Diagnostics, 1, 4096)
FRAMES = Stream("sync/frame", status.SyncedFrame, 30, 4096)
POLICY_STEPS = Stream("policy/step", status.SyncedFrame, 200, 4096)
JOINT_STATES = Stream("joint_states", samples.JointState, 50, 2048)
TF = Stream("tf", status.Transforms, 25, 4096)
TF_STATIC = Stream("tf_static", status.Transforms, 1, 4096, latched=True)
OBJECTS = Stream("sim/objects", status.Transforms, 25, 4096)
"""Where the simulator's free bodies are in the world."""
CMD_VEL = Stream("cmd_vel", commands.Twist, is_input=True)
