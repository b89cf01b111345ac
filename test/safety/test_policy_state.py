"""The policy runner's state machine, with no node around it."""

import pytest

from robot_io.hal.status import SafetyStatus
from robot_io.safety.policy_ownership import PolicyOwnership
from robot_io.safety.policy_state import Phase, PolicyState
from robot_io.timing.clock import SECOND


def station(state, since, stamp=None):
    return SafetyStatus(stamp=stamp or since, state=state, reason="", cause="", since=since)


def enabled(waits=False, shadow=False, quota=99):
    ownership = PolicyOwnership(["arm", "gripper"])
    machine = PolicyState(
        ownership,
        SECOND // 50,
        10,
        waits_for_operator=waits,
        is_shadow=shadow,
        quota=lambda trials: "No more." if trials >= quota else "",
    )
    assert "not active" in machine.start("")
    machine.receive_station(station("active", 10), 10)
    return machine, ownership


def running(**keys):
    machine, ownership = enabled(**keys)
    machine.arrive(11)
    machine.begin_commanding(12)
    for device in ("arm", "gripper"):
        ownership.note_command(device, "policy", 12)
    assert (machine.phase, machine.state, machine.since) == (Phase.RUNNING, "active", 12)
    return machine, ownership


def test_on_hardware_it_ramps_and_then_waits_for_the_operator():
    machine, ownership = enabled(waits=True)
    assert (machine.phase, machine.ramps, machine.may_move()) == (Phase.WAITING, True, True)
    machine.begin_ramp(11)
    assert (machine.phase, machine.cause) == (Phase.RAMPING, "ramp")
    ownership.note_command("arm", "policy_start", 11)
    machine.arrive(12)
    assert (machine.phase, machine.state, machine.cause) == (Phase.READY, "idle", "start")
    assert ownership.releases == [("arm", "policy_start")]
    machine.receive_station(station("active", 10, stamp=13), 13)
    assert machine.phase is Phase.READY, "the same enable, published again"
    assert machine.start("The arm is silent.") == "The arm is silent."
    assert machine.phase is Phase.READY
    assert machine.start("") == ""
    assert (machine.phase, machine.ramps) == (Phase.WAITING, True)
    machine.arrive(14)
    assert machine.phase is Phase.RUNNING
    assert machine.start("") == "" and machine.phase is Phase.RUNNING


def test_a_start_during_the_ramp_lets_it_finish():
    machine, _ = enabled(waits=True)
    machine.begin_ramp(11)
    machine.start("")
    assert machine.phase is Phase.RAMPING
    machine.arrive(12)
    assert (machine.phase, machine.cause) == (Phase.RUNNING, "start")


@pytest.mark.parametrize("state", ["idle", "fallback", "estopped"])
def test_it_stops_with_the_station_and_releases_nothing(state):
    machine, ownership = running()
    machine.receive_station(station(state, 20), 20)
    assert (machine.phase, machine.state, machine.cause) == (Phase.IDLE, "idle", "station")
    assert "not active" in machine.start("")
    machine.stop(21)
    assert (ownership.releases, machine.since) == ([], 20)


@pytest.mark.parametrize(("state", "phase"), [("idle", Phase.RUNNING), ("fallback", Phase.IDLE)])
def test_only_an_idle_status_can_be_overtaken(state, phase):
    machine, _ = running()
    machine.receive_station(station(state, 9), 20)
    assert machine.phase is phase


def test_a_stop_releases_its_devices():
    machine, ownership = running()
    machine.stop(20)
    assert (machine.phase, machine.cause) == (Phase.IDLE, "stop")
    assert ownership.releases == [("arm", "policy"), ("gripper", "policy")]


def test_after_a_take_over_the_same_trial_goes_on_from_where_the_robot_is():
    machine, ownership = running(quota=1)
    machine.receive_owner("arm", "policy", 19)
    assert machine.phase is Phase.RUNNING
    machine.receive_owner("arm", "teleop", 20)
    assert (machine.phase, machine.state, machine.cause) == (Phase.TAKEN_OVER, "idle", "taken_over")
    assert ownership.releases == [("gripper", "policy")]
    assert machine.start("") == ""
    assert not machine.may_move() and "teleop to release arm" in machine.reason
    machine.stop(21)
    assert machine.phase is Phase.TAKEN_OVER
    machine.start("", takeover=True)
    assert machine.may_move() and not machine.ramps
    machine.arrive(22)
    assert ownership.note_command("gripper", "policy", 22)
    machine.stop(23)
    assert machine.phase is Phase.IDLE
    assert machine.start("") == "No more."
    machine.receive_station(station("active", 30), 30)
    assert (machine.phase, machine.cause, machine.reason) == (Phase.IDLE, "quota", "No more.")


