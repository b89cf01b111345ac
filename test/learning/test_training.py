import json
import signal

import jax
import pytest
import yaml

import robot_io
from robot_io.learning.trainer import Progress
from robot_io.learning.training import Options, train
from robot_io.sim2real.evaluation.task import Task

RANGES = "imperfections: {devices: {rail: {actuation_delay: [0, 0.01]}}}"


@pytest.fixture(autouse=True)
def signals():
    """The command takes them over."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def compiled_once(tmp_path):
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "compiled"))
    yield
    jax.config.update("jax_compilation_cache_dir", None)


def test_a_users_task_is_learned_across_an_interruption(
    cli, gantry, problem_of, tmp_path, compiled_once
):
    task = gantry(station=RANGES)
    out = tmp_path / "out"
    first = train(problem_of(task), out, Options(), lambda progress: progress.steps < 400)
    assert (first["ending"], first["steps"]) == ("interrupted", 400)

    report = cli("train", task, "--out", out, "--steps", 1600, "--json")
    assert report == json.loads((out / "report.json").read_text())
    assert report["steps"] == 1600
    assert report["curve"][: len(first["curve"])] == first["curve"]
    assert report["curve"][-1]["reward"] > report["curve"][0]["reward"]
    delay = report["ranges"]["devices.rail.actuation_delay"]
    assert delay["given"] == [0, 0.01]
    assert delay["reached"][1] > 0.02
    page = (out / "report.html").read_text()
    assert "Go to &lt;the&gt; goal" in page
    assert page.count("<polyline") == 2
    trials = robot_io.evaluate(task, policy=out / "policy.onnx", trials=6, bags="none")
    assert trials["conditions"][0]["rate"] == 1

    # An adapted policy outlasts a run that is interrupted before it can adapt its own.
    kept = (out / "policy.onnx").read_bytes()
    unadapted = out / "unadapted.onnx"
    unadapted.touch()
    train(problem_of(task), out, Options(steps=9999), lambda progress: progress.steps == 1600)
    assert unadapted.read_bytes() not in (b"", kept)
    unadapted.unlink()
    assert "another --seed (0)" in cli("train", task, "--out", out, "--seed", 1, status=2)
    (out / "checkpoint.npz").write_bytes((out / "checkpoint.npz").read_bytes()[:999])
    assert "checkpoint.npz is damaged" in cli("train", task, "--out", out, status=2)
    gantry()
    assert "another station" in cli("train", task, "--out", out, status=2)
    assert (out / "policy.onnx").read_bytes() == kept


def test_a_changed_file_that_the_model_includes_is_noticed(gantry, problem_of, write, tmp_path):
    task = gantry()
    model = tmp_path / "gantry.xml"
    included = write("included.xml", model.read_text())
    model.write_text('<mujoco><include file="included.xml"/></mujoco>')
    no_time = Options(minutes=1, spent=59)
    train(problem_of(task), tmp_path / "out", no_time)
    train(problem_of(task), tmp_path / "out", no_time)
    included.write_text(included.read_text().replace('damping="1"', 'damping="2"'))
    with pytest.raises(robot_io.InputError, match="another model"):
        train(problem_of(task), tmp_path / "out", no_time)


def test_the_success_rate_leaves_out_the_trials_of_the_untrained_policy():
    progress = Progress(trials=[False] * 20 + [True] * 40)
    assert progress.recent == [True] * 30
    assert not progress.is_solved(0.9)
    progress.trials += [True] * 57
    assert progress.is_solved(0.9)
    assert not progress.is_solved(0.99)


def test_the_time_that_it_took_to_start_counts_towards_the_limit(gantry, problem_of, tmp_path):
    report = train(problem_of(gantry()), tmp_path / "out", Options(minutes=1, spent=59))
    assert (report["ending"], report["steps"]) == ("minutes", 0)
    assert not (tmp_path / "out/policy.onnx").exists()


@pytest.mark.parametrize("name", ["policy.onnx", "training.json"])
def test_a_folder_with_other_files_is_left_alone(cli, gantry, write, name):
    mine = write(f"mine/{name}", "precious")
    assert "holds other files" in cli("train", gantry(), "--out", mine.parent, status=2)
    assert [path.read_text() for path in mine.parent.iterdir()] == ["precious"]


@pytest.mark.long
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("task", "minutes"), [("so101_reach", 2), ("so101_push", 10)])
def test_the_built_in_tasks_are_learned_in_time_and_stay_done(cli, write, tmp_path, task, minutes):
    policy = tmp_path / "out" / "policy.onnx"
    cli("train", task, "--out", policy.parent, "--minutes", minutes)
    report = robot_io.evaluate(task, policy=policy, bags="none")
    assert report["conditions"][0]["rate"] >= 0.9
    # A launched policy is not stopped when it succeeds.
    keys = yaml.safe_load(Task(task).path.read_text())
    longer = write("longer.yaml", yaml.safe_dump(keys | {"time_limit": 15, "hold": "end"}))
    report = robot_io.evaluate(longer, policy=policy, trials=10, bags="none")
    assert report["conditions"][0]["rate"] >= 0.9
