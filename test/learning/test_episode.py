import numpy as np
import pytest

import robot_io
from robot_io.learning import networks
from robot_io.learning.episode import Episode
from robot_io.learning.export import export
from robot_io.learning.linearisation import Linearisation

WORN = """
extends: so101
devices: {wrist: null}
dynamics:
  arm: {of: servo, delay: 0.04, kp_scale: 0.7, damping: 1.1, friction: 0.12, load_friction: 0.15}
imperfections:
  devices:
    arm: {actuation_delay: [0.05, 0.1], kp_scale: [0.9, 1.1], bias: {position: [-0.01, 0.01]}}
"""
TASK = """
station: worn.yaml
time_limit: 1.5
start: {bodies: {cube: {x: [0.05, 0.1]}}}
success: {check: distance, of: arm, to: cube, below: 0.001}
"""


@pytest.fixture
def worn(write, problem_of):
    write("worn.yaml", WORN)
    return problem_of(write("task.yaml", TASK))


def test_an_episode_goes_as_the_exported_policy_does_under_evaluate(worn, tmp_path):
    episode = Episode(worn)
    episode.reset(4, worn.imperfections)
    actor = networks.new_actor(np.random.default_rng(0), worn, episode.observation[None])
    weights, bias = actor.layers[-1]
    bias[1] = 1.5  # down, into the filters that guard the table
    actor.layers[-1] = 30 * weights, bias
    passed = []
    while not episode.verdict.ended:
        action = np.asarray(networks.act(actor, episode.observation), float)
        passed.append(episode.step(action).passed)
    assert min(passed) < 0.5
    export(actor, worn, tmp_path / "policy.onnx")
    report = robot_io.evaluate(
        tmp_path / "task.yaml", policy=tmp_path / "policy.onnx", seed=4, trials=1, bags="none"
    )
    assert report["conditions"][0]["measures"] == pytest.approx(episode.verdict.measures, abs=1e-5)


def test_a_failure_between_the_policys_ticks_is_seen_as_under_evaluate(write, problem_of, tmp_path):
    write("worn.yaml", "extends: so101\ndevices: {wrist: null}")
    task = write("task.yaml", TASK + "failure: {check: speed, of: arm, above: 0.05}")
    problem = problem_of(task)
    episode = Episode(problem)
    episode.reset(4, problem.imperfections)
    actor = networks.new_actor(np.random.default_rng(0), problem, episode.observation[None])
    actor.layers[-1][1][0] = 1.5
    while not episode.verdict.ended:
        episode.step(np.asarray(networks.act(actor, episode.observation), float))
    assert "speed" in episode.verdict.reason
    assert round(episode.verdict.time * 100) % 10
    export(actor, problem, tmp_path / "policy.onnx")
    report = robot_io.evaluate(task, policy=tmp_path / "policy.onnx", seed=4, trials=1, bags="none")
    assert report["conditions"][0]["measures"] == pytest.approx(episode.verdict.measures, abs=1e-5)


def shifts_of_the_tool(problem):
    """What slightly other actions do at each tick: as the linear model has it, and in truth."""
    episode = Episode(problem)
    model = Linearisation(problem, {name: v.high for name, v in problem.imperfections.items()})
    action = np.array([0.4, -0.4, -0.4, 0.3, 0.3])
    change = np.array([0.1, -0.1, 0.05, 0.1, -0.1])
    tool = problem.positions[0]
    episode.reset(0, problem.imperfections)
    model.reset(episode, np.random.default_rng(0))
    deviation = np.zeros(model.size)
    foretold = []
    before = []
    for _ in range(6):
        deviation = model.transition(episode.step(action)) @ np.r_[deviation, change]
        foretold.append((model.outputs()[1] @ deviation)[tool])
        before.append(episode.truth[tool])
    episode.reset(0, problem.imperfections)
    after = []
    for _ in range(6):
        episode.step(action + change)
        after.append(episode.truth[tool])
    return np.array(foretold), np.subtract(after, before)


def test_the_linear_model_foretells_other_actions_through_a_delay(write, problem_of):
    write("worn.yaml", WORN.replace("friction: 0.12, load_friction: 0.15", "friction: 0"))
    foretold, true = shifts_of_the_tool(problem_of(write("task.yaml", TASK)))
    sizes = np.linalg.norm(true, axis=1)
    assert (np.linalg.norm(foretold - true, axis=1) < 0.0005 + 0.25 * sizes).all()
    assert sizes[-1] > 0.005


def test_the_linear_model_points_the_right_way_though_it_has_no_dry_friction(worn):
    foretold, true = shifts_of_the_tool(worn)
    sizes = np.linalg.norm(foretold[2:], axis=1) * np.linalg.norm(true[2:], axis=1)
    assert ((foretold[2:] * true[2:]).sum(axis=1) / sizes > 0.9).all()
