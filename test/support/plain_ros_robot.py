"""A robot with a ROS 2 driver of its own, and bad habits. It imports nothing of robot_io.

It shuffles its joints among strangers, leaves out velocities, publishes best-effort, has a clock
that is an hour behind, and obeys any position at once. Its finger has a publisher of its own, with
no stamps. With `ros2_control` as the argument it has a controller manager and a gripper action.
"""

import array
import random
import sys
import time

import av
import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

START = {"yaw": 0.1, "shoulder": -0.2, "elbow": 0.3, "finger": 0.02, "conveyor": 7.0}
FORWARD_ORDER = ["elbow", "yaw", "shoulder"]
URDF = '<?xml version="1.0"?><robot name="plain"><link name="base"/>{}</robot>'.format(
    "".join(
        f'<link name="{child}"/><joint name="{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="0 0 0.1"/><axis xyz="{axis}"/>'
        f'<limit lower="{low}" upper="{high}" velocity="{speed}" effort="10"/></joint>'
        for name, kind, parent, child, axis, low, high, speed in (
            ("yaw", "revolute", "base", "turret", "0 0 1", -1, 1, 2),
            ("shoulder", "revolute", "turret", "upper", "0 1 0", -1, 1, 2),
            ("elbow", "revolute", "upper", "lower", "0 1 0", -0.8, 0.8, 2),
            ("finger", "prismatic", "lower", "tip", "1 0 0", 0, 0.04, 0.1),
        )
    )
)


class Robot:
    def __init__(self, managed):
        self.position = dict(START)
        self.frozen = None
        self.mischief = ""
        self.active = {"forward": not managed, "planner": True, "conveyor_belt": True}
        self.node = node = rclpy.create_node("plain_robot")
        self.epoch = node.get_clock().now().nanoseconds - time.monotonic_ns() - 3600 * 10**9
        self.forward = rclpy.create_node("forward")
        self.forward.declare_parameter("joints", FORWARD_ORDER)
        self.forward.create_subscription(Float64MultiArray, "~/commands", self.on_positions, 1)
        node.create_subscription(JointTrajectory, "/hand/joint_trajectory", self.on_trajectory, 1)
        node.create_subscription(String, "/mischief", self.on_mischief, 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_publisher(String, "/robot_description", latched).publish(String(data=URDF))
        self.joints, self.finger, self.mocap, self.camera = (
            node.create_publisher(kind, topic, qos_profile_sensor_data)
            for kind, topic in (
                (JointState, "/joint_states"),
                (JointState, "/joint_states"),
                (PoseStamped, "/mocap/pose"),
                (CompressedImage, "/webcam/compressed"),
            )
        )
        self.encoder = av.CodecContext.create("mjpeg", "w")
        self.encoder.width = 64
        self.encoder.height = 48
        self.encoder.pix_fmt = "yuvj420p"
        node.create_timer(0.01, self.publish)
        node.create_timer(0.05, self.photograph)
        if managed:
            self.manage()

    def on_positions(self, message):
        if self.active["forward"]:
            self.position |= dict(zip(FORWARD_ORDER, message.data, strict=True))

    def on_trajectory(self, message):
        point = message.points[-1]
        if message.joint_names == ["finger"] and not (message.header.stamp.sec or point.velocities):
            self.position["finger"] = point.positions[0]

    def on_mischief(self, message):
        self.mischief = message.data
        self.frozen = time.monotonic() if message.data == "freeze" else None
        self.active["forward"] &= message.data != "protective_stop"

    def stamped(self, message, seconds):
        stamp = self.epoch + int((self.frozen or seconds) * 1e9)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
        return message

    def publish(self):
        now = time.monotonic()
        names = random.sample([*FORWARD_ORDER, "conveyor"], 4)
        state = JointState(name=names, position=[self.position[name] for name in names])
        self.joints.publish(self.stamped(state, now))
        self.finger.publish(JointState(name=["finger"], position=[self.position["finger"]]))
        pose = PoseStamped()
        pose.pose.position.x = 0.5 * now % 1000
        self.mocap.publish(self.stamped(pose, now))

    def photograph(self):
        pixels = np.full((48, 64, 3), (200, random.randrange(40, 60), 20), np.uint8)
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format="yuvj420p")
        data = array.array("B", bytes(self.encoder.encode(frame)[0]))
        picture = CompressedImage(format="jpeg", data=data)
        self.camera.publish(self.stamped(picture, time.monotonic()))

    def manage(self):
        from control_msgs.action import ParallelGripperCommand
        from controller_manager_msgs.msg import ControllerState
        from controller_manager_msgs.srv import ListControllers, SwitchController

        claims = {
            "forward": [f"{joint}/position" for joint in FORWARD_ORDER],
            "planner": [f"{joint}/velocity" for joint in FORWARD_ORDER],
            "conveyor_belt": ["conveyor/velocity"],
        }

        def list_controllers(request, response):
            response.controller = [
                ControllerState(
                    name=name,
                    state="active" if active else "inactive",
                    claimed_interfaces=claims[name] * active,
                )
                for name, active in self.active.items()
            ]
            return response

        def switch(request, response):
            after = self.active | dict.fromkeys(request.deactivate_controllers, False)
            after |= dict.fromkeys(request.activate_controllers, True)
            response.ok = after == {"forward": True, "planner": False, "conveyor_belt": True}
            if self.mischief == "protective_stop":
                response.ok = False
                response.message = "the robot is stopped"
            self.active = after if response.ok else self.active
            return response

        def grip(handle):
            """There is a 10 mm object in the way."""
            (goal,) = handle.request.command.position
            self.position["finger"] = max(goal, 0.01)
            handle.abort() if goal < 0.01 else handle.succeed()
            return ParallelGripperCommand.Result()

        serve = self.node.create_service
        serve(ListControllers, "/controller_manager/list_controllers", list_controllers)
        serve(SwitchController, "/controller_manager/switch_controller", switch)
        self.server = ActionServer(self.node, ParallelGripperCommand, "/hand/gripper_cmd", grip)


if __name__ == "__main__":
    rclpy.init(args=[])
    robot = Robot("ros2_control" in sys.argv)
    executor = SingleThreadedExecutor()
    executor.add_node(robot.node)
    executor.add_node(robot.forward)
    executor.spin()
