"""A source's commands are obeyed in the order in which it issued them."""

import itertools

import pytest

from robot_io.hal.commands import JointCommand, ToolCommand, Trajectory
from robot_io.safety.ordering import LONGEST_DELAY, CommandOrder


def step(issued, source="teleop"):
    return ToolCommand(stamp=0, source=source, period=0.01, issued=issued)


def release(issued, source="teleop"):
    return JointCommand(stamp=0, source=source, release=True, issued=issued)


def test_commands_that_arrive_together_are_put_in_order():
    path = Trajectory(stamp=0, name=(), points=[], source="teleop", issued=3)
    issued = [step(1), release(2), path]
    for arrived in itertools.permutations(issued):
        assert CommandOrder().merge(arrived) == issued


def test_a_step_that_its_release_has_overtaken_is_void_and_a_later_one_is_not():
    order = CommandOrder()
    order.merge([release(20)])
    later = step(21)
    assert order.merge([step(18), step(19), later]) == [later]
    assert order.merge([release(20)]) == []


@pytest.mark.parametrize(
    "command",
    [step(2 * LONGEST_DELAY - 1, "ros"), step(0), step(1), release(2 * LONGEST_DELAY - 1)],
    ids=["another source", "no time", "a clock set back", "the same stream"],
)
def test_what_was_not_overtaken_is_obeyed(command):
    order = CommandOrder()
    order.merge([release(2 * LONGEST_DELAY)])
    assert order.merge([command]) == [command]


def test_ever_new_names_of_sources_take_no_more_memory():
    order = CommandOrder()
    order.merge([release(1, f"source {number}") for number in range(65)])
    assert len(order._newest) <= 64


def test_two_commands_are_put_in_order_too():
    issued = [step(1), release(2)]
    assert CommandOrder().merge(issued[::-1]) == issued


@pytest.mark.parametrize(
    ("released", "stepped", "is_obeyed"),
    [(5, 0, True), (5, 1, False), (5, 5, True), (LONGEST_DELAY + 5, 5, True)],
)
def test_the_edges_of_being_overtaken_whoever_else_commands(released, stepped, is_obeyed):
    order = CommandOrder()
    order.merge([release(released)])
    order.merge([release(1, "another")])
    assert bool(order.merge([step(stepped)])) == is_obeyed
