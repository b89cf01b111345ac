"""`evaluate --envelope`."""

import json
import signal

import numpy as np
import pytest
import slider
from click.testing import CliRunner
from slider_task import TASK

import robot_io
from robot_io.cli import command
from robot_io.errors import InputError
from robot_io.hal.imperfections import Variation, draw
from robot_io.sim2real.evaluation import folder
from robot_io.sim2real.evaluation.comparison import compare
from robot_io.sim2real.evaluation.envelope.identified import is_inside
from robot_io.sim2real.evaluation.envelope.quantities import quantities_of
from robot_io.sim2real.evaluation.envelope.search import Edge, find_edge
from robot_io.station.resolve.load import load_station

SHORT = TASK.replace("time_limit: 1", "time_limit: 0.5")
STEPS = (1, 2, 4, 8, 16)


@pytest.fixture
def envelope(write, tmp_path, monkeypatch):
    """Returns the report, and what was printed."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    slider.station(write)
    slider.policy(write)

    def envelope(options, task=SHORT, out="out"):
        write("task.yaml", task)
        line = f"evaluate task.yaml --envelope --workers 1 --out {out} {options}"
        printed = CliRunner().invoke(command, line.split(), catch_exceptions=False).stdout
        return json.loads((tmp_path / out / "report.json").read_text()), printed

    return envelope


def save_fit(write, dynamics):
    """As `identify` writes it, with 4 ms of doubt about the delay."""
    write("fit/ranges.yaml", "devices: {rail: {actuation_delay: [0, 0.004]}}")
    text = "extends: ../slider.yaml\nimperfections: ranges.yaml\n"
    write("fit/randomised.yaml", f"{text}dynamics: {{rail: {{of: model, {dynamics}}}}}")


def searched(outcome_at):
    outcomes = {}
    while (edge := find_edge(0, STEPS, outcomes)).next is not None:
        outcomes[edge.next] = outcome_at(edge.next)
    return edge


def test_a_search_stops_at_the_first_miss_and_narrows_it_down():
    edge = searched(lambda value: "misses" if 3.2 < value < 6 else "meets")
    assert (edge.bears, edge.fails_at, edge.tried) == (3, 3.5, [1, 2, 4, 3, 3.5])
    assert searched(lambda value: "misses") == Edge(0, 0.25, tried=[1, 0.5, 0.25])
    assert searched(lambda value: "meets") == Edge(16, tried=list(STEPS))


def test_a_search_skips_only_what_is_not_felt_at_the_cap_either():
    assert searched(lambda value: "unchanged") == Edge(16, felt=False, tried=[1, 16])
    edge = searched(lambda value: "unchanged" if value < 5.5 else "misses")
    assert (edge.bears, edge.fails_at, edge.felt) == (5, 6, True)


@pytest.mark.parametrize(
    ("offset", "inside"),
    [((-1, 2), True), ((0, 2.5), None), ((0, 3), False), ((-9, 0), None), ((-9, 3), False)],
)
def test_between_two_values_or_past_a_cap_nothing_is_known(offset, inside):
    assert is_inside(offset, Edge(-1), Edge(2, 3)) is inside


def test_values_come_on_top_of_what_the_station_has():
    station = load_station("so101")
    quantities = quantities_of(station, ["wrist"])
    base = {"mass_scale.cube": Variation(1, 4), "devices.arm.actuation_delay": Variation(0.1, 0.2)}

    def spans(name, value):
        return {n: (v.low, v.high) for n, v in quantities[name].apply(base, value, 0).items()}

    assert spans("object_mass", 2) == spans("object_mass", 1) | {"mass_scale.cube": (2, 8)}
    assert spans("object_mass", 2).keys() == base.keys()
    assert spans("robot_mass", 2)["mass_scale.cube"] == (1, 4)
    assert spans("robot_mass", 2)["mass_scale.gripper_link"] == (2, 2)
    assert spans("delay", 0.05)["devices.arm.actuation_delay"] == pytest.approx((0.15, 0.25))
    assert spans("delay", 0.05)["devices.gripper.actuation_delay"] == (0.05, 0.05)
    none_left = spans("joint_friction", quantities["joint_friction"].less[-1])
    assert none_left["devices.arm.friction_scale.elbow_flex"] == (0, 0)
    shifts = [list(draw(quantities["camera_shift"].apply({}, 0.02, s), s).values()) for s in (0, 1)]
    assert np.linalg.norm(shifts, axis=1) == pytest.approx(0.02) and shifts[0] != shifts[1]


def test_the_edges_are_where_physics_puts_them(envelope, tmp_path):
    only = "--quantity delay --quantity object_mass --quantity camera_turn"
    report, printed = envelope(f"{only} --trials 1")
    found = report["envelope"]["quantities"]
    trials = (tmp_path / "out/trials.jsonl").read_text().splitlines()
    to_spare = 0.5 - json.loads(trials[0])["time"]
    delay = found["delay"]["more"]
    assert delay["bears"] - 0.02 <= to_spare <= delay["fails_at"] <= 1.25 * delay["bears"]
    assert (delay["surely_bears"], delay["capped"], delay["felt"]) == (None, False, True)
    assert not (found["object_mass"]["less"]["felt"] or found["object_mass"]["more"]["felt"])
    page = (tmp_path / "out/report.html").read_text()
    for text in ("not felt, even at 10", "the policy uses no camera", "That takes --trials 16"):
        assert text in printed and text in page
    assert compare("out", f"out:delay={delay['fails_at']}")["difference"] == 1


def test_friction_stops_a_spring_short_and_a_cap_is_no_edge(envelope):
    """At 400 N/m, the last 0.045 m give 18 N, which is 0.36 of the motor's 50 N."""
    task = TASK.replace("above: 0.29", "above: 0.255")
    report, printed = envelope("--quantity joint_friction --quantity robot_mass --trials 1", task)
    found = report["envelope"]["quantities"]
    assert found["joint_friction"]["less"] is None, "the slider has none to take away"
    friction = found["joint_friction"]["more"]
    assert (friction["bears"], friction["fails_at"], friction["capped"]) == (0.32, 0.4, False)
    lighter = found["robot_mass"]["less"]
    assert (lighter["bears"], lighter["capped"], lighter["felt"]) == (0.1, True, True)
    assert "0.1 (1/1), the search's cap" in printed and "may bear more" in printed


