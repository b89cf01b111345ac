"""Keeps a station's own topics apart from those of a robot that has a ROS driver of its own."""

from collections.abc import Mapping, Sequence

from robot_io.errors import InputError
from robot_io.hal.device import Device
from robot_io.station.model.description import describe
from robot_io.station.model.description_topic import PREFIX
from robot_io.station.model.robot import RobotModel
from robot_io.station.schema import station as schema
from robot_io.station.spec.description import Description
from robot_io.station.spec.station import ConnectionPlan, Station

_DRIVER = "ros2"
_DEVICE_TOPICS = (
    "joint_states joint_trajectory command image_raw depth/image_raw camera_info wrench imu odom "
    "tool_pose"
)


def what_to_publish(
    file: schema.StationFile, devices: Mapping[str, Device], plans: Sequence[ConnectionPlan]
) -> schema.Publish:
    """Such a robot publishes its own joints, frames and description, so ours are off unless set."""
    theirs = (devices[name] for plan in plans if plan.driver == _DRIVER for name in plan.devices)
    if not (any(device.actuated for device in theirs) or (file.model or "").startswith(PREFIX)):
        return file.publish
    unset = schema.Publish.model_fields.keys() - file.publish.model_fields_set
    return file.publish.model_copy(update=dict.fromkeys(unset, False))


def description_of(
    robot: RobotModel, publish: schema.Publish, devices: Mapping[str, Device], is_moved: bool
) -> Description:
    if not (robot.from_urdf and publish.robot_description):
        return Description()
    joints = {joint for device in devices.values() if device.actuated for joint in device.joints}
    # robot_state_publisher would put a robot that is fixed to `world` back where its URDF has it.
    misplaced = is_moved and 'link="world"' in robot.from_urdf.text.replace("'", '"')
    share_tf = publish.tf and publish.joint_states and not misplaced
    return describe(robot.from_urdf.text, robot.path, joints, share_tf)


def check_names(station: Station, namespace: str) -> None:
    """A driver that subscribed to the station's own topic would read back its own output."""
    root = f"/{namespace}".rstrip("/")
    ours = {
        f"{root}/{name}/{topic}" for name in station.devices for topic in _DEVICE_TOPICS.split()
    }
    merged = f"{root}/joint_states" if station.publish_joint_states else None
    plans = (plan for plan in station.connections if plan.driver == _DRIVER and not plan.emulated)
    for device, options in (item for plan in plans for item in plan.options.items()):
        for key in ("topic", "command", "camera_info", "depth_topic"):
            topic = options.get(key)
            if topic and (topic in ours or topic == merged):
                fix = "Rename the device" if topic in ours else "Set publish: {joint_states: false}"
                raise InputError(
                    f"{station.files[0]}: devices.{device}.hardware.{key}: {topic} is also this "
                    f"station's own topic. {fix}, or launch with namespace:=NAME."
                )
