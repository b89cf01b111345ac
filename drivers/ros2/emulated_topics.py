"""What an emulated ROS robot publishes, from the world's truth."""

import array
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs import msg as sensor

from robot_io.emulation import World
from robot_io.hal import Device
from robot_io_drivers.ros2.options import Ros2Options

_NOISE = 1e-4  # a sensor that repeats itself exactly counts as frozen


class Topics:
    """Makes each device's ROS messages from the emulated world."""

    def __init__(self, world: World, options: Mapping[str, Ros2Options]) -> None:
        self._world = world
        self._options = options
        self._random = np.random.default_rng(0)
        self._model: Any = None

    def measure(self, devices: Sequence[Device], damaged: bool) -> tuple[int, dict[Any, Any]]:
        """The time of capture, and a message for each topic. Only joints share one."""
        device = devices[0]
        own = self._options[devices[0].name]
        if device.kind == "camera":
            return self._images(device, own, damaged)
        truth: Any = self._world.read(device)
        error = math.nan if damaged else 0.0

        def vector(kind: Any, values: np.ndarray) -> Any:
            noisy = values + error + self._random.uniform(-_NOISE, _NOISE, len(values))
            return kind(**dict(zip("xyzw", noisy.tolist(), strict=False)))

        if device.joints:
            message = self._joint_states(devices, error)
        elif device.kind == "force_torque":
            message = WrenchStamped()
            message.header.frame_id, force, torque = self._wrench(device, own, truth)
            message.wrench.force = vector(Vector3, force)
            message.wrench.torque = vector(Vector3, torque)
        elif device.kind == "imu":
            message = sensor.Imu(
                orientation=vector(Quaternion, truth.orientation),
                angular_velocity=vector(Vector3, truth.angular_velocity),
                linear_acceleration=vector(Vector3, truth.linear_acceleration),
            )
        else:
            message = Odometry()
            message.pose.pose.position = vector(Point, truth.position)
            message.pose.pose.orientation = vector(Quaternion, truth.orientation)
            message.twist.twist.linear = vector(Vector3, truth.linear_velocity)
            message.twist.twist.angular = vector(Vector3, truth.angular_velocity)
        return truth.stamp, {own.topic: message}

    def _wrench(self, device: Device, own: Ros2Options, truth: Any) -> tuple[str, Any, Any]:
        """A broadcaster gives it at a link of the robot's, and knows nothing of our mount."""
        import mujoco

        if own.frame_id:
            return own.frame_id, truth.force, truth.torque
        self._model = self._model or self._world.model()
        mount = self._model.site(device.frame)
        force = np.empty(3)
        torque = np.empty(3)
        mujoco.mju_rotVecQuat(force, truth.force, mount.quat)
        mujoco.mju_rotVecQuat(torque, truth.torque, mount.quat)
        return self._model.body(mount.bodyid[0]).name, force, torque + np.cross(mount.pos, force)

    def _joint_states(self, devices: Sequence[Device], error: float) -> Any:
        rows = []
        for device in devices:
            truth: Any = self._world.read(device)
            for index, joint in enumerate(self._options[device.name].counterparts(device)):
                position = joint.offset + joint.scale * truth.position[index] + error
                velocity = truth.velocity[index] * joint.scale if device.actuated else math.nan
                effort = truth.effort[index] / joint.scale if device.actuated else math.nan
                rows.append((joint.name, float(position), float(velocity), float(effort)))
        name, position, velocity, effort = map(list, zip(*sorted(rows), strict=True))
        return sensor.JointState(name=name, position=position, velocity=velocity, effort=effort)

    def _images(self, camera: Device, own: Ros2Options, damaged: bool) -> tuple[int, dict]:
        samples: list[Any] = self._world.render(camera)
        width, height = camera.size
        fx, fy, cx, cy = samples[0].intrinsics

        def to_message(pixels: np.ndarray, encoding: str) -> Any:
            data = array.array("B", pixels.tobytes()[: pixels.nbytes // 2 if damaged else None])
            step = pixels.nbytes // height
            return sensor.Image(width=width, height=height, encoding=encoding, step=step, data=data)

        messages = {}
        if own.camera_info:
            matrix = np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1])
            messages[own.camera_info] = sensor.CameraInfo(width=width, height=height, k=matrix)
        if camera.depth:
            millimetres = np.nan_to_num(samples[1].depth * 1000).round().clip(0, 65535)
            messages[own.depth_topic] = to_message(millimetres.astype("<u2"), "16UC1")
        grain = self._random.integers(0, 2, (1, width, 1), np.uint8)
        messages[own.topic] = to_message(samples[-1].image[..., ::-1] ^ grain, "bgr8")
        return samples[-1].stamp, messages
