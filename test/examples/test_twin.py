"""The twin's examples and its page do what they say."""

import runpy

import pytest
from manual import example
from paths import ROOT

pytest.importorskip("mujoco.batch", reason="needs MuJoCo 3.17")
pytestmark = pytest.mark.long


def run(name):
    return runpy.run_path(str(ROOT / f"examples/twin/{name}.py"))["main"]()


def test_the_throw_lands_on_its_spot():
    assert run("throw") < 0.001


def test_the_push_reaches_its_goal_with_safety_on():
    assert max(run("push")) < 0.002


def test_the_bag_gives_friction_and_mass():
    shove, coasting = run("friction_and_mass")
    assert list(shove.values.values()) == pytest.approx([0.3, 1.6], rel=0.05)
    assert shove.open == ()
    assert coasting.open == ("mass_scale.cube",)


def test_the_pages_programs():
    names = {}
    for program in example("docs/twin.md", "python")[:3]:
        exec(program, names)
    assert names["gradient"].parameters["contact_friction_scale"] > 0
    assert names["plan"].loss <= 0.002
