"""Nothing listens beyond loopback until the user asks, by the kernel's own list of sockets."""

import contextlib
import sys
from pathlib import Path

import pytest
from lone_computer import SOURCED_ROS, LoneComputer
from paths import PYTHONPATH, ROOT, SUPPORT
from processes import run_json

from robot_io.bench.figures import node_processes
from robot_io.transport.ros.dds import has_large_buffers

pytestmark = pytest.mark.realtime
STATIONS = sorted(path.stem for path in (ROOT / "config/stations").iterdir())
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
DRIVER_ALONE = """
from processes import wait_for
from sensor_msgs.msg import Image
from robot_io_drivers.ros2.session import Session
session, images = Session("alone"), []
session.spun.create_subscription(Image, "/camera/image_raw", images.append, 10)
session.start()
wait_for(lambda: len(images) > 3)
"""
RECORD = """
import robot_io
robot = robot_io.connect()
robot.sleep(4)
print(robot.stop_episode())
"""
ON_DASK = """
from distributed import LocalCluster
from robot_io.datasets.workers import _dask
own = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
cluster = LocalCluster(n_workers=1, processes=False, **own)
connection = _dask(cluster.scheduler_address)
assert connection.__enter__().submit(abs, -1).result() == 1
"""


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
def test_another_nodes_images_arrive_on_loopback(computer, write, transport, their_range, qos):
    script = SUPPORT / "ros_camera.py"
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


@pytest.mark.long
@pytest.mark.parametrize(
    "variables", [{"ROS_LOCALHOST_ONLY": "1"}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}]
)
def test_narrower_settings_of_ros_stay_on_loopback_too(computer, blind_so101, variables):
    computer.launch("station", f"station:={blind_so101}", **variables)
    assert computer.open_sockets() == []


@pytest.mark.long
@pytest.mark.parametrize("their_range", ["SUBNET", "LOCALHOST"])
def test_the_ros2_driver_stays_on_loopback_outside_a_launch(computer, their_range):
    script = SUPPORT / "ros_camera.py"
    qos = "reliable"  # with DDS's default buffers, best effort can lose every image
    camera, _ = computer.start(
        sys.executable, script, qos, ROS_AUTOMATIC_DISCOVERY_RANGE=their_range
    )
    computer.python(DRIVER_ALONE, PYTHONPATH=PYTHONPATH, **SOURCED_ROS)
    assert computer.open_sockets(but=camera) == []


@pytest.mark.long
def test_another_nodes_images_are_recorded_without_dds_shared_memory(computer, write, tmp_path):
    if not has_large_buffers():
        pytest.skip("net.core.rmem_max is under 4 MB")
    camera, _ = computer.start(sys.executable, SUPPORT / "ros_camera.py")
    topics = "recording: {topics: {/camera/image_raw: sensor_msgs/msg/Image}}"
    station = write("a.yaml", f"extends: so101\ndevices: {{wrist: null}}\n{topics}")
    launch = computer.launch("station", f"station:={station}", f"record:={tmp_path}/episodes")
    maps = Path(f"/proc/{node_processes(launch.pid)['synchronizer']}/maps").read_text()
    assert "/dev/shm/robot_io" in maps and "/dev/shm/fastrtps" not in maps
    folder = computer.python(RECORD).split()[-2]
    pictures = run_json("inspect", folder)["topics"]["/camera/image_raw"]
    assert pictures["count"] > 35 and not pictures["dropped"]
    assert computer.open_sockets(but=camera) == []


@pytest.mark.long
def test_an_evaluation_on_dask_listens_nowhere(computer):
    computer.python(ON_DASK)
    assert computer.open_sockets() == []
