import json
import shutil

import numpy as np
import onnx
import pytest
import slider
from processes import run

import robot_io
from robot_io.errors import InputError, StationError
from robot_io.launch_args.arguments import parse_arguments
from robot_io.policy.loading import load_policy
from robot_io.recording.read.bag import Bag
from robot_io.runtime.planning import releases
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.planning.staging import staged
from robot_io.sim2real.evaluation import folder, runner
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Setup
from robot_io.station.resolve.load import load_station


@pytest.fixture(autouse=True)
def own_ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def plan(station, **arguments):
    return make_plan(parse_arguments({"station": station, **arguments}))


def events():
    return [json.loads(line)["event"] for line in releases.ledger().read_text().splitlines()]


@pytest.mark.parametrize("name", ["so101", "aloha", "leap", "ur5e"])
def test_it_only_tightens(name):
    full = plan(name).station
    tight = plan(name, stage="constrained").station
    assert (tight.devices, tight.rules) != (full.devices, full.rules)
    for device in full.devices:
        before = full.devices[device].limits
        after = tight.devices[device].limits
        assert (before.lower, before.upper) == (after.lower, after.upper), "policies scale by them"
        assert np.less_equal(after.velocity + after.effort, before.velocity + before.effort).all()
        for rule in ("tool_speed", "tracking_error", "force", "torque", "tilt"):
            assert getattr(tight.rules[device], rule) <= getattr(full.rules[device], rule)


def test_its_section_cannot_loosen(write):
    more = "constrained: {tool_speed: 9, workspace: {rail: {min: [-9, -9, -9], max: [0.1, 9, 9]}}}"
    limits = "{tool_speed: 0.1, workspace: {min: [-0.2, -1, 0], max: [0.2, 1, 1]}}"
    path = slider.station(write, more, "arm", limits=limits)
    rules = plan(path, stage="constrained").station.rules["rail"]
    assert (rules.tool_speed, rules.workspace) == (0.1, ((-0.2, -1, 0), (0.1, 1, 1)))
    with pytest.raises(InputError, match=r"constrained\.speed"):
        plan(slider.station(write, "constrained: {speed: 2}"))


def test_an_arm_is_slower_and_reaches_less(write):
    def drive(**arguments):
        path = slider.station(write, "constrained: {reach: 0.3}", "arm")
        targets = []
        with robot_io.start(path, clock="lockstep", **arguments) as robot:
            robot.command("rail", position=0.9)
            for _ in range(25):
                robot.sleep(0.1)
                targets.append(robot.observe()["rail"].target[0])
            return np.diff(targets).max() / 0.1, robot.observe()["rail"].position[0]

    assert drive() == pytest.approx((1, 0.9), abs=0.01)
    assert drive(stage="constrained") == pytest.approx((0.25, 0.3), abs=0.01)


def test_legs_keep_their_limits_and_get_a_narrower_command(write):
    path = slider.station(write, "constrained: {trials: 2}", "legs")
    policy = slider.policy(write)
    full = plan(path).station
    tight = plan(path, stage="constrained").station
    assert (tight.devices["rail"], tight.rules) == (full.devices["rail"], full.rules)
    with robot_io.start(path, clock="lockstep", policy=policy, stage="constrained") as robot:
        robot.sleep(0.1)
        seen = robot._session.run.components["policy_runner"].policy.observation["obs"]
        assert seen[0, 1:] == pytest.approx([0.5, -0.3, 0.1])
        robot.stop_policy()
        robot.start_policy()
        robot.sleep(0.1)
        assert robot.status()["policy"]["running"]
        robot.stop_policy()
        with pytest.raises(StationError, match="quota of 2"):
            robot.start_policy()
        robot.disable()
        robot.sleep(0.1)
        robot.enable()
        robot.sleep(0.2)
        assert "quota" in robot.status()["policy"]["reason"]


def test_who_starts_constrained(write):
    path = slider.station(write, kind="arm")
    policy = slider.policy(write)
    on_hardware = {"backend": "sim,rail:hardware", "policy": policy}
    held = plan(path, **on_hardware)
    assert held.metadata["stage"] == "constrained" and "stage:=full" in held.station.notes[-1]
    assert held.station.devices["rail"].limits.velocity == (0.5,)
    for free in ({"policy": policy}, {"backend": "sim,rail:hardware"}, on_hardware | {"shadow": 1}):
        assert plan(path, **free).station.devices["rail"].limits.velocity == (1,)
    assert plan("so101", backend="emulated", policy="so101_demo").station.stage.name == ""
    assert not releases.ledger().exists()

    lifted = plan(path, stage="full", **on_hardware)
    assert (
        lifted.station.devices["rail"].limits.velocity == (1,) and lifted.metadata["stage_lifted"]
    )
    assert events() == ["lifted"]
    assert plan(path, **on_hardware).metadata["stage"] == "constrained", "a lift is for one run"


def test_a_release_is_for_those_very_files(write):
    path = slider.station(write, kind="arm")
    policy = slider.policy(write)

    def stage():
        return plan(path, backend="sim,rail:hardware", policy=policy).metadata["stage"]

    held = plan(path, backend="sim,rail:hardware", policy=policy)
    who = releases.identity(held.station, load_policy(policy, held.station))
    write("state/robot_io/releases.jsonl", '[]\n{"event": "pas')
    releases.record("passed", who)
    assert stage() == "full"
    slider.policy(write, target=0.31)
    assert stage() == "constrained"
    slider.policy(write)
    slider.station(write, kind="arm", limits="{velocity: 2}")
    assert stage() == "constrained"
    slider.station(write, kind="arm")
    assert stage() == "full"
    releases.record("failed", who)
    assert stage() == "constrained"