def test_a_take_over_skips_the_starting_pose_only_for_a_run_of_this_enable():
    machine, ownership = enabled()
    machine.receive_owner("gripper", "python", 10)
    assert machine.phase is Phase.WAITING
    machine.begin_ramp(11)
    assert ownership.note_command("gripper", "policy_start", 11)
    machine.receive_owner("arm", "teleop", 12)
    assert (machine.phase, machine.cause) == (Phase.IDLE, "taken_over")
    machine.start("")
    assert machine.ramps
    machine, ownership = running(waits=False)
    machine.receive_owner("arm", "teleop", 20)
    machine.receive_station(station("idle", 21), 21)
    machine.receive_station(station("active", 22), 22)
    machine.start("")
    machine.begin_ramp(23)
    assert machine.ramps and not ownership.note_command("arm", "policy_start", 23)


@pytest.mark.parametrize(
    ("missed", "problem", "cause"), [(50, "", "missed_deadlines"), (0, "Old.", "stale_sensor")]
)
def test_a_fault_falls_back_until_the_next_enable(missed, problem, cause):
    machine, ownership = running()
    assert machine.may_tick(1, "", 19)
    assert not machine.may_tick(missed, problem, 20)
    machine.receive_station(station("fallback", 21), 22)
    assert (machine.phase, machine.state) == (Phase.FAILED, "fallback")
    assert (machine.cause, machine.since, ownership.releases) == (cause, 21, [])
    machine.receive_station(station("active", 30), 30)
    assert machine.phase is Phase.WAITING


def test_a_shadow_waits_for_nobody_and_stops_nobody():
    machine, _ = running(waits=True, shadow=True)
    machine.receive_owner("arm", "teleop", 20)
    assert machine.phase is Phase.RUNNING and not machine.ramps
    machine.fail("policy_error", "It broke.", 21)
    assert (machine.phase, machine.state, machine.cause) == (Phase.FAILED, "idle", "shadow_failed")


def test_nothing_starts_it_after_an_exit():
    machine, _ = running()
    machine.exit(20)
    machine.receive_station(station("active", 30), 30)
    assert "not active" in machine.start("")
    assert (machine.phase, machine.cause) == (Phase.IDLE, "exit")


def report(machine):
    return machine.state, machine.cause


def test_what_each_phase_reports():
    ownership = PolicyOwnership(["arm"])
    machine = PolicyState(
        ownership, 1, 10, waits_for_operator=False, is_shadow=False, quota=lambda trials: ""
    )
    machine.stop(10)
    assert (machine.phase, machine.ramps, report(machine)) == (Phase.IDLE, False, ("idle", "start"))
    machine.receive_station(station("active", 10), 10)
    ownership.receive_owner("arm", "teleop", 10)
    assert not machine.may_move() and report(machine) == ("idle", "waiting")
    machine.arrive(11)
    assert report(machine) == ("idle", "waiting"), "until its first command"
    machine.begin_ramp(12)
    assert report(machine) == ("idle", "ramp")
    machine.begin_commanding(13)
    assert report(machine) == ("active", "start")
    machine.exit(14)
    assert report(machine) == ("idle", "exit")


def test_before_any_status_it_is_idle():
    machine = PolicyState(
        PolicyOwnership([]), 1, 10, waits_for_operator=False, is_shadow=False, quota=str
    )
    assert machine.phase is Phase.IDLE


def test_a_status_or_an_enable_of_the_next_instant_counts():
    machine, _ = running()
    machine.receive_station(station("active", 11), 13)
    assert machine.phase is Phase.WAITING
    machine.receive_station(station("idle", 11), 14)
    assert machine.phase is Phase.IDLE


def test_each_enable_or_start_is_one_trial_and_a_resumed_run_is_none():
    counted = []
    machine, _ = enabled()
    machine._quota = lambda trials: counted.append(trials) or ""
    for act in (
        lambda: machine.start("", resume=True),  # there is no trial to resume yet
        lambda: machine.start("", resume=True),
        lambda: machine.start("", takeover=True),
        lambda: machine.receive_station(station("active", 20), 20),
        lambda: machine.start(""),
        lambda: machine.start(""),
    ):
        act()
        machine.arrive(21)
        machine.stop(22)
    assert counted == [0, 1, 2, 3]


def test_an_enable_that_the_quota_refuses_leaves_it_idle():
    assert report(enabled(quota=0)[0]) == ("idle", "quota")
