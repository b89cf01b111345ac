import json
import re
import signal
import subprocess

import pytest
import slider
from click.testing import CliRunner
from paths import ROOT
from policies import walker
from processes import ROBOT_IO, run_json, wait_for
from slider_task import TASK

from robot_io.cli import command
from robot_io.errors import InputError
from robot_io.policy.source import sha256
from robot_io.recording.read.bag import Bag
from robot_io.sim2real.evaluation.comparison import compare, in_words
from robot_io.station.resolve.load import load_station

MANUAL = re.findall(
    "```(?:yaml|python)\n(.*?)```",
    (ROOT / "docs/evaluation.md").read_text(),
    re.DOTALL,
)


@pytest.fixture
def evaluate(write, tmp_path, monkeypatch):
    """In this process, on the slider."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    slider.station(write, "stop_button: {port: button}")
    slider.policy(write)

    def evaluate(task, *words, out="out"):
        path = write("task.yaml", task) if "\n" in task else task
        words = ["evaluate", path, "--out", tmp_path / out, "--json", "--workers", 1, *words]
        result = CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)
        return json.loads(result.stdout)

    return evaluate


def lines(folder):
    return sorted((folder / "trials.jsonl").read_text().splitlines())


def test_conditions_their_failures_and_their_bags(evaluate, tmp_path):
    conditions = """name: <b>go</b>
conditions:
  nominal:
  weak: {devices: {rail: {torque_scale: [0.001, 0.002]}}}
  blind: {devices: {rail: {dropped: 1}}}