def test_a_policy_that_fails_as_it_is_has_no_envelope(envelope):
    report, printed = envelope("--trials 1", SHORT.replace("above: 0.29", "above: 0.5"))
    assert len(report["conditions"]) == 1 and report["complete"] and "no envelope" in printed


def test_a_policy_that_works_only_on_the_identified_robot_is_sent_there(envelope, write):
    slider.station(write, "dynamics: {rail: {kp_scale: 0.1}}")
    save_fit(write, "delay: 0.02")
    report, printed = envelope("--trials 1 --fit fit")
    assert report["envelope"]["identified"]["inside"] is None
    assert "give --station" in printed and "fit/randomised.yaml" in printed


def test_it_resumes_and_places_each_fit(envelope, write, tmp_path, monkeypatch):
    options = "--quantity delay --trials 1 --fit fit"
    save_fit(write, "delay: 0.02")
    write("own.yaml", "devices: {rail: {kd_scale: 1}}")
    slider.station(write, "imperfections: own.yaml")
    add = folder.add

    def add_until_interrupted(path, result):
        add(path, result)
        if result.value == 0.02:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(folder, "add", add_until_interrupted)
        report, printed = envelope(options)
    assert not report["complete"] and "0.01 (1/1) so far" in printed
    report, _ = envelope(options)
    robot = report["envelope"]["identified"]
    assert robot["quantities"] == {"delay": {"range": [0.02, 0.024], "inside": True}}
    assert (robot["inside"], robot["unsearched"]) == (None, ["joint_friction"])
    assert report["complete"]
    drawn = json.loads((tmp_path / "out" / robot["report"]).with_name("trials.jsonl").read_text())
    assert {"devices.rail.actuation_delay", "devices.rail.kd_scale.x"} <= drawn["drawn"].keys()
    trials = (tmp_path / "out/trials.jsonl").read_text()
    assert len(trials.splitlines()) == len(report["conditions"]), "no trial was run twice"

    save_fit(write, "delay: 0.4")
    robot = envelope(options)[0]["envelope"]["identified"]
    assert (robot["inside"], robot["quantities"]["delay"]["inside"]) == (False, False)

    save_fit(write, "delay: 0.02, kp_scale: 0.1")
    report, printed = envelope(options)
    robot = report["envelope"]["identified"]
    assert (robot["inside"], robot["quantities"]["delay"]["inside"]) == (False, True)
    assert "does not lie inside" in printed and "succeeds in 0/1" in printed
    assert (tmp_path / "out/trials.jsonl").read_text() == trials


