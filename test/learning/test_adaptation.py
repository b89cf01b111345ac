import json
import shutil

import numpy as np
import onnxruntime
import pytest
import slider
from bags import lockstep

import robot_io
from robot_io import InputError
from robot_io.learning import adaptation_layer
from robot_io.learning.adaptation import Adaptation, faulty_sensors, require_unadapted
from robot_io.learning.adaptation_recordings import read_recordings
from robot_io.learning.export import export
from robot_io.learning.networks import act, new_actor
from robot_io.learning.problem import INPUT, Problem
from robot_io.recording.read.bag import Bag
from robot_io.recording.replay.policy_playback import Playback
from robot_io.sim2real.evaluation.task import Task
from robot_io.sim2real.twin.sources import files_in

TASK = """
time_limit: 1
start: {bodies: {puck: {x: [-0.2, 0.2]}}}
success: {check: distance, of: carriage, to: puck, below: 5}
hold: end
"""
BIASED = (
    "imperfections: {devices: {puck: {bias: {position: 0.05}}, rail: {bias: {position: 0.02}}}}"
)


class Biased:
    """A slider whose sensors are biased, and three trials of an untrained policy on it."""

    def __init__(self, folder):
        self.folder = folder
        self.task = self.write("task.yaml", TASK)
        self.station = slider.station(self.write)
        self.problem = Problem(Task(str(self.task)), str(self.station), 10.0)
        random = np.random.default_rng(0)
        actor = new_actor(
            random, self.problem, self.problem.policy.blank_inputs()[INPUT].reshape(1, -1)
        )
        weights, bias = actor.layers[-1]
        self.actor = actor._replace(layers=[*actor.layers[:-1], (3 * weights, bias)])
        export(self.actor, self.problem, folder / "first.onnx")
        self.biased_station = self.write("biased.yaml", f"extends: slider.yaml\n{BIASED}")
        self.real = self.record(self.biased_station, "real")

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def record(self, station, name, trials=3):
        out = self.folder / name
        policy = self.folder / "first.onnx"
        robot_io.evaluate(self.task, policy, station=station, out=out, trials=trials, bags="all")
        return out


@pytest.fixture(scope="module")
def biased(tmp_path_factory):
    return Biased(tmp_path_factory.mktemp("adaptation"))


def run(policy, rows):
    session = onnxruntime.InferenceSession(policy)
    return np.vstack([session.run(None, {INPUT: row[None]})[0] for row in rows])


def puck_in(problem):
    return problem.positions[list(problem.places).index("puck")]


def test_the_observations_are_those_that_the_policy_had_and_the_twins_lack_the_bias(biased):
    pairs, unplaced, _ = read_recordings([biased.real], biased.problem)
    assert not unplaced
    for path, real, twin in pairs:
        with Bag(path) as bag:
            outputs = [step[3] for step in Playback(bag, biased.problem.policy).steps()]
        assert run(biased.folder / "first.onnx", real) == pytest.approx(
            np.array(outputs[-len(real) :])
        )
        assert (real - twin)[:, puck_in(biased.problem)] == pytest.approx(0.05, abs=1e-3)
        assert (real - twin)[:, 0] == pytest.approx(0.02, abs=2e-3)


def test_an_object_that_was_not_put_where_the_trial_asked_is_not_corrected(biased, tmp_path):
    moved = shutil.copytree(biased.real, tmp_path / "moved")
    trials = [json.loads(line) for line in (moved / "trials.jsonl").read_text().splitlines()]
    for trial in trials:
        trial["drawn"]["start.bodies.puck.x"] *= -1
    (moved / "trials.jsonl").write_text("\n".join(map(json.dumps, trials)))
    _, unplaced, notes = read_recordings([moved], biased.problem)
    assert unplaced == ["puck"]
    assert "it scatters by" in notes[0]


@pytest.mark.long
def test_what_follows_a_push_that_the_twin_lacks_is_not_taken_for_the_trackers_error(biased):
    push = "imperfections: {pushes: {puck: {force: 60, every: 0.6}}}"
    pushed = biased.record(biased.write("pushed.yaml", f"extends: biased.yaml\n{push}"), "pushed")
    for _, real, twin in read_recordings([pushed], biased.problem).pairs:
        assert (real - twin)[:, puck_in(biased.problem)] == pytest.approx(0.05, abs=0.006)