"""
    report = evaluate(TASK + conditions)
    out = tmp_path / "out"
    rows = report["conditions"]
    assert [(row["condition"], row["successes"]) for row in rows] == [
        *(("nominal", 2), ("weak", 0), ("blind", 0))
    ]
    assert rows[1]["failures"]["domain shift"] == rows[2]["failures"]["perception"] == 2
    assert rows[2]["safety_stops"] == {"stale_sensor": 2}
    assert report["policy_sha256"] == sha256(tmp_path / "go.onnx")
    assert sorted(p.name for p in (out / "bags").iterdir()) == [
        *("blind_0", "blind_1", "weak_0", "weak_1")
    ]
    result = json.loads(lines(out)[-1])
    with Bag(out / result["bag"]) as bag:
        assert (bag.metadata["imperfections"], bag.metadata["seed"]) == (result["drawn"], 1)
        assert bag.metadata["outcome"] == "failure" and "otherwise" not in result["reason"]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;go" in page and "<b>go" not in page and "0.342 to 1.000" in page
    compared = compare(str(out), f"{out}:weak")
    assert (compared["difference"], compared["drop"]) == (1, None)
    assert compare("1/2", str(out))["drop"] == 0.5, "the tally is taken for the robot's"
    with pytest.raises(InputError, match='Did you mean "weak"'):
        compare(f"{out}:waek", "1/2")


@pytest.mark.parametrize(
    ("target", "limits", "kind"),
    [
        (0.1, "{velocity: 1, tracking_error: off}", "policy"),
        (float("inf"), "{velocity: 1, tracking_error: off}", "policy"),
        (0.3, "{velocity: 0.05}", "safety-induced"),
        (0.3, "{velocity: 1, effort: 0.01}", "execution"),
    ],
)
def test_kinds_of_failure(evaluate, write, target, limits, kind):
    slider.station(write, kind="arm", limits=limits)
    slider.policy(write, target)
    assert [f["kind"] for f in evaluate(TASK, "--trials", 1, "--bags", "none")["failed"]] == [kind]


@pytest.mark.parametrize(
    ("checks", "success"),
    [
        ("success: {check: speed, of: rail, above: 0.3}", True),
        ("success: {check: speed, of: rail, above: 0.3}\nhold: 0.6", False),
        ("success: {check: speed, of: rail, above: 0.3}\nhold: end", False),
        ("success: {check: travel, of: carriage, above: 0.28, below: 0.32}\nhold: end", True),
        ("success: {check: distance, of: rail, to: [0.3, 0, 0.5], below: 0.01}\nhold: 0.2", True),
        ("success: {check: touching, of: puck, to: floor}\nhold: end", True),
        ("success: {check: touching, of: carriage, to: puck}", False),
        ("failure: {check: touching, of: carriage, to: floor, not: true}", False),
        (
            "failure: [{check: tilt, of: puck, above: 0.1}, {check: height, of: imu, below: 0}]",
            True,
        ),
    ],
)
def test_checks(evaluate, checks, success):
    task = TASK[: TASK.index("success")] + checks
    assert evaluate(task, "--trials", 1, "--bags", "none")["conditions"][0]["rate"] == success


def test_one_trial_repeated_is_no_evidence(evaluate, tmp_path):
    evaluate(TASK.replace("start:", "#"))
    assert "A's trials were all alike" in in_words(compare(str(tmp_path / "out"), "0/50"))[-1]


def test_the_manuals_own_check(evaluate, write, monkeypatch, tmp_path):
    write("site/my_checks.py", next(text for text in MANUAL if "def " in text))
    write("site/mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    write(
        "site/mine-1.dist-info/entry_points.txt", "[robot_io.checks]\nleft_of = my_checks:left_of"
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    task = TASK[: TASK.index("success")] + "success: {check: left_of, of: %s, other: %s}"
    assert evaluate(task % ("puck", "rail"))["conditions"][0]["rate"] == 1
    assert (
        evaluate(task % ("rail", "puck"), "--bags", "none", out="b")["conditions"][0]["rate"] == 0
    )


def test_a_sweep_that_is_not_monotonic(evaluate):
    task = TASK.replace("above: 0.29", "above: 0.1, below: 0.2}\nhold: end\n#")
    sweep = "model.joint.x.stiffness=0:1000:500"
    found = evaluate(task, "--sweep", sweep, "--bags", "none")["sweeps"]["nominal"]
    assert (found["meets_at"], found["fails_at"], found["monotonic"]) == ([500], [0, 1000], False)


def test_it_resumes_after_being_killed(evaluate, write, tmp_path):
    task = write("task.yaml", TASK)
    out = tmp_path / "out"
    words = ["evaluate", task, "--out", out, "--trials", "5000", "--workers", "1"]
    with subprocess.Popen([*ROBOT_IO, *words], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: (out / "trials.jsonl").exists() and len(lines(out)) > 1, 120)
            process.send_signal(signal.SIGSTOP)
            with pytest.raises(InputError, match="another evaluation is running"):
                evaluate(TASK)
        finally:
            process.kill()
    count = len(lines(out)) + 2
    with (out / "trials.jsonl").open("a") as file:
        file.write('{"condition": "nom')
    assert evaluate(TASK, "--trials", count) == evaluate(TASK, "--trials", count, out="whole")
    assert len(lines(out)) == count + 1, "no trial was run twice"
    slider.policy(write, 0.31)
    with pytest.raises(InputError, match="another policy"):
        evaluate(TASK)


def evaluate_everywhere(evaluate, tmp_path, task, *words):
    """In this process, in two others and on Dask. Returns the report, which must be the same."""
    from distributed import LocalCluster

    one = evaluate(str(task), *words, out="one")
    assert run_json("evaluate", task, *words, "--workers", 2, "--out", tmp_path / "two") == one
    alone = {"dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        **alone,
    ) as cluster:
        assert evaluate(str(task), *words, "--dask", cluster.scheduler_address, out="dask") == one
    assert lines(tmp_path / "one") == lines(tmp_path / "two") == lines(tmp_path / "dask")
    return one


def go1_under_delay(write, data, seconds, delays):
    station, policy = walker("go1", data, write)
    text = next(text for text in MANUAL if "travel" in text).replace("10", str(seconds))
    words = ["--station", station, "--policy", policy, "--bags", "none"]
    return (
        write("walk_task.yaml", text),
        *words,
        "--sweep",
        f"devices.legs.actuation_delay={delays}",
    )


def test_trials_are_the_same_everywhere(evaluate, write, tmp_path):
    report = evaluate_everywhere(evaluate, tmp_path, write("task.yaml", TASK), "--bags", "none")
    assert report["conditions"][0]["successes"] == 2


def test_the_go1_walks_with_a_short_delay_and_falls_with_a_long_one(evaluate, write, data):
    task, *words = go1_under_delay(write, data, 3, "0.02,0.1")
    walking, falling = evaluate(str(task), *words)["conditions"]
    assert (walking["rate"], falling["rate"], falling["safety_stops"]) == (1, 0, {"tilt": 1})


@pytest.mark.long
def test_the_go1_under_delay_is_the_same_everywhere(evaluate, write, data, tmp_path):
    words = go1_under_delay(write, data, 5, "0.02,0.05,0.06,0.1")
    walking, *_, falling = evaluate_everywhere(evaluate, tmp_path, *words)["conditions"]
    assert walking["measures"]["travel of trunk"] == pytest.approx(4.73 / 2, rel=0.15)
    assert (walking["rate"], falling["rate"], falling["safety_stops"]) == (1, 0, {"tilt": 1})
    assert "not monotonic" in (tmp_path / "one/report.html").read_text()


def test_the_built_in_task_and_the_manuals_station(evaluate, write):
    report = evaluate("so101_place", "--trials", 1, "--condition", "nominal")
    assert report["conditions"][0]["rate"] == 1
    assert load_station(str(write("worn.yaml", MANUAL[0]))).imperfections


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("time_limit: 1", "", "time_limit: this key is required"),
        ("trials", "trails", 'Did you mean "trials"'),
        ("trials: 2", "threshold: 80", "less than or equal to 1"),
        ("trials: 2", "hold: 2", "longer than"),
        ("trials: 2", "conditions: {../up: {}}", "bags are named"),
        ("trials: 2", "conditions: {worn: {mass: 2}}", "conditions.worn.mass: unknown key"),
        ("joints", "joint", "start.joint: unknown key"),
        ("check: joint", "check: hieght", 'Did you mean "height"'),
        ("of: x", "of: y", 'no joint "y"'),
        ("of: x,", "", "success.0.of: this key is required"),
        ("above", "abvoe", 'Did you mean "above"'),
        (", above: 0.29", "", "add `above` or `below`"),
    ],
)
def test_mistakes_in_a_task(evaluate, tmp_path, old, new, words):
    with pytest.raises(InputError, match=r"task.yaml:\d+: ") as error:
        evaluate(TASK.replace(old, new))
    assert words in str(error.value) and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--sweep mass_scale", "up to 1000 values"),
        ("--sweep mass_scale=1:2:0", "up to 1000 values"),
        ("--sweep mass_scale=1:2:1e-12", "up to 1000 values"),
        ("--sweep devices.rail.delay=0", "--sweep: devices.rail.delay: unknown key"),
        ("--condition worn", "has no"),
        ("--stage rehearsal", "emulated"),
        ("--out {}", "holds other files"),
    ],
)
def test_mistakes_in_the_options(evaluate, tmp_path, option, words):
    with pytest.raises(InputError, match=words):
        evaluate(TASK, *(word.format(tmp_path) for word in option.split()))
