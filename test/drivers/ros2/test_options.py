"""Station files with ros2 devices, and the published description."""

import re

import pytest
from paths import ROOT
from plain_ros_robot import URDF

from robot_io import InputError
from robot_io.station.resolve.load import load_station
from robot_io.station.resolve.ros_robot import check_names
from robot_io_drivers.ros2.options import Ros2Options, resolve

USUAL = "topic: /joint_states, command: /forward/commands"


@pytest.fixture
def load(write):
    def load(hardware=USUAL, backend="hardware", more="", urdf=URDF):
        write("plain.urdf", urdf)
        arm = f"{{kind: arm, hardware: {{driver: ros2, {hardware}}}}}"
        text = f"model: plain.urdf\ndevices: {{arm: {arm}}}\n{more}"
        return load_station(str(write("a.yaml", text)), {"": backend})

    return load


@pytest.mark.parametrize(
    ("hardware", "complaint"),
    [
        ("command: /forward/commands", "needs `topic`"),
        ("topic: /joint_states", "needs `command`"),
        ("topic: joint states", "ROS name in full"),
        ("topic: /joint_states, command: /go", "needs `interface`"),
        ("topic: /joint_states, command: /hand/gripper_cmd", "moves one joint"),
        (USUAL + ", order: [yaw]", "`order` must name each"),
        (USUAL + ", joints: {elbw: x}", 'Did you mean "elbow"'),
        (USUAL + ", joints: {elbow: yaw}", "two joints one name"),
        (USUAL + ", joints: {elbow: {name: x, scale: 0}}", "zero"),
    ],
)
def test_bad_options(load, hardware, complaint):
    with pytest.raises(InputError, match=f"a.yaml:2: .*{complaint}"):
        load(hardware)


def test_a_rehearsal_has_none_of_the_real_names(load):
    station = load(USUAL + ", controller_manager: /controller_manager", "emulated")
    devices = [station.devices["arm"]]
    block = station.connections[0].options["arm"]
    with pytest.raises(RuntimeError, match="needs `topic`"):
        resolve(devices, {"arm": Ros2Options(**block)})
    own = resolve(devices, {"arm": Ros2Options(**block, prefix="/other")})["arm"]
    assert all(n.startswith("/other/") for n in (own.topic, own.command, own.controller_manager))
    assert not (station.publish_joint_states or station.publish_tf or station.description.urdf)


@pytest.mark.parametrize(
    ("hardware", "more"),
    [
        (USUAL, "publish: {joint_states: true}"),
        ("topic: /arm/joint_states, command: /forward/commands", ""),
        ("topic: /joint_states, command: /arm/joint_trajectory", ""),
    ],
)
def test_the_stations_own_topics_are_refused(load, hardware, more):
    station = load(hardware, more=more)
    with pytest.raises(InputError, match="own topic"):
        check_names(station, "")
    check_names(station, "cell")


def test_rviz_can_find_the_meshes(load, write):
    mesh = write("meshes/base.dae", "")
    visuals = "".join(
        f'<visual><geometry><mesh filename="{name}"/></geometry></visual>'
        for name in ("meshes/base.dae", "package://unbuilt/meshes/base.dae", "package://far/a.dae")
    )
    urdf = URDF.replace('<link name="base"/>', f'<link name="base">{visuals}</link>')
    found = re.findall('filename="(.*?)"', load(backend="sim", urdf=urdf).description.urdf)
    assert found == [f"file://{mesh}", f"file://{mesh}", "package://far/a.dae"]
    assert not load(backend="sim", more="publish: {robot_description: false}").description.urdf


def test_the_manuals_station(write):
    manual = (ROOT / "docs/ros2.md").read_text()
    text = re.search("```yaml\n(.*?)```", manual, re.DOTALL)[1]
    text = text.replace("model: topic:/robot_description", "extends: ur5e")
    text = text.replace("robotiq_85_left_knuckle_joint", "gripper").replace("tool0", "gripper_link")
    station = load_station(str(write("ur.yaml", text + "  wrist: null\n")), {"": "hardware"})
    assert [connection.driver for connection in station.connections] == ["ros2", "ros2"]
