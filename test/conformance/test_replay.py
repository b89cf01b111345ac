"""What a driver made of a wire, it makes again of that wire's log, with no emulator."""

import json

import numpy as np
import pytest

from robot_io import InputError
from robot_io.conformance import Replay, Rig
from robot_io.hal import DeviceError, wire_log

pytestmark = pytest.mark.realtime


@pytest.fixture
def wires(tmp_path, monkeypatch):
    folder = tmp_path / "wire"
    folder.mkdir()
    monkeypatch.setenv(wire_log.VARIABLE, str(folder))
    return folder


def keep(station, device, wires, monkeypatch, act):
    with Rig(station, device) as rig:
        rig.fresh()
        act(rig)
        rig.fresh()
        rig.run(0.1)
    monkeypatch.delenv(wire_log.VARIABLE)
    (log,) = wires.iterdir()
    return rig.samples, log


def bend(rig):
    if rig.device.joints:
        rig.move({rig.device.joints[0]: 0.4})


@pytest.mark.parametrize("station", ["so101", "yam", "piper"])
def test_an_arm_moves_in_its_replay_as_it_did(station, wires, monkeypatch):
    kept, log = keep(station, "arm", wires, monkeypatch, bend)
    with Replay(station, "arm", log) as replay:
        played = replay.run()
    assert kept[-1].position[0] == pytest.approx(0.4, abs=0.01)
    assert played[0].position[0] == pytest.approx(0, abs=0.01)
    assert np.allclose(played[-1].position, kept[-1].position, atol=1e-3)
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    first = next(line for line in lines if "sent" in line)  # a Piper's SDK sends its own
    data = bytes.fromhex(first["sent"])
    assert replay.sent[0] == ((first["id"], data) if "id" in first else data)


def test_a_streaming_sensors_damaged_packets_are_damaged_again(write, wires, monkeypatch):
    sensor = "{kind: force_torque, hardware: {driver: bota}}"
    station = write("a.yaml", f"devices: {{wrist: {sensor}}}")

    def damage(rig):
        rig.inject("garbage", 3)
        rig.until(lambda: sum(rig.driver.report(rig.device).lost.values()) > 5, "damage")
        rig.inject("none")
        rig.move([1, 2, 3, 0, 0, 0])
        rig.run(0.1)

    _, log = keep(station, "wrist", wires, monkeypatch, damage)
    with Replay(station, "wrist", log) as replay:
        assert replay.run()[-1].force == pytest.approx([1, 2, 3], abs=0.2)
        assert replay.driver.report(replay.device).lost["bad_packets"] > 0


def test_a_failure_to_open_is_replayed_too(write):
    lines = [{"time": 0, "opened": "serial", "format": 1}, {"time": 1, "sent": "ffff"}]
    log = write("silent.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines) + '{"tim')
    with pytest.raises(DeviceError, match="no servo answers"):
        Replay("so101", "arm", log)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is no wire log"),
        ('{"time": 0, "opened": "serial"}\n{"time": 1, "sent": "xy"}\n', r"log.jsonl:2: "),
        ('{"time": 0, "opened": "serial", "format": 2}\n', "has format 2"),
        ('{"time": 0, "opened": "can"}\n', "of a can wire, which arm does not have"),
    ],
)
def test_what_is_no_log_of_this_wire_is_refused(write, text, said):
    with pytest.raises(InputError, match=said):
        Replay("so101", "arm", write("log.jsonl", text))


def test_a_log_ends_at_its_limit_and_says_so(wires, monkeypatch):
    monkeypatch.setattr(wire_log, "_MAX_BYTES", 100)
    log = wire_log.wire_log_of("../a port")
    for _ in range(10):
        log.add("sent", bytes(20))
        log.flush()
    lines = (wires / ".._a_port.jsonl").read_text().splitlines()
    assert len(lines) == 3 and json.loads(lines[-1])["cut"] == 100
