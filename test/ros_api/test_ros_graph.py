"""A station as other ROS nodes, and Python programs, see it."""

import os
import shutil
import subprocess

import pytest
from builtin_interfaces.msg import Duration
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from observer import LATCHED, Observer
from processes import run, run_json, wait_for
from rclpy.qos import qos_profile_sensor_data
from robot_io_msgs.msg import JointCommand, SyncedFrame
from sensor_msgs.msg import CameraInfo, Image, JointState
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

import robot_io

pytestmark = pytest.mark.realtime

TOPICS = {
    "arm/joint_states": JointState,
    "joint_states": JointState,
    "arm/sent": JointCommand,
    "wrist/image_raw": Image,
    "wrist/depth/image_raw": Image,
    "wrist/camera_info": CameraInfo,
    "wrist_ft/wrench": WrenchStamped,
    "sync/frame": SyncedFrame,
    "diagnostics": DiagnosticArray,
    "tf": TFMessage,
}


@pytest.mark.parametrize(
    ("transport", "qos"), [("shm", 10), ("ros", qos_profile_sensor_data)], ids=["shm", "ros"]
)
def test_an_unrelated_node_sees_the_topics_moves_the_arm_and_stops_it(
    launch, write, transport, qos
):
    path = write("a.yaml", "extends: so101\ndevices: {wrist: {size: [64, 48], depth: true}}")
    station = launch("station", station=path, transport=transport, namespace="lab/one")
    with Observer("lab/one") as observer:
        heard = {topic: observer.listen(topic, kind) for topic, kind in TOPICS.items()}
        static = observer.listen("tf_static", TFMessage, LATCHED)
        wait_for(lambda: static and all(heard.values()))
        assert "wrist_optical_frame" in [item.child_frame_id for item in static[0].transforms]
        assert len(heard["wrist/image_raw"][-1].data) == 64 * 48 * 3
        state = heard["arm/joint_states"][-1]
        assert abs(observer.node.get_clock().now().nanoseconds / 1e9 - state.header.stamp.sec) < 5

        def move(pan):
            point = JointTrajectoryPoint(
                positions=[0, 1.2, 0.4, -0.6, pan], time_from_start=Duration(sec=1)
            )
            trajectories.publish(JointTrajectory(joint_names=state.name[::-1], points=[point]))

        trajectories = observer.publisher("arm/joint_trajectory", JointTrajectory, qos)
        wait_for(lambda: observer.node.count_publishers("/lab/one/arm/joint_trajectory"))
        wait_for(lambda: heard["arm/sent"][-1].source or move(0.5))
        wait_for(lambda: abs(heard["joint_states"][-1].position[0] - 0.5) < 0.01)
        observer.status(lambda status: not any(device.owner for device in status.devices))
        assert observer.call("wrist_ft/tare").success
        assert observer.call("gripper/estop").success
        assert "estop was called" in observer.status("estopped").reason
        move(-0.5)
        observer.status(lambda status: any("not_active" in d.drop_causes for d in status.devices))
        assert heard["arm/sent"][-1].position[0] == 0.5
        assert not observer.call("enable").success
        for service, state in (
            ("reset", "idle"),
            ("enable", "active"),
            ("disable", "idle"),
            ("estop", "estopped"),  # last: each safety node serves it, and one may follow a reset
        ):
            assert observer.call(service).success
            observer.status(state)
    assert station.end() == 3
    assert "Traceback" not in station.output


@pytest.mark.parametrize("transport", ["shm", pytest.param("ros", marks=pytest.mark.long)])
def test_python_starts_a_station_and_connects_to_it(stiff_so101, transport):
    with robot_io.start(stiff_so101, transport=transport) as robot:
        with robot_io.connect() as guest:
            goal = guest.observe()["arm"].position + 0.1
            guest.command("arm", position=goal)
            wait_for(lambda: abs(robot.observe()["arm"].position - goal).max() < 0.01)
        assert robot.status()["state"] == "active"
        assert 0 <= robot.observe()["wrist_ft"].age < 1
    with pytest.raises(robot_io.StationError, match="no station is running"):
        robot_io.connect()


def test_two_stations_run_side_by_side(launch, blind_so101):
    left = launch("station", station=blind_so101, namespace="left", enable="false")
    right = launch("station", station=blind_so101, namespace="right")
    again = run("launch", "station", f"station:={blind_so101}", "namespace:=left")
    assert (again.returncode, "already running" in again.stderr) == (2, True)
    assert "name a namespace" in run("enable").stderr
    assert run_json("status", "-n", "left")["state"] == "idle"
    assert run("enable", "-n", "left").returncode == run("estop", "-n", "/right").returncode == 0
    assert (left.status()["state"], right.status()["state"]) == ("active", "estopped")
    assert run("enable", "-n", "right").returncode == 1
    assert run_json("estop", "-n", "left")["success"]
    assert run("reset", "-n", "right").returncode == 0
    assert (left.end(), right.end()) == (3, 0)


INCLUDING = """
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch_ros.actions import PushRosNamespace
from launch_ros.substitutions import FindPackageShare


def generate_launch_description():
    arguments = {"station": "%s", "policy": "so101_demo", "namespace": "arm"}
    path = [FindPackageShare("robot_io"), "/launch/policy.launch.py"]
    include = IncludeLaunchDescription(path, launch_arguments=arguments.items())
    return LaunchDescription([GroupAction([PushRosNamespace("cell"), include])])
"""


@pytest.mark.skipif(
    not shutil.which("ros2"), reason="needs a full ROS installation: no ros2 on PATH"
)
def test_ros2_launch(blind_so101, write, tmp_path):
    def ros2_launch(*words):
        return subprocess.Popen(["ros2", "launch", *words], cwd=tmp_path, start_new_session=True)

    words = ("robot_io", "station.launch.py", f"station:={blind_so101}")
    assert ros2_launch(*words, "duration:=1", "record:=bags").wait(120) == 0
    assert (tmp_path / "bags/episode_000000/metadata.yaml").exists()
    assert ros2_launch(*words, "duration:=never").wait(120) == 1
    for ending in (2, 9):  # Ctrl-C, and the launcher's death
        process = ros2_launch(str(write("cell.launch.py", INCLUDING % blind_so101)))
        try:
            with Observer("cell/arm") as observer:
                observer.status(lambda status: any(d.owner == "policy" for d in status.devices))
        finally:
            (os.killpg if ending == 2 else os.kill)(process.pid, ending)
        assert process.wait(30) == (0 if ending == 2 else -9)
        wait_for(lambda: "no station is running" in run("status").stderr)
