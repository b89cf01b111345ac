"""An owner's first day with a kit: whole stations, against servos that are as they were left."""

import contextlib
import itertools
import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from processes import ROBOT_IO

import robot_io
from robot_io import emulation
from robot_io.emulation.remote import block_at, inject_at, move_at
from robot_io.emulation.serving import wait_for
from robot_io.ipc.run_folder import RunFolder
from robot_io.runtime.emulators import Emulators
from robot_io.station.resolve.load import load_station

pytestmark = pytest.mark.realtime
LONG = pytest.mark.long
SECONDS = float(os.environ.get("ROBOT_IO_TELEOP_SECONDS", 600))
HORNS = {  # so that most joints cross their seams
    "shoulder_pan": 2404,
    "shoulder_lift": 900,
    "elbow_flex": 3300,
    "wrist_flex": 3900,
    "wrist_roll": 1458,
    "gripper": 3600,
}
HOME = (0, -0.6, 0.4, 1.2, 0)
STRETCHED = (0, 1, -1, 0, 0)
LEADER_SPEED = 2.2  # rad/s: a little over the follower's limit


@contextlib.contextmanager
def kit(write, registers):
    """Its emulators outlast each program that is run on it, as real servos do."""
    horns = {joint: {"zero": zero} for joint, zero in HORNS.items()}
    truth = {"hardware": {"emulated": {"supply": 5, "registers": registers, "servos": horns}}}
    devices = json.dumps({"arm": truth, "leader": truth, "wrist": None})
    path = write("truth.yaml", f"extends: so101\ndevices: {devices}")
    station = load_station(str(path), {"": "emulated"})
    parent = Path(tempfile.mkdtemp(prefix="robot_io-"))  # short, for sockets
    emulators = Emulators(station, parent / "emulation")
    try:
        ports = {
            c.devices[0]: wait_for(emulators.folder, c.name)["port"]
            for c in station.connections
            if c.emulated
        }
        wired = {n: {"hardware": {"port": p, "calibration": f"{n}.json"}} for n, p in ports.items()}
        bench = write(
            "bench.yaml", f"extends: so101\ndevices: {json.dumps(wired | {'wrist': None})}"
        )
        yield emulators.folder, station.devices, bench
    finally:
        emulators.stop()
        shutil.rmtree(parent)


def pose(folder, devices, name, position):
    if name == "arm":
        move_at(folder, "arm", position[:5])
        move_at(folder, "gripper", position[5:])
    else:
        hand = emulation.World(folder).by_hand(devices["leader"])
        for step in np.linspace(hand, position, 20):
            hand[:] = step
            time.sleep(0.01)
    time.sleep(0.1)  # a hand takes its time


def calibrate(folder, devices, bench, name):
    low, high = np.array([(j.lower, j.upper) for j in devices["leader"].model_joints]).T
    command = [*ROBOT_IO, "calibrate", "servos", bench, name]
    with subprocess.Popen(command, stdin=-1, stderr=-1, text=True, bufsize=1) as process:
        for prompt, poses in (("middle", []), ("both its ends", [high, low])):
            assert any(prompt in line for line in process.stderr)
            for position in poses:
                pose(folder, devices, name, position)
            process.stdin.write("\n")
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 0, said
    pose(folder, devices, name, [*HOME, 0.6])


def leader_path(seconds, grasp):
    """Each hundredth of a second: the leader's joints, and whether its trigger is pulled."""
    random = np.random.default_rng(0)
    low = (-1.2, -1.2, -1, -0.3, -2)
    high = (1.2, 0.2, 0.4, 1.2, 2)
    goals = itertools.chain.from_iterable(
        (STRETCHED, HOME, *random.uniform(low, high, (4, 5))) for _ in itertools.count()
    )
    position = np.array(HOME, float)
    goal = next(goals)
    for step in range(round(100 * seconds)):
        if np.array_equal(position, goal):
            goal = next(goals)
        position = np.clip(goal, position - LEADER_SPEED / 100, position + LEADER_SPEED / 100)
        yield position, step / 100 % (grasp + 1.5) < grasp + 0.5


def assert_active(robot):
    status = robot.status()
    assert status["state"] == "active", status["reason"]