def test_a_release_covers_statistics_weights_and_sensors(write, tmp_path):
    eye = "eye: {kind: camera, mount: {link: carriage}, hardware: {driver: scripted}}"
    path = slider.station(write, kind="arm", device=eye)

    def who(target=0.3, mean=0, **backends):
        manifest = slider.policy(write, target)
        write("go.yaml", slider.MANIFEST + "normalize: {action: {file: stats.json}}")
        write("stats.json", json.dumps({"action": {"mean": [mean], "std": [1]}}))
        (tmp_path / "weights").unlink(missing_ok=True)
        model = onnx.load(file := manifest.with_suffix(".onnx"))
        apart = {"location": "weights", "size_threshold": 0, "convert_attribute": True}
        onnx.save(model, file, save_as_external_data=True, **apart)
        station = load_station(str(path), {"": "sim", "rail": "hardware", **backends})
        policy = load_policy(manifest, station)
        return releases.identity(station, policy), policy.sha256()

    first, model = who()
    assert who()[0] == first
    for other, its_model in (who(mean=0.1), who(target=0.4), who(eye="hardware")):
        assert other != first and its_model == model


def test_a_servers_model_is_never_released(write):
    station = load_station(str(slider.station(write, kind="arm")), {"": "sim", "rail": "hardware"})
    policy = load_policy(slider.policy(write), station)
    policy.model_path = None
    releases.record("passed", releases.identity(station, policy))
    assert staged(station, parse_arguments({"station": "x"}), policy).stage.constrained


def test_no_way_of_stopping_earns_a_release(write, tmp_path):
    task = write("task.yaml", "time_limit: 1\ntrials: 3\nthreshold: 0.6")
    files = [str(f) for f in (task, slider.station(write, kind="arm"), slider.policy(write))]

    def sit(out, verdicts, trials=3):
        """y and n are verdicts; at ! the plug is pulled."""

        def operator(bench, missing):
            for trial, verdict in zip(missing, verdicts, strict=False):
                result = Result(**trial._asdict(), success=verdict == "y", time=1, reason=out)
                if verdict == "!":
                    folder.begin(tmp_path / out, result)
                    raise SystemExit
                yield result

        bench = Bench(Setup(*files, str(tmp_path / out), "sim,rail:hardware", "constrained"))
        chosen = runner.choose_trials(bench, (), (), range(trials))
        report = runner.evaluate(bench, chosen, operator)
        return report["released"], report["conditions"][0]["rate"]

    assert sit("ahead", "yyy", trials=10) == (None, 1)
    assert sit("few", "yy", trials=2) == (None, 1)
    with pytest.raises(SystemExit):
        sit("pass", "y!")
    assert sit("pass", "yy") == (True, 2 / 3)
    assert sit("hopeless", "nn") == (False, 0)
    shutil.copytree(tmp_path / "pass", tmp_path / "copy", ignore=lambda *_: ["report.json"])
    assert sit("copy", "") == (False, 2 / 3)
    assert events() == ["passed", "failed"]


def test_a_lift_that_cannot_be_recorded_is_refused(write):
    path = slider.station(write, kind="arm")
    policy = slider.policy(write)
    write("state", "a file")
    with pytest.raises(InputError, match="XDG_STATE_HOME"):
        plan(path, backend="sim,rail:hardware", policy=policy, stage="full")


def test_a_rehearsal_is_emulated(write):
    assert plan("so101", backend="emulated", stage="rehearsal").metadata["stage"] == "rehearsal"
    for backend in ("sim", "sim,rail:hardware"):
        with pytest.raises(InputError, match="backend:=emulated"):
            plan(slider.station(write, kind="arm"), backend=backend, stage="rehearsal")


@pytest.mark.long
@pytest.mark.realtime
def test_an_operator_releases_a_policy(write, tmp_path):
    path = slider.station(write, "constrained: {trials: 2}", "arm")
    policy = slider.policy(write, 0.02)
    task = write("task.yaml", "time_limit: 0.3\ntrials: 3\nthreshold: 0.6")
    arguments = [task, "--station", path, "--policy", policy, "--out", tmp_path / "out", "--json"]
    arguments += ["--backend", "sim,rail:hardware"]

    first = run("evaluate", *arguments, input="\n\ny\n" + "\n\nmaybe\nn\npe\n" + "\n\ny\n")
    assert first.returncode == 1 and "quota of 2" in first.stderr, first.stderr
    assert "--stage full" in first.stderr and not releases.ledger().exists()
    second = run("evaluate", *arguments, input="\n\ny\n")
    assert second.returncode == 0, second.stderr

    report = json.loads(second.stdout)
    (row,) = report["conditions"]
    assert (row["successes"], row["trials"], row["failures"]["perception"]) == (2, 3, 1)
    assert report["released"] and events() == ["passed"]
    assert [bag.name for bag in (tmp_path / "out/bags").iterdir()] == ["nominal_1"]
    with Bag(tmp_path / "out/bags/nominal_1") as bag:
        assert (bag.metadata["stage"], bag.metadata["outcome"]) == ("constrained", "failure")
    assert plan(path, backend="sim,rail:hardware", policy=policy).metadata["stage"] == "full"
    cut_short = run("evaluate", *arguments, "--stage", "constrained", "--trials", "4", input="\n\n")
    assert "interrupted" in json.loads(cut_short.stdout)["failed"][-1]["reason"]
    assert events() == ["passed", "failed"]