def test_the_fit_takes_the_place_of_a_conditions_wear(envelope, write):
    save_fit(write, "delay: 0.02, friction: 1")
    write("fit/ranges.yaml", "devices: {rail: {actuation_delay: 0, drive_scale: [0.5, 1.5]}}")
    task = TASK.replace("above: 0.29", "above: 0.255")
    task += "conditions: {worn: {devices: {rail: {actuation_delay: 0.01, friction: 2}}}}"
    only = "--quantity delay --quantity joint_friction"
    report, _ = envelope(f"{only} --trials 1 --condition worn --fit fit", task)
    robot = report["envelope"]["identified"]
    assert robot["quantities"]["delay"]["range"] == [0.01, 0.01]
    assert robot["quantities"]["joint_friction"]["range"] == [-0.03, -0.01]  # of 50 N
    assert robot["inside"] is True


@pytest.mark.long
def test_confidence_takes_trials_and_a_station_brings_its_fit(envelope, write):
    save_fit(write, "delay: 0.02")
    report, printed = envelope("--quantity delay --trials 16 --station fit/randomised.yaml")
    delay = report["envelope"]["quantities"]["delay"]["more"]
    assert 0 < delay["surely_bears"] <= delay["bears"] < delay["surely_fails_at"]
    assert report["envelope"]["identified"]["quantities"]["delay"]["range"] == [0, 0]
    assert "That takes" not in printed


@pytest.mark.long
def test_a_function_that_looks_through_a_camera(write):
    """It stops where its camera sees the puck dead ahead, so it is off by as much as that is."""
    camera = "eye: {kind: camera, size: [160, 120], rate: 10, mount: %s}"
    slider.station(
        write, device=camera % "{link: carriage, xyz: [0, 0.1, 0], look_at: [0, 1, -0.45]}"
    )
    red = slider.MODEL.replace('name="puck" type', 'name="puck" rgba="1 0 0 1" type')
    write("slider.xml", red)
    task = "station: slider.yaml\ntime_limit: 1\nstart: {joints: [0.1, 0.2]}\nhold: end\n"
    task += "success: {check: joint, of: x, above: -0.03, below: 0.03}"

    def centre(observation):
        image = observation["eye.image"].astype(int)
        columns = np.nonzero(image[..., 0] > 2 * image[..., 1] + 10)[1]
        return observation["rail.position"] + (columns.mean() - 79.5) / 200

    names = ["camera_shift", "camera_turn"]
    given = {"observe": ["rail", "eye"], "trials": 2, "envelope": True, "quantities": names}
    report = robot_io.evaluate(write("task.yaml", task), centre, rate=10, **given)
    for name in names:
        edge = report["envelope"]["quantities"][name]["more"]
        assert 0.02 <= edge["bears"] < edge["fails_at"] <= 0.08


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("--quantity dealy", 'Did you mean "delay"'),
        ("--sweep mass_scale=1,2", "Leave --sweep out"),
        ("--condition a --condition b", "one --condition"),
        ("--fit nowhere", "lacks randomised.yaml"),
        ("--trials 50000", "more than the limit"),
        ("--backend emulated", "are for --backend sim"),
    ],
)
def test_mistakes_in_the_options(envelope, tmp_path, options, error):
    with pytest.raises(InputError, match=error):
        envelope(options)
    assert not (tmp_path / "out").exists()


def test_a_fit_whose_files_were_rewritten_is_refused(envelope, write):
    save_fit(write, "delay: 0.02")
    write("fit/hybrid.yaml", "dynamics: mine.yaml")
    with pytest.raises(InputError, match=r"hybrid\.yaml:1: dynamics"):
        envelope("--fit fit")


def test_another_robots_fit_is_refused_before_any_trial(envelope, write, tmp_path):
    save_fit(write, "friction: {elbow: 1}")
    with pytest.raises(InputError, match="does not suit this station"):
        envelope("--fit fit")
    assert not (tmp_path / "out/trials.jsonl").read_text()
