import pytest
from rig import ARM, MS, heartbeat, state_at

from robot_io.safety.health import Health
from robot_io.safety.interlocks import NeighbourInterlock, StandbyInterlock
from robot_io.safety.monitors import Monitor
from robot_io.safety.node_safety import NodeSafety
from robot_io.safety.state import Fault
from robot_io.safety.stop_button import StopCircuit
from robot_io.station.spec.station import Rules


class NotingGuard:
    """Notes what it is told."""

    def __init__(self, rest):
        self.device = ARM
        self.rules = Rules(rest=rest)
        self.moving = False
        self.faults = []
        self.told = []

    def enable(self, state, at):
        self.told.append("enable")

    def go_to_rest(self, state, now):
        self.told.append("rest")

    def stop(self, fault, state, now):
        self.told.append(fault.cause)


class Alarm(Monitor):
    cause = "force"
    reason = ""
    armed = 0

    def check(self, sample):
        return self.reason

    def arm(self, sample):
        self.armed += 1


class Node:
    """One arm, whose joints are fresh until 250 ms."""

    def __init__(self, peers=None, active=True, rest=(0, 0, 0)):
        self.guard = NotingGuard(rest)
        self.health = Health(ARM, frozen_after=9)
        self.alarm = Alarm(ARM, Rules())
        self.safety = NodeSafety(peers or {}, 0, [self.guard], [self.health], [self.alarm])
        self.sense(0)
        for peer in peers or ():
            self.safety.receive(peer, heartbeat(0), 0)
        if active:
            assert self.safety.enable(1, 1) == ""
            assert self.told() == ["enable"]

    def sense(self, now, position=(0, 0, 0)):
        self.health.accept(state_at(position, stamp=now))

    def check(self, now):
        self.sense(now)
        self.safety.check(now)
        return self.state

    @property
    def state(self):
        return self.safety.machine.state, self.safety.machine.cause

    def told(self):
        told = self.guard.told
        self.guard.told = []
        return told


ACTIVE = "active", "enable"
UNTOUCHED = "idle", "start"


def test_only_a_worse_stop_or_a_devices_own_fault_reaches_the_guards():
    node = Node()
    for fault in (Fault("force", ""), Fault("tilt", ""), Fault("device_fault", "", "arm")):
        node.safety.stop(fault, 5)
    assert (node.state, node.safety.machine.since) == (("fallback", "force"), 5)
    assert node.told() == ["force", "device_fault"]


def test_each_estop_interrupts_the_drivers_once():
    safety = Node().safety
    safety.stop(Fault("force", ""), 2)
    interrupts = [safety.take_interrupt()]
    for _ in range(2):
        safety.estop("Stop.", 9, at=3)
        interrupts += [safety.take_interrupt(), safety.take_interrupt()]
    assert interrupts == [False, True, False, False, False]
    assert (safety.machine.state, safety.machine.since) == ("estopped", 3)


@pytest.mark.parametrize(
    ("latch", "restarted", "state"),
    [
        (None, False, UNTOUCHED),
        (None, True, ("fallback", "restart")),
        ("Stop.", True, ("estopped", "estop")),
    ],
)
def test_a_node_never_forgets_an_estop_or_a_restart(latch, restarted, state):
    node = Node(active=False)
    node.safety.resume("arm", latch, restarted, 1)
    assert node.state == state


def test_only_a_peers_stop_since_the_last_clearing_counts():
    node = Node()
    for status in (
        heartbeat(5, "estopped", since=1),
        heartbeat(5, since=5),
        heartbeat(5, cause="exit"),
    ):
        node.safety.receive("policy", status, 5)
    assert node.state == ACTIVE
    node.safety.receive("policy", heartbeat(9, "fallback", "policy_error", since=2), 9)
    assert (node.state, node.safety.machine.since) == (("fallback", "policy_error"), 2)


def test_a_peers_orderly_exit_is_passed_on_once_and_is_no_fault():
    node = Node({"peer": "fallback"})
    for now in (2, 3):
        node.safety.receive("peer", heartbeat(now, cause="exit"), now)
    assert (node.check(999 * MS), node.told()) == (("idle", "exit"), ["exit"])


@pytest.mark.parametrize("state", ["fallback", "estopped"])
def test_a_peers_silence_stops_the_node_and_keeps_it_from_being_enabled(state):
    node = Node({"peer": state})
    assert node.check(500 * MS) == ACTIVE
    assert node.check(500 * MS + 1) == (state, "silent_node")
    node.safety.reset(501 * MS, 501 * MS)
    assert node.safety.enable(501 * MS, 501 * MS) == "The node peer is silent."


@pytest.mark.parametrize(("moving", "cause"), [(True, "silent_node"), (False, "exit")])
def test_a_node_on_its_way_out_minds_a_silent_peer_only_while_it_moves(moving, cause):
    node = Node({"peer": "fallback"})
    node.guard.moving = moving
    node.safety.begin_exit(1)
    assert node.check(600 * MS)[1] == cause


@pytest.mark.parametrize(("cause", "told"), [("force", 1), ("device_fault", 2)])
def test_a_monitor_stops_the_node_and_only_a_devices_fault_is_its_own(cause, told):
    node = Node()
    node.guard.moving = True
    node.alarm.cause = cause
    node.safety.observe("arm", None, 2)
    node.alarm.reason = "Too hard."
    node.safety.observe("camera", None, 2)
    assert node.state == ACTIVE
    for now in (3, 4):
        node.safety.observe("arm", None, now)
    assert (node.state, node.told()) == (("fallback", cause), [cause] * told)


