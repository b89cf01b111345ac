import itertools

import pytest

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


def test_it_starts_idle_and_has_never_been_cleared():
    machine = StateMachine(7)
    assert (machine.state, machine.cause, machine.since, machine.cleared) == ("idle", "start", 7, 0)
    assert not machine.refuses_enable(0)


def test_an_act_of_the_same_instant_as_a_stop_comes_after_it():
    machine = StateMachine(0)
    machine.disable("disable", "Disabled.", 5)
    machine.stop("fallback", FORCE, 5)
    assert machine.enable(5)


def test_only_an_operators_disable_outlasts_an_older_enable():
    machine = StateMachine(0)
    machine.disable("exit", "Leaving.", 20)
    assert machine.enable(10)


def test_an_active_station_may_be_reset_by_an_older_act():
    machine = StateMachine(0)
    machine.enable(10)
    assert machine.reset(5)


def test_a_second_fallback_does_not_move_the_time_of_the_first():
    machine = StateMachine(0)
    machine.stop("estopped", Fault("estop", "Stop."), 5)
    machine.stop("fallback", FORCE, 9)
    assert machine.since == 5


def test_a_lost_source_is_a_stop_from_any_state_that_is_no_stop():
    for act in (StateMachine.enable, StateMachine.reset, StateMachine.begin_relaxing):
        machine = StateMachine(0)
        act(machine, 1)
        assert machine.stop("fallback", LOST, 2)


def test_relaxing_is_reported_as_idle_and_ended_by_every_act():
    after = {"enable": "active", "fault": "fallback", "estop": "estopped"}
    for act, do in ACTS.items():
        machine = StateMachine(0)
        machine.begin_relaxing(1)
        assert (machine.state, machine.reported, machine.cause) == ("relaxing", "idle", "relax")
        assert do(machine, 2)
        assert machine.state == machine.reported == after.get(act, "idle")


@pytest.mark.parametrize(("act", "state"), [("reset", "idle"), ("estop", "estopped")])
def test_switching_the_torque_off_leaves_a_stop_in_force(act, state):
    machine = StateMachine(0)
    ACTS[act](machine, 1)
    machine.end_relaxing(2)
    assert (machine.state, machine.reason == "The torque is off.") == (state, state == "idle")


def test_motion_is_allowed_while_active_relaxing_or_on_the_way_home():
    machine = StateMachine(0)
    allowed = [machine.allows_motion]
    for act in (
        lambda: machine.begin_relaxing(1),
        lambda: machine.enable(2),
        lambda: machine.stop("fallback", LOST, 3),
        lambda: machine.stop("fallback", FORCE, 4),
    ):
        act()
        allowed.append(machine.allows_motion)
    assert allowed == [False, True, True, True, False]


def test_each_act_leaves_its_cause():
    machine = StateMachine(0)
    causes = []
    for act in (machine.enable, machine.reset, machine.begin_relaxing, machine.end_relaxing):
        act(1)
        causes.append(machine.cause)
    assert causes == ["enable", "reset", "relax", "disable"]
