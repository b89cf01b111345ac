from types import SimpleNamespace

import pytest
from rig import ARM, arm

from robot_io.safety.standby import DRIVING, LEAVING, RESTING, NodeWatch, is_unsafe_alone
from robot_io.station.spec.station import Rules


def driver(standby_after=None, has_watchdog=False):
    return SimpleNamespace(standby_after=standby_after, has_watchdog=has_watchdog)


def rules(fallback="hold", rate_modes=False):
    return Rules(fallback=fallback, allow_rate_modes=rate_modes)


@pytest.mark.parametrize(
    ("kind", "actuated", "is_unsafe"),
    [
        (driver(), [rules(), rules("home")], False),
        (driver(), [rules(), rules("damp")], True),
        (driver(), [rules("limp")], True),
        (driver(), [rules(rate_modes=True)], True),
        (driver(has_watchdog=True), [rules("limp")], False),
        (driver(0.25, has_watchdog=True), [rules()], True),
        (driver(0.25), [], False),
    ],
)
def test_which_devices_would_not_end_in_their_fallback(kind, actuated, is_unsafe):
    assert is_unsafe_alone(kind, actuated) == is_unsafe


@pytest.mark.parametrize(
    ("standby_after", "fallback", "words", "beats"),
    [
        (None, "limp", [DRIVING], 20),
        (None, "hold", [RESTING * 9 + DRIVING], 20),
        (None, "hold", [DRIVING, RESTING * 99], None),
        (0.25, "damp", [DRIVING], 10),
        (0.25, "damp", [DRIVING, RESTING], None),
        # It holds only while it gets commands, and may have been found holding.
        (0.25, "hold", [DRIVING, RESTING], 10),
        (0.25, "home", [RESTING * 20, RESTING * 21], 10),
        (0.25, "hold", [RESTING * 40], None),
        (0.25, "hold", [], None),
    ],
)
def test_how_many_missed_beats_it_takes_to_give_a_node_up(standby_after, fallback, words, beats):
    watch = NodeWatch(driver(standby_after), [rules(fallback)])
    for word in words:
        watch.is_frozen()
        watch.receive(word)
    assert next((n for n in range(1, 99) if watch.is_frozen()), None) == beats


@pytest.mark.parametrize(
    ("words", "is_unattended"),
    [(b"", False), (RESTING, True), (DRIVING, True), (DRIVING + LEAVING, False)],
)
def test_a_node_that_never_beat_or_took_its_leave_has_left_nothing_to_do(words, is_unattended):
    watch = NodeWatch(driver(), [rules()])
    if words:
        watch.receive(words)
    assert watch.has_left_devices_unattended == is_unattended


def test_an_arm_that_was_never_driven_is_not_dropped_but_legs_are_damped():
    watch = NodeWatch(driver(), [rules("damp")])
    watch.receive(RESTING)
    assert [watch.stop_for(d, rules("damp")) for d in (ARM, arm(kind="legs"))] == ["hold", "damp"]
    watch.receive(DRIVING + RESTING)
    assert watch.stop_for(ARM, rules("damp")) == "damp"
