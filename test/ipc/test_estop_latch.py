"""On hardware an e-stop stays with the robot until `reset`."""

import os
import shutil
import signal
from types import SimpleNamespace

import pytest
from processes import is_running, run, wait_for
from wired_button import Button

from robot_io import InputError
from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.runtime.planning.robot_names import robot_names
from robot_io.station.resolve.load import load_station

MODEL = '<mujoco><worldbody><body><joint name="j" range="-90 90"/><geom size="0.1"/></body>'


@pytest.fixture
def station(write):
    write("model.xml", MODEL + "</worldbody></mujoco>")

    def station(hardware, name="arm"):
        keys = f"kind: arm, limits: {{velocity: 1}}, hardware: {hardware}"
        return write(f"{name}.yaml", f"model: model.xml\ndevices:\n  {name}: {{{keys}}}")

    return station


def test_the_latch_outlives_a_killed_launch_under_any_name_until_reset(launch, station):
    arguments = {"backend": "hardware", "enable": "true"}
    first = launch("station", station=station("{driver: synthetic}"), **arguments)
    assert run("estop", "-n", "/").returncode == 0
    nodes = first.nodes().values()
    os.killpg(first.process.pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, nodes)))
    shutil.rmtree(first.run.path, ignore_errors=True)  # as a reboot does

    renamed = station("{driver: synthetic}", name="renamed")
    second = launch("station", station=renamed, namespace="other", **arguments)
    assert second.status()["state"] == "estopped"
    wait_for(lambda: "Not enabled: The station is e-stopped; reset it first." in second.output)
    assert "`robot-io estop` was run" in second.output
    second.operator.reset()
    assert second.end() == 0

    launch("station", station=renamed, **arguments).wait_for_state("active")


def test_a_stop_button_says_when_its_stop_cannot_be_stored(launch, station, latches):
    button = Button()
    try:
        path = station("{driver: synthetic}")
        path.write_text(f"{path.read_text()}\nstop_button: {{port: {button.port}}}")
        running = launch("station", station=path, backend="hardware", enable="true")
        running.wait_for_state("active")
        latches.rmdir()
        button.answer = lambda _: b""
        wait_for(lambda: "[warning] The e-stop could not be stored" in running.output)
        assert sum("could not be stored" in text for text in running.status()["warnings"]) == 1
    finally:
        button.unplug()


def names(path, backends=None):
    station = load_station(str(path), backends or {"": "hardware"})
    return set(robot_names(Plan(station=station)))


def test_only_real_robots_have_a_lasting_latch(station):
    path = station("{driver: synthetic}")
    assert names(path) and not names(path, {"": "sim"})
    assert not names("koch", {"": "emulated"})


def test_a_robot_is_known_by_its_address_however_that_is_spelt(write):
    def at(host):
        devices = f"arm: {{hardware: {{host: {host}}}}}, gripper: null, wrist: null, wrist_ft: null"
        return names(write("cell.yaml", f"extends: ur5e\ndevices: {{{devices}}}"))

    assert at("localhost") & at("127.0.0.1")
    assert not at("127.0.0.2") & at("127.0.0.1")


@pytest.mark.parametrize("serial_number", ["58FA083324", None])
def test_a_usb_adapter_is_known_under_a_link_or_another_number(
    write, tmp_path, monkeypatch, serial_number
):
    def at(port, device, serial_number=serial_number, location="1-2:1.0"):
        usb = {"vid": 1, "pid": 2, "serial_number": serial_number, "location": location}
        adapter = SimpleNamespace(device=device, **usb)
        monkeypatch.setattr("serial.tools.list_ports.comports", lambda: [adapter])
        gripper = f"gripper: {{hardware: {{port: {port}}}}}"
        path = write("cell.yaml", f"extends: ur5e\ndevices: {{{gripper}}}")
        return names(path, {"": "sim", "gripper": "hardware"})

    (tmp_path / "follower").symlink_to("/dev/ttyACM71")
    before = at("/dev/ttyACM70", "/dev/ttyACM70")
    assert before & at(tmp_path / "follower", "/dev/ttyACM71")
    assert not before & at("/dev/ttyACM71", "/dev/ttyACM71", "other", "1-3:1.0")


@pytest.fixture
def claim():
    runs = []

    def claim(*robots):
        runs.append(RunFolder.claim(f"latch_{os.getpid()}_{len(runs)}"))
        runs[-1].recall_latch(robots)
        return Operator(lambda *_: {}, lambda: 1, [], [], {}, runs[-1])

    yield claim
    for folder in runs:
        folder.leave()


def test_a_reset_clears_only_its_own_robots_and_only_if_it_knew_of_the_stop(claim):
    unaware = claim("left")
    claim("left", "right").estop("Both.")
    unaware.reset()
    claim("right").reset()
    assert "Both." in claim("left").run.latch
    assert claim("right").run.latch is claim("third").run.latch is None


def test_a_latch_with_no_reason_is_a_latch(claim, latches):
    claim("arm").estop("Lost in a power cut.")
    next(latches.iterdir()).write_text("")
    assert claim("arm").run.latch.startswith("The e-stop has been latched since")


def test_hardware_does_not_start_where_the_latch_cannot_be_stored(claim, latches):
    latches.write_text("")
    claim()
    with pytest.raises(InputError, match=r"can't be written.*ROBOT_IO_LATCH_DIR"):
        claim("arm")


def test_a_stop_that_cannot_be_stored_still_stops_and_says_so(claim, latches):
    operator = claim("arm")
    latches.rmdir()
    assert "a new launch will not know of it" in operator.estop("Stop.")
    assert operator.run.latch == "Stop."
