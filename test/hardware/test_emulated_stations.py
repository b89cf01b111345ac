"""Whole stations on their real drivers, each node and emulator in its own process."""

import mujoco
import numpy as np
import pytest
from processes import run, run_json, wait_for
from servo_benches import TICK

import robot_io
from robot_io import emulation
from robot_io.hal import Connection, Setpoint
from robot_io.ipc.run_folder import RunFolder
from robot_io.station.resolve.load import load_station
from robot_io.transport import streams
from robot_io_drivers.mujoco.driver import MujocoDriver

pytestmark = pytest.mark.realtime
ALOHA_EXTRAS = ["top", *(f"{s}_{d}" for s in ("left", "right") for d in ("wrist", "ft", "leader"))]
EXTRAS = {
    "so101": ["wrist", "leader"],
    "koch": ["wrist", "leader"],
    "aloha": ALOHA_EXTRAS,
    "leap": [],
}
BUS_DELAY = 10_000_000
"""Nanoseconds: a write and a read of the longest bus, and a step of the world."""
TICKS_APART = {"so101": 20, "koch": 32, "aloha": 80, "leap": 28}
"""`sim` lacks an SO-101's profile and a Koch's D gain, and has stiff servos for the other two."""


def bare(write, name):
    removed = ", ".join(f"{device}: null" for device in EXTRAS[name])
    return write("bare.yaml", f"extends: {name}\nscene: null\ndevices: {{{removed}}}")


def world():
    return emulation.World(RunFolder.find_one(None).path / "emulation")


def out_and_back(robot):
    """For each actuated device, what it was sent and what it measured."""
    actuated = [d for d in robot.devices.values() if d.actuated]
    bus = robot._session.bus
    inputs = {
        d.name: [bus.subscriber(s) for s in (streams.sent(d), streams.measured_by(d)[0])]
        for d in actuated
    }
    received = {name: ([], []) for name in inputs}
    robot.enable()  # only now, so that every setpoint is received
    for step in (0, -0.25, 0):
        assert robot.status()["state"] == "active", robot.status()["reason"]
        for device in actuated:
            scale = np.array([0.05 if joint.slides else 1 for joint in device.model_joints])
            robot.command(device.name, position=device.home + step * scale)
        for _ in range(35):
            robot.sleep(0.02)
            for name, subscribers in inputs.items():
                for log, subscriber in zip(received[name], subscribers, strict=True):
                    log += subscriber.receive()
    assert robot.status()["state"] == "active", robot.status()["reason"]
    return received


def simulate(path, received):
    """The same setpoints at the same times, in the simulator. Positions every 2 ms."""
    station = load_station(str(path))
    connection = Connection(
        devices=tuple(station.actuated), options={}, emit=None, model=station.model, lockstep=True
    )
    driver = MujocoDriver(connection)
    driver.open()
    writes = sorted(
        ((c.stamp, name, c) for name, (sent, _) in received.items() for c in sent),
        key=lambda w: w[0],
    )
    times = np.arange(writes[0][0] - 10**9, writes[-1][0] + 10**8, 2_000_000)
    tracks = {name: [] for name in received}
    for now in times.tolist():
        while writes and writes[0][0] <= now:
            _, name, sent = writes.pop(0)
            setpoint = Setpoint(mode="position", position=sent.position, velocity=sent.velocity)
            driver.write(station.devices[name], setpoint, now)
        for name, track in tracks.items():
            track.append(driver.read(station.devices[name], now)[0].position)
    return times, {name: np.array(track) for name, track in tracks.items()}


@pytest.mark.parametrize(
    "name",
    ["so101", *(pytest.param(name, marks=pytest.mark.long) for name in ("koch", "aloha", "leap"))],
)
def test_sim_and_emulated_agree_but_for_the_lag_that_sim_leaves_out(write, name):
    path = bare(write, name)
    with robot_io.start(path, backend="emulated", enable=False) as robot:
        received = out_and_back(robot)
        devices = robot.devices
    times, tracks = simulate(path, received)
    for device, (_, states) in received.items():
        tick = [0.036 / 653 if joint.slides else TICK for joint in devices[device].model_joints]
        counts = np.round(tracks[device] / tick)
        errors = []
        for state in states:
            near = counts[np.abs(times - state.stamp) <= BUS_DELAY]
            read = state.position / tick
            errors.append(np.abs(read - np.clip(read, near.min(0), near.max(0))).max().round())
        assert np.ptp([state.position / tick for state in states], axis=0).min() > 50
        print(name, device, "ticks apart (p50, p95, most):", np.percentile(errors, [50, 95, 100]))
        assert np.percentile(errors, 95) <= TICKS_APART[name]  # the rest are this computer's stalls


