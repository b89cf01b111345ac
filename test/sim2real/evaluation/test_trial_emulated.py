"""`evaluate --backend emulated --unattended`."""

import json
import signal
import subprocess

import numpy as np
import pytest
import slider
from click.testing import CliRunner
from policies import save_constant
from processes import run
from slider_task import TASK

from robot_io.cli import command
from robot_io.emulation.layout import Layout
from robot_io.emulation.physics import lay_out
from robot_io.errors import InputError, StationError
from robot_io.hal.imperfections import draw
from robot_io.runtime.planning import releases
from robot_io.sim.edits import edited
from robot_io.sim2real.evaluation import folder
from robot_io.sim2real.evaluation.checks import Scene, touching
from robot_io.sim2real.evaluation.trial_emulated import Truth
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Setup
from robot_io.station.resolve.load import load_station
from robot_io.timing.clock import SECOND, now

STATION = "extends: so101\ndevices: {wrist: null, wrist_ft: null, leader: null}"
MANIFEST = """
model: turn.onnx
rate: 50
inputs: {obs: [{term: joint_position, device: arm}]}
outputs: {action: {device: arm}}
"""
TURN = """
station: arm.yaml
policy: turn.yaml
time_limit: 1.5
trials: 2
start: {bodies: {cube: {x: [0.05, 0.1]}}}
success:
  - {check: joint, of: shoulder_pan, above: 0.25}
  - {check: touching, of: cube, to: table}
  - {check: distance, of: cube, to: [0, 0], above: 0}
hold: 0.2
conditions:
  nominal:
  stuck:
    model: {joint.shoulder_pan.stiffness: 3}
    devices: {arm: {backlash: 0.01}}
"""


@pytest.fixture
def task(write, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    write("arm.yaml", STATION)
    manifest = write("turn.yaml", MANIFEST)
    save_constant(manifest.with_suffix(".onnx"), [[0.3, -0.6, 0.4, 1.2, 0]], {"obs": 5})
    return write("task.yaml", TURN)


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("hardware", "need an operator"),
        ("emulated,rail:hardware", "need an operator"),
        ("emulated,imu:hardware", "need an operator"),
        ("emulated", "no device of this station is emulated"),
    ],
)
def test_only_emulators_are_left_alone(write, tmp_path, monkeypatch, backend, words):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    slider.station(write, kind="arm")
    slider.policy(write)
    given = [write("task.yaml", TASK), "--backend", backend, "--out", tmp_path / "out"]
    with pytest.raises(InputError, match=words):
        CliRunner().invoke(
            command, ["evaluate", *map(str, given), "--unattended"], catch_exceptions=False
        )
    assert not (tmp_path / "out").exists()


def test_an_operators_verdicts_are_not_pooled_with_those_of_the_checks(task, tmp_path):
    out = tmp_path / "out"
    named = (str(task), str(tmp_path / "arm.yaml"), str(tmp_path / "turn.yaml"), str(out))
    by_hand = Bench(Setup(*named, backend="emulated"))
    by_checks = Bench(Setup(*named, backend="emulated", unattended=True))
    assert by_hand.attended and not by_checks.attended
    assert "devices.arm.backlash" in by_checks.ignored["stuck"][0]
    with folder.claim(out, by_hand.definition):
        folder.add(out, Result(condition="a", value=None, seed=0, success=True, time=1, reason=""))
    with pytest.raises(InputError, match="another backend"):
        folder.claim(out, by_checks.definition).__enter__()


def test_the_checks_see_the_emulated_world_as_it_is(write, tmp_path):
    station = load_station(str(slider.station(write)))
    (tmp_path / "model.mjb").write_bytes(edited(station.model(), {}, {}))
    lay_out(station.model(), station.devices, {}).save(tmp_path)
    state = Layout.load(tmp_path).map_state(tmp_path)
    truth = Truth(tmp_path)
    for height, touches in ((0.049, True), (0.2, False)):
        state["qpos"][:] = 0.3, 0, 1, height, 1, 0, 0, 0
        state["qvel"][0] = 2
        state["stamp"].view(np.int64)[0] = now()
        truth.update()
        scene = Scene(truth.model, truth.data)
        assert touching(scene, "puck", "floor") == touches
        assert (scene.pose("carriage")[0][0], scene.velocity("carriage")[0]) == (0.3, 2)
    state["stamp"].view(np.int64)[0] = now() - 10 * SECOND
    with pytest.raises(StationError, match="has stopped"):
        truth.update()


@pytest.mark.long
@pytest.mark.realtime
def test_the_checks_judge_an_emulated_arm_with_nobody_there(task, tmp_path):
    out = tmp_path / "out"
    words = ["evaluate", task, "--backend", "emulated", "--stage", "constrained", "--out", out]
    done = run(*words, "--unattended", "--json", stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    nominal, stuck = report["conditions"]
    assert (nominal["successes"], stuck["successes"]) == (2, 0), report["failed"]
    assert stuck["failures"]["domain shift"] == 2
    assert "backlash" in report["ignored"][0] and "backlash" in done.stderr
    assert report["released"] is None and not releases.ledger().exists()
    assert sorted(bag.name for bag in (out / "bags").iterdir()) == ["stuck_0", "stuck_1"]
    assert (out / "videos/stuck_0.mp4").stat().st_size
    station = load_station(str(tmp_path / "arm.yaml"))
    home = station.model().key_qpos[0, station.model().body("cube").jntadr[0] :][:2]
    in_sim = Bench(Setup(str(task), str(tmp_path / "arm.yaml"), str(tmp_path / "turn.yaml"), "."))
    for line in map(json.loads, (out / "trials.jsonl").read_text().splitlines()):
        shift = draw(in_sim.conditions["nominal"], line["seed"])["start.bodies.cube.x"]
        distance = line["measures"]["distance of cube to [0, 0]"]
        assert distance == pytest.approx(np.hypot(home[0] + shift, home[1]), abs=1e-3)


@pytest.mark.long
@pytest.mark.realtime
def test_an_operator_still_judges_emulated_trials(task, tmp_path):
    words = ["evaluate", task, "--backend", "emulated", "--trials", 1, "--out", tmp_path / "out"]
    done = run(*words, "--json", input="\n\nn\npol\n")
    report = json.loads(done.stdout)
    assert (report["judge"], report["failed"][0]["reason"]) == (
        "operator",
        "The operator judged it.",
    )
