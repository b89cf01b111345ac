"""How old a sample counts as, on a real clock and on a simulator's."""

from types import SimpleNamespace

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from robot_io.timing import clock
from robot_io.transport.ros.dds import Receipt
from robot_io_drivers.ros2.stamps import Stamps, Unusable

DATE = 1_800_000_000


@pytest.fixture(autouse=True)
def wall_clock(monkeypatch):
    monkeypatch.setattr(clock, "wall_offset", lambda: (DATE - 50) * clock.SECOND)


def header(seconds):
    sec, nanosec = divmod(round(seconds * clock.SECOND), clock.SECOND)
    return Header(stamp=Time(sec=sec, nanosec=nanosec))


def ages(theirs, arrivals, how="fitted", simulated=None, published=None):
    """In seconds. `simulated` is what /clock says at each arrival, and `published` is by DDS."""
    simulator = SimpleNamespace(read=lambda: None)
    stamps = Stamps(how, simulator)
    found = []
    for index, time in enumerate(theirs):
        if simulated is not None:
            simulator.read = lambda index=index: round(simulated[index] * clock.SECOND)
        arrival = round((50 + arrivals[index]) * clock.SECOND)
        sent = 0 if published is None else round(published[index] * clock.SECOND)
        captured = stamps.capture_time(header(time), Receipt(arrival, sent))
        found.append((arrival - captured) / clock.SECOND)
    return np.array(found)


TIMES = np.arange(1, 1500) / 100


@pytest.mark.parametrize("speed", [0.05, 0.5, 0.9, 0.99, 1, 1.1, 5])
def test_a_simulator_is_fresh_at_any_speed(speed):
    jitter = np.random.default_rng(0).uniform(0, 0.001, len(TIMES))
    found = ages(TIMES, TIMES / speed + jitter, published=DATE + TIMES / speed)
    assert found.min() >= 0 and found.max() < 0.015


@pytest.mark.parametrize("change", ["slows", "pauses", "resets", "stutters"])
def test_a_simulator_that_has_kept_real_time_may_stop_doing_so(change):
    after = TIMES > 12
    theirs = TIMES - 12 * after if change == "resets" else TIMES
    lost = {
        "slows": (TIMES - 12),
        "pauses": 0.2,
        "resets": 0,
        "stutters": 0.1 * (TIMES // 0.1 - 119),
    }
    found = ages(theirs, TIMES + lost[change] * after, simulated=theirs)
    assert found.max() <= 0.021


@pytest.mark.parametrize("how", ["fitted", "shared"])
def test_a_simulator_that_tells_the_date_is_known_by_its_clock_topic(how):
    assert ages(DATE + TIMES, 2 * TIMES, how, simulated=DATE + TIMES).max() < 0.015


@pytest.mark.parametrize("simulated", [None, TIMES])
def test_a_real_robots_growing_delay_is_not_passed_off_as_fresh(simulated):
    delay = np.clip(TIMES - 14, 0, 0.4)
    assert ages(DATE + TIMES, TIMES + delay, simulated=simulated)[1439] == pytest.approx(
        0.4, abs=0.01
    )


@pytest.mark.parametrize(
    ("speed", "boot", "has_clock"), [(1, 0, False), (1, 0, True), (0.5, DATE, True)]
)
def test_a_network_delay_shows_on_an_unset_clock_and_on_a_simulators(speed, boot, has_clock):
    sent = TIMES[:200]
    delay = np.clip((sent - 0.5) / 5, 0, None)
    theirs = sent * speed
    simulated = theirs if has_clock else None
    found = ages(theirs, sent + delay, simulated=simulated, published=boot + sent)
    assert found == pytest.approx(delay, abs=0.012)


def test_a_microcontrollers_delay_shows_although_its_bridge_publishes_at_once():
    jitter = np.random.default_rng(0).exponential(0.005, len(TIMES))
    delay = np.clip((TIMES - 13) / 10, 0, None)
    arrivals = np.sort(TIMES + delay + jitter)
    found = ages(TIMES, arrivals, published=DATE + arrivals)
    assert found[1300:] == pytest.approx((arrivals - TIMES)[1300:], abs=0.012)


@pytest.mark.parametrize("start", [DATE, 0])
def test_samples_that_a_stall_held_up_keep_their_age(start):
    arrivals = np.where((TIMES > 12) & (TIMES < 12.2), 12.2, TIMES)
    assert ages(start + TIMES, arrivals) == pytest.approx(arrivals - TIMES, abs=0.002)


def test_a_paused_simulator_is_named():
    with pytest.raises(Unusable, match="may be paused"):
        ages([1, 1], [0, 0.01], simulated=[1, 1])


def test_colour_and_depth_of_one_instant_get_one_time():
    stamps = Stamps("fitted", SimpleNamespace(read=lambda: None))
    for frame in range(1, 9):
        arrival = frame * clock.SECOND // 10
        colour = stamps.capture_time(header(frame / 30), Receipt(arrival))
        later = Receipt(arrival + 20_000_000)
        assert stamps.capture_time(header(frame / 30), later, "depth") == colour
