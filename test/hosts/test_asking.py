"""What counts as asking for the network, and that the network then works."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from lone_computer import SOURCED_ROS, LoneComputer
from paths import PYTHONPATH, SUPPORT

from robot_io import InputError
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.transport.ros import discovery
from robot_io.transport.ros.discovery import LOCALHOST_ONLY, NETWORK, PROFILE, RANGE, STATIC_PEERS

LISTEN = """
from observer import Observer
print(Observer().status("active").state)
"""
STALENESS = """
import robot_io
frame = robot_io.connect().observe()
print([frame[device].stale for device in ("ft", "legs")])
"""
FAR_DEVICES = """
extends: g1
model: {data}/policy_g1/scene_mjx_feetonly_flat_terrain.xml
devices:
  legs: {{hardware: {{interface: cable}}}}
  ft: {{kind: force_torque, site: imu_in_pelvis, hardware: {{driver: ati, host: 10.78.0.2}}}}
"""


@pytest.fixture
def environment(monkeypatch):
    for name in (RANGE, PROFILE, STATIC_PEERS, "ROS_DISCOVERY_SERVER", "ROS_DISTRO"):
        monkeypatch.delenv(name, raising=False)

    def change(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return change


@pytest.mark.parametrize(
    ("variables", "opener", "chosen"),
    [
        ({}, "", "LOCALHOST"),
        ({RANGE: "LOCALHOST"}, "", "LOCALHOST"),
        ({RANGE: "OFF"}, "", "OFF"),
        ({RANGE: "subnet"}, "", "LOCALHOST"),
        ({NETWORK: "off"}, "", "LOCALHOST"),
        (SOURCED_ROS, "", "LOCALHOST"),
        ({RANGE: "SUBNET", STATIC_PEERS: "a", LOCALHOST_ONLY: "1"}, "", "LOCALHOST"),
        ({RANGE: "SUBNET"}, RANGE, "SUBNET"),
        (SOURCED_ROS | {RANGE: "SYSTEM_DEFAULT"}, RANGE, "SYSTEM_DEFAULT"),
        ({NETWORK: "on"}, NETWORK, "SUBNET"),
        (SOURCED_ROS | {NETWORK: "on"}, NETWORK, "SUBNET"),
        (SOURCED_ROS | {PROFILE: "a.xml"}, PROFILE, "SUBNET"),
        ({STATIC_PEERS: "a"}, STATIC_PEERS, "LOCALHOST"),
    ],
)
def test_what_counts_as_asking(environment, variables, opener, chosen):
    environment(variables)
    assert (discovery.opened_by(), discovery.chosen_range()) == (opener, chosen)
    before = dict(os.environ)
    with discovery.as_chosen():
        assert os.environ[RANGE] == chosen
    assert dict(os.environ) == before


def test_a_launch_says_that_its_graph_is_open_and_refuses_a_misspelt_switch(environment):
    arguments = parse_arguments({"station": "so101"})
    assert not any("opens the ROS graph" in note for note in make_plan(arguments).station.notes)
    environment({NETWORK: "on"})
    assert f"{NETWORK} opens the ROS graph" in make_plan(arguments).station.notes[-1]
    environment({NETWORK: "of"})
    with pytest.raises(InputError, match="must be on or off"):
        make_plan(arguments)


@pytest.fixture
def computers(tmp_path):
    """Ours at 10.78.0.1 and another at 10.78.0.2, with a cable between them."""
    for name in ("ours", "other"):
        (tmp_path / name).mkdir()
    with (
        contextlib.closing(LoneComputer(tmp_path / "ours")) as ours,
        contextlib.closing(LoneComputer(tmp_path / "other")) as other,
    ):
        ends = f"name cable type veth peer name cable netns {other.pid}"
        subprocess.run([*ours.prefix, "ip", "link", "add", *ends.split()], check=True)
        for number, computer in enumerate((ours, other), 1):
            setup = f"ip address add 10.78.0.{number}/24 dev cable && ip link set cable up"
            subprocess.run([*computer.prefix, "sh", "-c", setup], check=True)
        yield ours, other


@pytest.mark.long
@pytest.mark.realtime
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (SOURCED_ROS | {NETWORK: "on"}, {}),
        ({STATIC_PEERS: "10.78.0.2"}, {RANGE: "LOCALHOST", STATIC_PEERS: "10.78.0.1"}),
    ],
)
def test_once_asked_another_computer_hears_the_robot_and_no_node_shares_memory(
    computers, blind_so101, ours, theirs
):
    here, there = computers
    here.launch("station", f"station:={blind_so101}", **ours)
    assert "active" in there.python(LISTEN, PYTHONPATH=PYTHONPATH, **theirs)
    assert list(Path(f"/proc/{here.pid}/root/dev/shm").glob("robot_io_*"))
    assert list(Path(f"/proc/{here.pid}/root/dev/shm").glob("fastrtps_*")) == []


@pytest.mark.long
@pytest.mark.realtime
def test_a_g1_and_a_force_sensor_at_the_users_addresses_need_no_more_asking(computers, write, data):
    here, there = computers
    station = write("a.yaml", FAR_DEVICES.format(data=data))
    there.run_until("offered", sys.executable, SUPPORT / "far_devices.py", station)
    here.launch("station", f"station:={station}", "backend:=hardware")
    assert "[False, False]" in here.python(STALENESS)
