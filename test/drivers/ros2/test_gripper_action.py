"""A gripper's goals, as a real action server gets them."""

import pytest
from rclpy.action import ActionServer
from rclpy.executors import SingleThreadedExecutor

from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.outlets import GripperOutlet
from robot_io_drivers.ros2.session import Session

actions = pytest.importorskip(
    "control_msgs.action", reason="only a ROS installation has control_msgs"
)
pytestmark = pytest.mark.realtime


@pytest.mark.parametrize("kind", ["GripperCommand", "ParallelGripperCommand"])
@pytest.mark.parametrize(("own", "effort"), [(0.0, 50), (20.0, 20)])
def test_a_goal_has_the_controllers_effort_or_else_the_joints_limit(kind, own, effort):
    action = getattr(actions, kind)
    commands = []

    def grip(handle):
        commands.append(handle.request.command)
        handle.succeed()
        return action.Result()

    session = Session("driver")
    node = session.node("hand", parameters=True)
    node.declare_parameter("max_effort", own)
    server = ActionServer(node, action, "/hand/gripper_cmd", grip)
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    outlet = GripperOutlet(
        session, Ros2Options(command="/hand/gripper_cmd"), ["finger"], 0.01, 50.0
    )
    session.start()
    try:
        outlet.send([0.03])
        while not commands:
            executor.spin_once(0.1)
    finally:
        server.destroy()
        executor.shutdown()
        session.close()
    if kind == "GripperCommand":
        assert (commands[0].position, commands[0].max_effort) == (0.03, effort)
    else:
        assert (list(commands[0].position), list(commands[0].effort)) == ([0.03], [effort])