def test_bags_that_a_person_drove_show_the_joints_bias_alone(biased, tmp_path):
    with lockstep(biased.biased_station, record=tmp_path) as robot:
        for _ in range(3):
            robot.start_episode()
            for _ in range(6):
                robot.command("rail", position=[0.1], period=0.1)
                robot.sleep(0.1)
            robot.stop_episode()
    pairs, _, notes = read_recordings([tmp_path], biased.problem)
    assert "nothing tells the true place" in notes[0]
    _, real, twin = pairs[-1]
    assert (real - twin)[:, 0] == pytest.approx(0.02, abs=2e-3)
    assert not (real - twin)[:, puck_in(biased.problem)].any()
    with pytest.raises(InputError, match="needs 3 bags or more"):
        read_recordings([tmp_path / "episode_000000"] * 3, biased.problem)


def test_evaluates_own_files_are_not_taken_for_logs(biased):
    notes = []
    assert len(files_in([biased.real], notes.append)) == 3
    assert not notes


@pytest.mark.parametrize(
    ("gain", "offset", "is_faulty"),
    [(1.2, 0.02, False), (-1, 0, True), (0.4, 0, True), (2.5, 0, True), (1, 0.3, True)],
)
def test_a_joint_that_is_too_wrong_to_drive_by_is_named(biased, gain, offset, is_faulty):
    changes = offset * biased.problem.per_radian
    faulty = faulty_sensors(biased.problem, {"x": slice(0, 1)}, np.array([[gain]]), changes)
    assert faulty == ["x"] * is_faulty


@pytest.mark.long
def test_the_noise_of_an_axis_that_never_varies_is_not_hidden_by_a_gain(biased, monkeypatch):
    monkeypatch.setattr(adaptation_layer, "_STEPS", 800)
    random = np.random.default_rng(0)
    puck = puck_in(biased.problem)
    twin = np.tile(biased.actor.mean, (200, 1)).astype(float)
    twin[:, puck.start] += random.uniform(-0.2, 0.2, 200)
    real = twin.copy()
    height = puck.stop - 1
    real[:, height] += random.normal(0.05, 0.03, 200)
    matrix, offset = adaptation_layer.fit(biased.actor, real, twin, [puck], "coral", 0)
    assert matrix[height, height] == 1
    assert (real @ matrix + offset - twin)[:, height].mean() == pytest.approx(0, abs=0.015)


@pytest.mark.long
@pytest.mark.parametrize(("method", "trials"), [("mmd", 3), ("coral", 3), ("dann", 12)])
def test_the_adapted_policy_acts_on_biased_sensors_as_it_did_on_true_ones(
    biased, tmp_path, method, trials
):
    bags = biased.record(biased.biased_station, method, trials)
    report, _ = Adaptation(biased.problem, [bags], method, tmp_path, 0)(biased.actor)
    path, real, twin = read_recordings([bags], biased.problem).pairs[-1]
    assert str(path) in report["adaptation"]["held_out"]
    assert str(path) not in report["adaptation"]["fitted"]
    assert report["adaptation"]["kept"], report["adaptation"]["action_gap"]
    wanted = np.asarray(act(biased.actor, twin))
    before = np.abs(run(tmp_path / "unadapted.onnx", real) - wanted).mean()
    assert np.abs(run(tmp_path / "policy.onnx", real) - wanted).mean() < before / 4
    with pytest.raises(InputError, match="Give --real again"):
        require_unadapted(tmp_path)


@pytest.mark.long
def test_the_command_adapts_to_a_bias_and_to_nothing_else(biased, tmp_path, cli, monkeypatch):
    # So short a training ends with an actor that ignores its sensors, and so has no gap.
    monkeypatch.setattr("robot_io.learning.trainer.Trainer.actor", biased.actor)
    train = ("train", biased.task, "--station", biased.station, "--out", tmp_path, "--steps", 100)
    assert "also give the recordings" in cli(*train, "--adapt", "dann", status=2)
    assert "policy.onnx is adapted to these sensors" in cli(*train, "--real", biased.real)
    assert "mean correction" in (tmp_path / "report.html").read_text()
    plain = (tmp_path / "unadapted.onnx").read_bytes()
    adapted = (tmp_path / "policy.onnx").read_bytes()
    assert "Give --real again" in cli(*train, status=2)
    assert "no gap to close" in cli(*train, "--real", biased.record(biased.station, "unbiased"))
    assert (tmp_path / "policy.onnx").read_bytes() == plain
    assert not (tmp_path / "unadapted.onnx").exists()
    assert (tmp_path / "adapted_earlier.onnx").read_bytes() == adapted