def test_the_demo_policy_runs_and_a_broken_bus_ends_in_a_named_hold(write, launch, tmp_path):
    station = launch(
        "policy",
        station=write("s.yaml", "extends: so101\ndevices: {wrist: {size: [160, 120]}}"),
        policy="so101_pick",
        backend="emulated",
        record=tmp_path / "runs",
    )
    emulation.inject("arm", "drop", 200)
    truth = world()
    cube = load_station("so101").model().body("cube").jntadr[0]
    height = load_station("so101").model().jnt_qposadr[cube] + 2
    wait_for(lambda: truth._state["qpos"][height] > 0.04 or station.status()["state"] != "active")
    status = station.status()
    assert status["state"] == "active", status["reason"]
    assert status["devices"]["arm"]["dropped"]["failed_reads"] > 0

    assert run("emulate", "fault", "arm", "silence").returncode == 0
    station.wait_for_state("fallback")
    wait_for(lambda: "no servo answers" in station.status()["devices"]["arm"]["problem"])
    emulation.inject("arm", "none")
    arm = truth.joints(["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex"])
    wait_for(lambda: np.abs(arm.velocity).max() < 0.01)
    held = arm.position
    wait_for(lambda: station.status()["devices"]["arm"]["rate"] > 80)
    assert station.status()["state"] == "fallback"
    station.operator.reset()
    assert arm.position == pytest.approx(held, abs=0.005)
    assert station.end() == 0
    assert run_json("inspect", tmp_path / "runs/episode_000000")["topics"]


def test_aloha_arms_in_their_own_processes_keep_apart(write):
    path = bare(write, "aloha")
    model = load_station(str(path)).model()
    data = mujoco.MjData(model)

    def gap(qpos):
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        left, right = (
            np.flatnonzero(model.body_rootid[model.geom_bodyid] == model.body_rootid[body])
            for body in (model.joint(f"{side}_waist").bodyid[0] for side in ("left", "right"))
        )
        return min(mujoco.mj_geomDistance(model, data, a, b, 1, None) for a in left for b in right)

    reach = np.array([0, 0.2, -0.2, 0, 0, 0])
    unfiltered = model.key_qpos[0].copy()
    for side in ("left", "right"):
        start = model.joint(f"{side}_waist").qposadr[0]
        unfiltered[start : start + 6] = reach
    assert gap(unfiltered) < -0.01
    random = np.random.default_rng(0)
    poses = []
    with robot_io.start(path, backend="emulated") as robot:
        truth = world()
        for spread in (0, 0.25, 0.25):
            assert robot.status()["state"] == "active", robot.status()["reason"]
            for side in ("left", "right"):
                robot.command(side, position=reach + random.uniform(-spread, spread, 6))
            for _ in range(75):
                robot.sleep(0.02)
                poses.append(truth._state["qpos"].copy())
        assert robot.status()["state"] == "active", robot.status()["reason"]
    gaps = [gap(qpos) for qpos in poses]
    assert 0 < min(gaps) < 0.1


def test_hardware_with_nothing_plugged_in_names_all_that_is_missing(write, tmp_path):
    result = run("launch", "station", "station:=aloha", "backend:=hardware")
    assert result.returncode == 2
    assert all(f"devices.{name}.hardware" in result.stderr for name in ("left", "right", "top"))
    devices = {name: {"hardware": {"port": f"no_{name}"}} for name in ("arm", "leader", "wrist")}
    path = write("s.yaml", f"extends: so101\ndevices: {devices}")
    result = run("launch", "station", f"station:={path}", "backend:=hardware")
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert all(f"{tmp_path}/no_{name}" in result.stderr for name in devices), result.stderr
