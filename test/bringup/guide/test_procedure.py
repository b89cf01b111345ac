"""`robot-io bringup`, as an owner runs it, on emulators that are set up truly or wrongly."""

import json
import signal
import subprocess

import pytest
import yaml
from processes import ROBOT_IO

from robot_io.conformance import Replay
from robot_io.ipc.run_folder import RunFolder
from robot_io.station.resolve.files import config_folder
from robot_io.station.resolve.load import load_station

pytestmark = [pytest.mark.realtime, pytest.mark.station]
BUILT_IN = sorted(path.stem for path in config_folder().glob("stations/*.yaml"))


def so101(write, truth="{}", more="leader: null"):
    arm = f"arm: {{hardware: {{port: /dev/null/arm, emulated: {truth}}}}}"
    return write("bench.yaml", f"extends: so101\ndevices: {{{arm}, wrist: null, {more}}}")


def command(station, out):
    return [*ROBOT_IO, "bringup", station, "--out", out, "--backend", "emulated", "--yes", "--json"]


def rehearse(station, out):
    result = subprocess.run(command(station, out), capture_output=True, text=True, timeout=900)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["passed"] else 1)
    return report


def problems(report):
    return {s["name"]: " ".join(s["problems"]) for s in report["steps"] if s["result"] == "failed"}


def step(report, name):
    return next(step for step in report["steps"] if step["name"] == name)


def was_powered(report, out):
    return step(report, "power on")["result"] != "not run" or any(out.glob("wire/*-powered"))


@pytest.mark.long
def test_a_healthy_so101_passes(write, tmp_path):
    out = tmp_path / "out"
    report = rehearse(so101(write), out)
    assert problems(report) == {} and report["passed"]
    assert all(step["passed"] is True for step in report["steps"])
    names = [step["name"] for step in report["steps"]]
    checks = ["identity", "supply", "rate", "direction", "zero", "motion", "lag and sag", "e-stop"]
    places = [names.index(f"arm: {check}") for check in [*checks, "watchdog"]]
    assert places == sorted(places) and places[4] < names.index("power on") < places[5]

    found = load_station(str(out / "station.yaml"), {"": "emulated"}).devices["arm"]
    gentle = load_station(str(out / "gentle.yaml"), {"": "emulated"}).devices["arm"].limits
    assert all(50 < row["lag (ms)"] < 300 for row in step(report, "arm: lag and sag")["measured"])
    assert found.actuation_latency == 0  # its lag is that of a soft servo, which policies know
    assert max(high - low for low, high in zip(gentle.lower, gentle.upper, strict=True)) < 0.4
    assert max(gentle.velocity) < 0.27
    assert all(low < 0.6 * own for low, own in zip(gentle.effort, found.limits.effort, strict=True))
    assert [path.parent.name for path in sorted(out.glob("wire/*/*"))] == [
        "1-unpowered",
        "2-powered",
    ]
    with Replay(out / "station.yaml", "arm", next(out.glob("wire/1-*/*"))) as replay:
        replay.tick()
        assert replay.samples[0].position[0] == pytest.approx(0, abs=0.02)


def test_it_finds_a_reversed_joint_a_wrong_zero_and_a_weak_supply_and_resumes(write, tmp_path):
    servos = "{elbow_flex: {sign: -1, offset: 0}, wrist_flex: {offset: 0.3}}"
    station = so101(write, f"{{supply: 4.3, servos: {servos}}}")
    out = tmp_path / "out"
    report = rehearse(station, out)
    found = problems(report)
    assert list(found) == ["arm: supply", "arm: direction", "arm: zero"]
    assert "too weak" in found["arm: supply"] and "4.3 V" in found["arm: supply"]
    assert found["arm: direction"].startswith("elbow_flex is reversed")
    assert found["arm: zero"].startswith("wrist_flex has a wrong zero")
    assert not report["passed"] and not was_powered(report, out)
    corrections = yaml.safe_load((out / "station.yaml").read_text())["devices"]["arm"]["hardware"]
    offset = pytest.approx(0.3, abs=0.04)
    assert corrections == {"servos": {"elbow_flex": {"sign": -1}, "wrist_flex": {"offset": offset}}}

    report = rehearse(station, out)
    assert list(problems(report)) == ["arm: supply"] and not was_powered(report, out)
    assert step(report, "arm: direction")["passed"] and step(report, "arm: zero")["passed"]
    assert [s["name"] for s in report["steps"] if s["resumed"]] == [
        "gripper: direction",
        "gripper: zero",
    ]


@pytest.mark.long
def test_it_finds_swapped_ports(write, tmp_path):
    station = so101(write, "{swapped_with: leader}", "leader: {hardware: {port: /dev/null/leader}}")
    out = tmp_path / "out"
    report = rehearse(station, out)
    assert "you moved arm, and leader read it" in problems(report)["arm: port"]
    assert step(report, "arm: direction")["passed"] is False and not was_powered(report, out)
    devices = yaml.safe_load((out / "station.yaml").read_text())["devices"]
    assert devices["arm"]["hardware"] == {"port": "/dev/null/leader"}
    assert devices["leader"]["hardware"] == {"port": "/dev/null/arm"}


@pytest.mark.long
@pytest.mark.timeout(1000)
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_station_passes(name, write, tmp_path, request):
    station = name
    if name == "g1":  # its own model is a download
        model = request.getfixturevalue("data") / "policy_g1/scene_mjx_feetonly_flat_terrain.xml"
        station = write("g1.yaml", f"extends: g1\nmodel: {model}")
    report = rehearse(station, tmp_path / "out")
    assert problems(report) == {} and report["passed"]
    assert step(report, "power on")["passed"]


@pytest.mark.long
def test_a_ros_robot_is_checked_by_eye_and_no_step_by_hand_is_claimed(write, tmp_path):
    arm = "{driver: ros2, topic: /joint_states, command: /arm_controller/joint_trajectory}"
    absent = "gripper: null, wrist: null, wrist_ft: null"
    station = write("a.yaml", f"extends: ur5e\ndevices: {{arm: {{hardware: {arm}}}, {absent}}}")
    report = rehearse(station, tmp_path / "out")
    assert problems(report) == {} and report["passed"]
    names = {step["name"] for step in report["steps"]}
    assert {"arm: pose, by eye", "arm: motion"} <= names
    assert not {"arm: direction", "arm: zero", "arm: supply"} & names
    assert "The supply of arm: it does not say." in report["not_checked"]


@pytest.mark.long
def test_ctrl_c_in_a_move_leaves_nothing_running_and_can_be_resumed(write, tmp_path):
    station = so101(write)
    out = tmp_path / "out"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(station, out), **pipes) as process:
        assert any("shoulder_lift" in line and "will move" in line for line in process.stderr)
        run = RunFolder.find_one(f"bringup_{process.pid}")
        for _ in range(2):
            process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 130 and not run.path.exists()
    assert not report["passed"] and not report["finished"]
    assert step(report, "arm: motion")["result"] == "not run"
    assert "not finished" in (out / "report.html").read_text()
    report = rehearse(out / "station.yaml", out)
    assert report["passed"] and step(report, "arm: direction")["resumed"]
    assert not step(report, "arm: motion")["resumed"]
