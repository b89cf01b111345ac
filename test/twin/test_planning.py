"""A plan reaches its goal, within the station's limits."""

import numpy as np
import pytest
from paths import ROOT

from robot_io import InputError
from robot_io.twin import Twin


def miss(motion):
    return abs(motion["cube.position"][-1, 0] - 0.03)


def test_a_ram_pushes_the_cube_to_a_goal(ram):
    guess = {"ram.position": np.linspace(0, 0.015, 30)[:, None]}
    plan = ram.plan(miss, guess, until=0.001, spread=0.01, knots=2, samples=8)
    assert miss(ram.rollout(guess)) > 0.01
    assert miss(ram.rollout(plan.commands)) == plan.loss <= 0.001
    assert plan.rounds < 40


def test_limits_come_before_the_loss(write):
    limits = "devices: {ram: {limits: {velocity: 0.05, acceleration: 2}}}"
    twin = Twin(write("slow.yaml", f"extends: {ROOT}/examples/twin/ram.yaml\n{limits}"))
    options = {"spread": 0.005, "knots": 1, "samples": 6, "rounds": 3}
    plan = twin.plan(miss, {"ram.position": 0}, seconds=0.2, **options)
    speeds = np.diff(plan.commands["ram.position"][:, 0], prepend=0) * twin.rate
    assert plan.within_limits
    assert 0.01 < speeds.max() <= 0.05
    assert not twin.plan(miss, {"ram.position": 0.03}, seconds=0.05, **options).within_limits


@pytest.mark.parametrize(
    "option",
    [{"knots": 10**6}, {"knots": 0}, {"samples": 2.5}, {"spread": "wide"}, {"until": None}],
    ids=str,
)
def test_a_bad_option_is_named(ram, option):
    with pytest.raises(InputError, match=f"^{next(iter(option))}: "):
        ram.plan(miss, {"ram.position": 0}, seconds=0.1, **option)


def test_a_plan_needs_something_to_vary(ram):
    with pytest.raises(InputError, match="give a first guess"):
        ram.plan(miss, {"cube.force": 0}, seconds=0.1)