@pytest.mark.parametrize(
    ("registers", "seconds", "grasp"),
    [
        pytest.param("lerobot", 3.5, 2.7, marks=LONG),
        pytest.param("factory", SECONDS, 10, marks=[LONG, pytest.mark.timeout(SECONDS + 200)]),
        pytest.param("lerobot", SECONDS, 10, marks=[LONG, pytest.mark.timeout(SECONDS + 200)]),
    ],
)
def test_an_so101_kit_is_calibrated_and_teleoperated_and_stops_only_for_a_jam(
    write, tmp_path, monkeypatch, registers, seconds, grasp
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))  # where a stop on hardware is latched
    with kit(write, registers) as (folder, devices, bench):
        for name in ("arm", "leader"):
            calibrate(folder, devices, bench, name)
        world = emulation.World(folder)
        arm = world.joints(devices["arm"].joints)
        jaw = world.joints(["gripper"])
        hand = world.by_hand(devices["leader"])
        inject_at(folder, "arm", "warm", 55, None)  # so that a glitch would pass the limit
        if seconds < 60:  # too short to meet one at the real rate
            inject_at(folder, "arm", "glitch", 5, None)
        with robot_io.start(bench, backend="hardware", teleop=True, enable=False) as robot:
            robot.enable()
            began = time.monotonic()
            speeds = []
            grips = []
            for step, (position, is_pulled) in enumerate(leader_path(seconds, grasp)):
                hand[:5] = position
                hand[5] = np.clip(-0.17 if is_pulled else 0.8, hand[5] - 0.04, hand[5] + 0.04)
                jaw.block(is_pulled and jaw.position[0] < 0.45)  # an object between the fingers
                speeds.append(np.abs(arm.velocity).max())
                if is_pulled and jaw.blocked[0]:
                    grips.append(-jaw.effort[0])
                if step % 25 == 0:
                    assert_active(robot)
                time.sleep(max(began + step / 100 - time.monotonic(), 0))
            assert_active(robot)
            assert np.median(speeds) > 1.5
            assert np.percentile(grips, 15) > 0.95

            def swing(pan):
                hand[:5] = np.clip((pan, *HOME[1:]), hand[:5] - 0.022, hand[:5] + 0.022)
                time.sleep(0.01)

            while arm.position[0] > -0.9:
                swing(-1.2)
            while arm.position[0] < -0.3:
                swing(1.8)
            assert_active(robot)
            block_at(folder, "arm", "shoulder_pan")
            blocked = time.monotonic()
            while robot.status()["state"] == "active":
                assert time.monotonic() - blocked < 0.5
                swing(1.8)
            assert "shoulder_pan" in robot.status()["reason"]
            print(f"The jam stopped it after {time.monotonic() - blocked:.2f} s.")


@LONG
@pytest.mark.parametrize("turns", [1, -1])
@pytest.mark.parametrize(
    ("robot", "file"),
    [
        ("so101", "new/so_follower_a"),
        ("so101", "new/so101_follower_b"),
        ("so101", "new/so_leader_a"),
        ("so101", "old/so100_follower"),
        ("so101", "old/so101_leader"),
        ("koch", "new/omx_follower_dynamixel"),
        ("koch", "old/koch_follower"),
        ("koch", "old/koch_leader"),
        ("aloha", "old/aloha_left_follower"),
    ],
)
def test_enabling_moves_no_joint_that_was_turned_through_its_seam(write, data, robot, file, turns):
    devices = load_station(robot).devices
    kept = [d for d in devices.values() if d.actuated and not d.name.startswith("right")]
    joints = [joint for device in kept for joint in device.joints]
    wound = {joint: {"turns": turns * (-1) ** index} for index, joint in enumerate(joints)}
    hardware = {
        "calibration": str(data / f"lerobot_calibration/{file}.json"),
        "emulated": {"registers": "lerobot", "servos": wound},
    }
    changes = {name: None for name, device in devices.items() if not device.actuated}
    changes[kept[0].name] = {"hardware": hardware}
    path = write("s.yaml", f"extends: {robot}\ndevices: {json.dumps(changes)}")
    with robot_io.start(path, backend="emulated", enable=False) as station:
        truth = emulation.World(RunFolder.find_one(None).path / "emulation").joints(joints)
        before = truth.position
        farthest = 0
        station.enable()
        for _ in range(100):
            station.sleep(0.01)
            farthest = np.maximum(farthest, np.abs(truth.position - before))
        assert_active(station)
        assert truth.powered.all()
    per_radian = [0.036 if j.slides else 1 for device in kept for j in device.model_joints]
    print(file, "degrees moved:", np.degrees(farthest / per_radian).round(2))
    assert (farthest / per_radian).max() < math.radians(2)
