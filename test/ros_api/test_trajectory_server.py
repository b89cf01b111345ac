"""What a station offers other ROS tools: FollowJointTrajectory, and its description."""

import json
import os
import signal
import sys
from importlib.util import find_spec

import pytest
from observer import LATCHED, Observer
from plain_ros_robot import URDF
from processes import is_running, wait_for
from rclpy.action import ActionClient
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectoryPoint

import robot_io

STATION = "model: plain.urdf\ndevices: {arm: {kind: arm, joints: [yaw, shoulder, elbow]}}"
# It tells what ROS makes of its arguments, as the real one would see them.
STATE_PUBLISHER = f"""#!{sys.executable}
import json, os, pathlib, signal, rclpy
rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("publisher", automatically_declare_parameters_from_overrides=True)
topics = [node.resolve_topic_name(topic) for topic in ("joint_states", "/tf", "/tf_static")]
seen = [os.getpid(), node.get_parameter("robot_description").value, topics]
pathlib.Path(__file__).with_name("seen").write_text(json.dumps(seen) + "\\n")
signal.pause()
"""


def test_the_description_and_robot_state_publisher(launch, write, tmp_path):
    write("plain.urdf", URDF.replace('"plain"', "\"plain: #1 'größer'\"").replace("><", ">\n  <"))
    program = write("lib/robot_state_publisher/robot_state_publisher", STATE_PUBLISHER)
    program.chmod(0o755)
    prefixes = os.pathsep.join([str(tmp_path), os.environ.get("AMENT_PREFIX_PATH", "")])
    with Observer("cell") as observer:
        station = launch(
            "station",
            station=write("a.yaml", STATION),
            namespace="cell",
            environment={"AMENT_PREFIX_PATH": prefixes},
        )
        descriptions = observer.listen("robot_description", String, LATCHED)
        moving = observer.listen("tf", TFMessage)
        fixed = observer.listen("tf_static", TFMessage, LATCHED)
        seen = program.with_name("seen")
        wait_for(lambda: seen.exists() and seen.read_text().endswith("\n"))
        wait_for(lambda: descriptions and moving and fixed)
    pid, urdf, topics = json.loads(seen.read_text())
    assert urdf == descriptions[0].data and "größer" in urdf and 'name="elbow"' in urdf
    assert topics == ["/cell/joint_states", "/cell/tf", "/cell/tf_static"]
    # No link has two sources. The finger is in no joint state, so it is left to the station.
    ours = {t.child_frame_id for t in [*moving[0].transforms, *fixed[0].transforms]}
    assert ours == {"base", "tip", "arm_tool"}
    os.kill(station.nodes()["station"], signal.SIGKILL)
    wait_for(lambda: not is_running(pid))


@pytest.mark.skipif(
    not find_spec("control_msgs"), reason="only a ROS installation has control_msgs"
)
@pytest.mark.parametrize("transport", ["shm", "ros"])
def test_follow_joint_trajectory(launch, blind_so101, transport):
    from action_msgs.msg import GoalStatus
    from control_msgs.action import FollowJointTrajectory
    from control_msgs.msg import JointTolerance

    station = launch("station", station=blind_so101, transport=transport)
    with Observer() as observer, robot_io.connect() as robot:
        client = ActionClient(observer.node, FollowJointTrajectory, "arm/follow_joint_trajectory")
        assert client.wait_for_server(30)
        home = robot.observe()["arm"]
        feedback = []

        def pan():
            return robot.observe()["arm"].position[0]

        def send(to, seconds, names=home.name, stamp=0, **tolerances):
            goal = FollowJointTrajectory.Goal(**tolerances)
            point = JointTrajectoryPoint(
                positions=[to, *home.position[1:].tolist()][::-1], velocities=[0.0] * 5
            )
            point.time_from_start.sec = seconds
            goal.trajectory.joint_names = names[::-1]
            goal.trajectory.points = [point]
            goal.trajectory.header.stamp.sec = stamp
            future = client.send_goal_async(goal, feedback.append)
            wait_for(future.done)
            return future.result()

        def outcome(handle):
            future = handle.get_result_async()
            wait_for(future.done)
            reply = future.result()
            return reply.status, reply.result.error_code, reply.result.error_string

        def under_way(to):
            start = pan()
            handle = send(to, 4)
            wait_for(lambda: abs(pan() - start) > 0.03)
            return handle

        def comes_to_rest_short_of(to):
            robot.sleep(0.4)
            before = pan()
            robot.sleep(0.4)
            return abs(pan() - before) < 0.005 and abs(pan() - to) > 0.2

        assert outcome(send(0.5, 1)) == (GoalStatus.STATUS_SUCCEEDED, 0, "")
        assert pan() == pytest.approx(0.5, abs=0.02)
        desired = [each.feedback.desired.positions[0] for each in feedback]
        assert desired == sorted(desired) and desired[0] < 0.1 and 0.45 < desired[-1] <= 0.5

        for values, end in [
            ({"positions": [0.3]}, 0.3),
            ({"velocities": [-0.4]}, 0.1),
            ({"accelerations": [1.6]}, 0.5),
        ]:
            goal = FollowJointTrajectory.Goal()
            goal.trajectory.joint_names = [home.name[0]]
            goal.trajectory.points = [JointTrajectoryPoint(**values)]
            goal.trajectory.points[0].time_from_start.sec = 1
            future = client.send_goal_async(goal)
            wait_for(future.done)
            assert outcome(future.result()) == (GoalStatus.STATUS_SUCCEEDED, 0, "")
            wait_for(lambda end=end: abs(pan() - end) < 0.02)

        assert outcome(send(0.0, 1, names=("nose", *home.name[1:])))[1] == -2
        assert outcome(send(0.0, 1, stamp=5))[1] == -3
        assert outcome(send(float("nan"), 1))[1] == -1
        tight = [JointTolerance(name=home.name[0], position=1e-4)]
        assert outcome(send(-0.5, 1, path_tolerance=tight))[1] == -4
        assert comes_to_rest_short_of(-0.5)
        status, code, text = outcome(send(2.1, 3))  # past the joint's range
        assert (status, code) == (GoalStatus.STATUS_ABORTED, -5) and "shoulder_pan" in text

        handle = under_way(0.0)
        assert outcome(send(0.0, 1, names=("nose", *home.name[1:])))[1] == -2  # and stops nothing
        handle.cancel_goal_async()
        assert outcome(handle)[0] == GoalStatus.STATUS_CANCELED
        assert comes_to_rest_short_of(0.0)

        first = under_way(0.0)
        second = send(1.0, 1)
        assert "newer goal" in outcome(first)[2]
        assert outcome(second)[0] == GoalStatus.STATUS_SUCCEEDED

        handle = under_way(0.0)
        station.operator.estop("A test.")
        assert outcome(handle) == (GoalStatus.STATUS_ABORTED, -4, "The station stopped. A test.")
        assert "not active" in outcome(send(0.0, 1))[2]
        station.operator.reset()
        station.operator.enable()

        handle = under_way(0.0)
        robot.command("arm", position={"shoulder_pan": 0.9}, takeover=True)
        assert "took arm over" in outcome(handle)[2]
        wait_for(lambda: abs(pan() - 0.9) < 0.02)
    assert station.end() == 0 and "ended with" not in station.output, station.output
