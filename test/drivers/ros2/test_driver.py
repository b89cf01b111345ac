"""The ros2 driver against a robot that shares no code with it."""

import signal
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from observer import Observer
from paths import SUPPORT
from plain_ros_robot import START
from processes import wait_for
from sensor_msgs.msg import JointState
from std_msgs.msg import String

import robot_io

STATION = """
model: topic:/robot_description
devices:
  arm:
    kind: arm
    joints: [yaw, shoulder, elbow]
    hardware: {driver: ros2, topic: /joint_states, command: /forward/commands%s}
  gripper: {kind: gripper, joints: finger, hardware: {connection: arm, command: /hand/%s}}
"""
SENSORS = """
  marker: {kind: pose, hardware: {connection: arm, topic: /mocap/pose}}
  top: {kind: camera, size: [64, 48], rate: 20, hardware: {driver: ros2, topic: /webcam/compressed}}
"""


class Plain(Observer):
    def __init__(self, *arguments):
        super().__init__()
        program = SUPPORT / "plain_ros_robot.py"
        self.process = subprocess.Popen(
            [sys.executable, program, *arguments], stderr=subprocess.DEVNULL
        )
        self.states = self.listen("joint_states", JointState)

    def positions(self, joint):
        return [s.position[s.name.index(joint)] for s in self.states[:] if joint in s.name]

    def wait_until_at(self, **goals):
        def there(joint):
            return self.positions(joint)[-1:] == pytest.approx([goals[joint]], abs=1e-3)

        wait_for(lambda: all(map(there, goals)))

    def misbehave(self, how):
        self.publisher("mischief", String).publish(String(data=how))

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(30)
        super().__exit__()


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_a_robot_with_bad_habits(launch, write):
    file = write("plain.yaml", STATION % ("", "joint_trajectory") + SENSORS)
    with Plain() as plain:
        wait_for(lambda: plain.states)
        station = launch("station", station=file, backend="hardware")
        with robot_io.connect() as robot:
            frame = robot.observe()
            assert frame["arm"].position.tolist() == [0.1, -0.2, 0.3]
            assert frame["arm"].velocity is None
            assert wait_for(lambda: 0 <= robot.observe()["arm"].age < 0.1)
            assert frame["top"].image.mean(axis=(0, 1)) == pytest.approx([200, 50, 20], abs=14)
            assert frame["marker"].linear_velocity == pytest.approx([0.5, 0, 0], abs=0.01)
            assert wait_for(lambda: "has no stamps" in " ".join(station.status()["warnings"]))
            counts = [plain.node.count_publishers(t) for t in ("joint_states", "robot_description")]
            assert counts == [2, 1]  # the robot's own

            station.operator.enable()
            robot.command("arm", position=[0.4, 0.2, 5.0])
            robot.command("gripper", position=0.035)
            plain.wait_until_at(yaw=0.4, shoulder=0.2, elbow=0.8, finger=0.035)
            elbow = plain.positions("elbow")
            assert min(elbow) >= START["elbow"] - 1e-9 and max(elbow) <= 0.8
            assert np.count_nonzero(np.diff(elbow)) > 10  # it would have jumped, if told to

            plain.misbehave("freeze")
            assert "its stamps stand still" in station.wait_for_state("fallback")["reason"]
            plain.misbehave("none")
            wait_for(lambda: not station.status()["devices"]["arm"]["problem"])
            assert station.status()["state"] == "fallback"
            wait_for(lambda: not any(d["problem"] for d in station.status()["devices"].values()))
            station.operator.reset()
            wait_for(lambda: not any(getattr(s, "fault", "") for s in robot.observe().values()))
            station.operator.enable()
            robot.command("arm", position={"yaw": 0.3})
            plain.wait_until_at(yaw=0.3, shoulder=0.2, elbow=0.8, finger=0.035)
        assert station.end() == 0, station.output


@pytest.mark.skipif(
    not (find_spec("control_msgs") and find_spec("controller_manager_msgs")),
    reason="only a ROS installation has control_msgs and controller_manager_msgs",
)
def test_switching_controllers_and_a_gripper_action(launch, write):
    file = write("a.yaml", STATION % (", controller_manager: /controller_manager", "gripper_cmd"))
    with Plain("ros2_control") as plain:
        wait_for(lambda: plain.states)
        station = launch("station", station=file, backend="hardware")
        with robot_io.connect() as robot:

            def enable():
                station.operator.enable()
                robot.sleep(0.5)

            enable()
            robot.command("arm", position=[0.4, 0.2, 0.5])
            robot.command("gripper", position=0.0)
            plain.wait_until_at(yaw=0.4, shoulder=0.2, elbow=0.5, finger=0.01)
            robot.sleep(0.3)
            assert station.status()["state"] == "active"  # a grasp is no fault

            plain.misbehave("protective_stop")
            assert "forward was deactivated" in station.wait_for_state("fallback")["reason"]
            station.operator.reset()
            robot.sleep(0.2)
            enable()
            assert "the robot is stopped" in station.wait_for_state("fallback")["reason"]

            plain.misbehave("none")
            robot.sleep(0.3)
            with pytest.raises(robot_io.StationError):
                station.operator.enable()
            station.operator.reset()
            robot.sleep(0.2)
            enable()
            robot.command("arm", position={"yaw": 0.0})
            robot.command("gripper", position=0.03)
            plain.wait_until_at(yaw=0.0, shoulder=0.2, elbow=0.5, finger=0.03)
        assert station.end() == 0, station.output