def test_an_idle_node_is_stopped_by_no_sensor_and_no_interlock_until_something_moves():
    for cause, spoil in {
        "force": lambda node: setattr(node.alarm, "reason", "Too hard."),
        "stale_sensor": lambda node: setattr(node.health, "latest", None),
        "silent_node": lambda node: setattr(node.safety, "standby", StandbyInterlock("arm")),
        "stale_peer": lambda node: setattr(
            node.safety, "neighbours", NeighbourInterlock([(ARM, "left")])
        ),
    }.items():
        for active in (False, True):
            node = Node(active=active)
            spoil(node)
            states = []
            for node.guard.moving in (False, True):
                node.safety.observe("arm", None, 2)
                node.safety.check(2)
                states.append(node.state)
            stopped = "fallback", cause
            assert states == [stopped if active else UNTOUCHED, stopped]
            assert node.safety.enable(3, 3) and node.safety.refuses_enable(3, 3)


def test_interlocks_that_hold_stop_nothing():
    node = Node()
    node.safety.standby = StandbyInterlock("arm")
    node.safety.standby.answered_at = 1
    node.safety.neighbours = NeighbourInterlock([])
    assert (node.check(2), node.safety.unready(2)) == (ACTIVE, "")


@pytest.mark.parametrize(("exiting", "cause"), [(True, "exit"), (False, "stale_peer")])
def test_a_neighbour_that_has_left_is_missed_only_by_a_node_that_stays(exiting, cause):
    node = Node()
    node.safety.neighbours = NeighbourInterlock([(ARM, "left")])
    node.safety.receive("left", heartbeat(1, cause="exit"), 1)
    if exiting:
        node.safety.begin_exit(1)
    assert node.check(2)[1] == cause


def test_of_a_guards_faults_the_first_of_the_worst_decides():
    node = Node()
    node.guard.faults += [Fault(cause, "") for cause in ("stale_command", "bad_command", "force")]
    assert (node.check(2), node.guard.faults) == (("fallback", "bad_command"), [])


def test_the_stop_button_must_be_read_before_an_enable_and_released_before_a_reset():
    node = Node(active=False)
    node.safety.button = button = StopCircuit("port")
    assert node.safety.enable(1, 1) == "The stop button has not been read yet."
    assert node.check(1) == UNTOUCHED
    button.lose()
    assert node.check(2) == node.check(3) == ("estopped", "estop")
    assert (node.safety.machine.since, node.safety.machine.reason) == (2, button.reason)
    assert "Release it first" in node.safety.reset(4, 4)
    button.is_open = False
    assert node.safety.reset(4, 4) == node.safety.enable(4, 4) == ""
    assert node.told() == ["estop", "reset", "enable"]


def test_an_act_that_is_older_than_the_stop_is_refused():
    node = Node()
    node.safety.stop(Fault("force", ""), 5)
    assert "stopped again" in node.safety.reset(4, 6) and "stopped again" in node.safety.enable(
        4, 6
    )
    assert (node.state, node.told()) == (("fallback", "force"), ["force"])


def test_a_second_enable_changes_nothing():
    node = Node()
    assert (node.safety.enable(2, 2), node.told(), node.alarm.armed) == ("", [], 1)


def test_a_disable_reaches_the_guards_in_any_state():
    node = Node()
    node.safety.disable("Disabled.", 2, 2)
    assert node.state == ("idle", "disable")
    node.safety.stop(Fault("stale_command", ""), 3)
    node.safety.disable("Disabled.", 4, 4)
    assert node.told() == ["disable", "stale_command", "disable"]


def test_relaxing_goes_to_rest_with_the_monitors_armed():
    node = Node()
    assert "enabled since" in node.safety.go_to_rest(2, 2)
    node.safety.disable("Disabled.", 3, 3)
    assert "disabled since" in node.safety.go_to_rest(2, 4)
    node.alarm.reason = "Too hard."
    assert node.safety.go_to_rest(4, 4) == node.safety.refuses_let_go_at_rest(4) == "Too hard."
    node.alarm.reason = ""
    assert node.safety.go_to_rest(4, 4) == node.safety.refuses_let_go_at_rest(4) == ""
    assert (node.state, node.told(), node.alarm.armed) == (
        ("relaxing", "relax"),
        ["disable", "rest"],
        2,
    )
    node.sense(5, [0.5, 0, 0])
    assert "short of its rest pose" in node.safety.refuses_let_go_at_rest(5)


def test_an_arm_with_no_rest_pose_is_not_sent_there():
    assert "no `rest` pose" in Node(active=False, rest=None).safety.go_to_rest(1, 1)


def test_at_exit_the_way_home_has_three_seconds_and_braking_a_little_more():
    node = Node()
    assert node.safety.may_exit(1)
    node.guard.moving = True
    assert not node.safety.may_exit(9000 * MS)
    node.safety.begin_exit(7)
    assert node.safety.enable(8, 8) == "The station is shutting down."
    node.check(7 + 3000 * MS)
    assert node.told() == ["exit"]
    node.check(8 + 3000 * MS)
    assert node.told() == ["out_of_time"]
    assert [node.safety.may_exit(3800 * MS + ns) for ns in (7, 8)] == [False, True]


def test_a_host_that_shuts_down_disables_a_station_that_is_active():
    node = Node()
    assert [node.safety.lose_host("Gone.", now) for now in (2, 3)] == [True, False]
    assert (node.state, node.told()) == (("idle", "disable"), ["disable"])
