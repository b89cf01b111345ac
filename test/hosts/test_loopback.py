"""Nothing listens beyond loopback until the user asks, by the kernel's own list of sockets."""

import contextlib
import sys
from pathlib import Path

import pytest
from lone_computer import LoneComputer

pytestmark = pytest.mark.realtime
STATIONS = sorted(path.stem for path in (Path(__file__).parents[2] / "config/stations").iterdir())
ROS_CAMERA = """
devices:
  top:
    kind: camera
    size: [640, 480]
    rate: 10
    hardware: {driver: ros2, topic: /camera/image_raw}
"""
LOOK = """
import robot_io
robot = robot_io.connect()
stamps = set()
while len(stamps) < 5:
    if top := robot.observe().get("top"):
        stamps.add(top.stamp)
    robot.sleep(0.02)
print(top.image[-1, -1].tolist())
"""
SOURCED_ROS = {"ROS_DISTRO": "jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
"""What the setup script of a ROS installation exports."""


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.fixture
def computer(tmp_path):
    with contextlib.closing(LoneComputer(tmp_path)) as computer:
        yield computer


@pytest.mark.long
@pytest.mark.parametrize("backend", ["sim", "emulated"])
@pytest.mark.parametrize("station", STATIONS)
def test_a_built_in_station_stays_on_loopback(computer, station, backend, tmp_path, request):
    if station == "g1":  # its own model is a download
        model = request.getfixturevalue("data") / "policy_g1/scene_mjx_feetonly_flat_terrain.xml"
        station = tmp_path / "a.yaml"
        station.write_text(f"extends: g1\nmodel: {model}\n")
    arguments = f"station:={station}", f"backend:={backend}", f"record:={tmp_path}/episodes"
    computer.launch("station", *arguments, "console:=on")
    assert computer.open_sockets() == []
    assert computer.sent_packets() == []


def test_teleoperation_with_a_camera_and_others_topics_stays_on_loopback(computer, write, tmp_path):
    topics = "recording: {topics: {/chatter: std_msgs/msg/String}}"
    station = write("a.yaml", f"extends: so101\ndevices: {{wrist: {{size: [64, 48]}}}}\n{topics}")
    arguments = f"station:={station}", "backend:=emulated", f"record:={tmp_path}/episodes"
    computer.launch("teleop", *arguments, **SOURCED_ROS)
    assert computer.open_sockets() == []
    assert computer.sent_packets() == []


@pytest.mark.parametrize(
    ("transport", "their_range", "qos"),
    [
        ("ros", "SUBNET", "reliable"),
        long("shm", "SUBNET", "best effort"),
        long("shm", "LOCALHOST", "reliable"),
        long("shm", "LOCALHOST", "best effort"),
    ],
)
def test_another_nodes_pictures_arrive_on_loopback(computer, write, transport, their_range, qos):
    script = Path(__file__).with_name("ros_camera.py")
    camera, _ = computer.start(
        sys.executable, script, qos, ROS_AUTOMATIC_DISCOVERY_RANGE=their_range
    )
    station = write("a.yaml", ROS_CAMERA)
    computer.launch(
        "station", f"station:={station}", "backend:=hardware", f"transport:={transport}"
    )
    assert "[10, 120, 250]" in computer.python(LOOK)
    assert computer.open_sockets(but=camera) == []
    assert computer.open_sockets()  # the other node's, which shows that they would be seen
