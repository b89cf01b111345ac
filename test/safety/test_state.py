import itertools

import pytest

from robot_io.safety.deadlines import Deadlines
from robot_io.safety.state import Fault, StateMachine

FORCE = Fault("force", "Too hard.")
LOST = Fault("stale_command", "Silence.")
ACTS = {
    "enable": lambda machine, at: machine.enable(at),
    "disable": lambda machine, at: machine.disable("disable", "Disabled.", at),
    "reset": lambda machine, at: machine.reset(at),
    "fault": lambda machine, at: machine.stop("fallback", FORCE, at),
    "estop": lambda machine, at: machine.stop("estopped", Fault("estop", "Stop."), at),
}
NEXT = {
    "idle": {"enable": "active", "fault": "fallback", "estop": "estopped"},
    "active": {"disable": "idle", "reset": "idle", "fault": "fallback", "estop": "estopped"},
    "fallback": {"enable": "active", "reset": "idle", "estop": "estopped"},
    "estopped": {"reset": "idle"},
}


def test_every_sequence_of_acts_follows_the_table():
    for acts in itertools.product(ACTS, repeat=5):
        machine = StateMachine(0)
        for at, act in enumerate(acts, 1):
            before = machine.state
            took_effect = ACTS[act](machine, at)
            assert machine.state == NEXT[before].get(act, before), acts
            assert took_effect == (machine.state != before or act == "reset"), acts
            assert machine.state == before or machine.since == at


@pytest.mark.parametrize("stop", ["fault", "estop", "disable"])
def test_a_stop_outlasts_an_older_act_that_arrives_after_it(stop):
    machine = StateMachine(0)
    machine.enable(1)
    ACTS[stop](machine, 10)
    state = machine.state
    assert not machine.enable(9)
    assert not machine.reset(9)
    assert (machine.state, machine.cleared) == (state, 1)
    assert machine.reset(10)
    assert machine.cleared == 10


def test_a_disable_outlasts_an_older_enable_that_arrives_after_it():
    machine = StateMachine(0)
    assert not machine.disable("disable", "Disabled.", 20)
    assert not machine.enable(10)
    assert machine.enable(30)


def test_a_second_estop_outlasts_a_reset_made_between_the_two():
    machine = StateMachine(0)
    for at in (5, 10, 6):
        ACTS["estop"](machine, at)
    assert "stopped again" in machine.refuses_reset(9)


def test_an_act_may_be_older_than_a_node_that_has_never_stopped():
    assert StateMachine(10).enable(5)


def test_the_first_reason_stays_unless_a_graver_one_forbids_going_home():
    machine = StateMachine(0)
    assert machine.stop("fallback", LOST, 1)
    assert machine.stop("fallback", FORCE, 2)
    assert not machine.stop("fallback", Fault("tilt", "Over."), 3)
    assert not machine.stop("fallback", LOST, 4)
    assert (machine.cause, machine.reason, machine.since) == ("force", "Too hard.", 2)


MS = 1_000_000


@pytest.mark.parametrize(
    ("period", "stalls", "expected"),
    [
        (10, [(0, 0)], ""),
        (10, [(50, 0)], ""),
        (10, [(51, 0)], "stalled for 510 ms"),
        (500, [(2, 0)], ""),
        (500, [(3, 0)], "stalled for 1500 ms"),
        (10, [(40, 400 * n) for n in range(4)], ""),
        (10, [(20, 500 * n) for n in range(5)], "missed 100 ticks in 2 s"),
        (10, [(20, 501 * n) for n in range(5)], ""),
        (10, [(19, 400 * n) for n in range(5)], ""),
    ],
)
def test_deadlines_forgive_a_stall_but_not_a_habit(period, stalls, expected):
    deadlines = Deadlines(period * MS)
    assert [deadlines.note(missed, at * MS) for missed, at in stalls][-1] == expected
