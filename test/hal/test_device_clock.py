import numpy as np
import pytest
from bags import counts_by_rosbags, decoded, on_simulated_time, seconds
from hypothesis import given
from hypothesis import strategies as st

import robot_io
from robot_io.hal import DeviceClock

SECOND = 10**9
FIXED = 0.005


def stream(rate, length, drift, seed):
    """True times, ticks that wrap after 2 s, and arrivals that are 5 to 40 ms late."""
    truth = np.arange(0, length, 1 / rate)
    ticks = np.round(truth * (1 + drift) * 1e6 - 2e6).astype(int) % 2**32
    return truth, ticks, truth + np.random.default_rng(seed).uniform(FIXED, 0.04, len(truth))


def mapped(ticks, arrivals, wrap=2**32):
    clock = DeviceClock(1e6, wrap)
    arrivals = np.round((arrivals + 1000) * SECOND).astype(int)
    stamps = np.array(
        [clock.stamp(*pair) for pair in zip(ticks.tolist(), arrivals.tolist(), strict=True)]
    )
    assert (stamps <= arrivals).all()
    return stamps / SECOND - 1000


@pytest.mark.parametrize("overtaking", [False, True])
@pytest.mark.parametrize(("rate", "settled"), [(1000, 5), (100, 5), (30, 30)])
@pytest.mark.parametrize("drift", [100e-6, -100e-6])
def test_stamps_are_within_a_millisecond(rate, settled, drift, overtaking):
    for seed in range(5):
        truth, ticks, arrivals = stream(rate, 3 * settled, drift, seed)
        order = np.argsort(arrivals if overtaking else truth)
        stamps = mapped(ticks[order], arrivals[order])
        errors = np.abs(stamps - FIXED - truth[order])[truth[order] > settled]
        assert np.quantile(errors, 0.99) < 1e-3


def test_it_follows_a_drift_that_changes_for_minutes():
    truth, _, arrivals = stream(30, 900, 0, 0)
    device = truth + np.cumsum(np.linspace(100e-6, 60e-6, len(truth))) / 30
    errors = mapped(np.round(device * 1e6).astype(int), arrivals) - FIXED - truth
    assert np.quantile(np.abs(errors[truth > 30]), 0.99) < 1e-3


def test_slow_samples_do_not_pull_it():
    truth, ticks, _ = stream(100, 20, 50e-6, 0)
    slow = np.random.default_rng(0).random(len(truth)) < 0.01
    stamps = mapped(ticks, np.maximum.accumulate(truth + 0.001 + 0.1 * slow))
    assert np.abs(stamps - 0.001 - truth)[truth > 2].max() < 1e-4


@pytest.mark.parametrize("wrap", [2**32, None])
@pytest.mark.parametrize("jump", [-10, 3600, -0.5])
def test_a_reset_is_told_from_a_wrap(jump, wrap):
    truth, _, arrivals = stream(100, 25, 0, 1)
    ticks = np.round((truth + np.where(truth >= 10, jump, 0)) * 1e6).astype(int)
    stamps = mapped(ticks, arrivals, wrap)
    assert np.abs(stamps - truth).max() < 0.041
    assert np.abs(stamps - FIXED - truth)[truth > 15].max() < 1e-3


def test_a_clock_that_paused_with_its_device_is_found_again():
    truth, _, arrivals = stream(100, 25, 0, 1)
    on = (truth < 10) | (truth >= 13)
    stamps = mapped(np.arange(on.sum()) * 10_000, arrivals[on])
    assert np.abs(stamps - FIXED - truth[on])[truth[on] > 20].max() < 1e-3


def test_a_short_counter_may_wrap_many_times_in_a_silence():
    truth, ticks, arrivals = stream(100, 20, 0, 2)
    received = (truth < 10) | (truth > 15)
    stamps = mapped(ticks[received] % 2**20, arrivals[received], 2**20)
    assert np.abs(stamps - FIXED - truth[received])[truth[received] > 5].max() < 1e-3


@given(st.lists(st.tuples(st.integers(0, 10**7), st.integers(0, 10**9)), max_size=60))
def test_stamps_never_lead_their_arrival_nor_go_back(steps):
    clock = DeviceClock(1e6)
    ticks = 0
    arrival = SECOND
    last = 0
    for more_ticks, more_time in steps:
        ticks = ticks + more_ticks
        arrival = arrival + more_time
        stamp = clock.stamp(ticks, arrival)
        assert last <= stamp <= arrival
        last = stamp


BENCH = """
extends: so101
devices:
  arm: {latency: 0.005, hardware: {driver: clocked}}
  wrist: {size: [32, 32], latency: 0.08, hardware: {driver: clocked, delay: 0.08, drift: -1e-4}}
  wrist_ft: {rate: 500, latency: 0.005, hardware: {driver: clocked}}
  gripper: null
  leader: null
sync: {camera: wrist}
"""


def test_a_tap_lands_in_one_frame_for_camera_force_and_encoders(write, tmp_path):
    with on_simulated_time(
        write("s.yaml", BENCH), backend="hardware", record=tmp_path, enable=False
    ) as robot:
        robot.sleep(30.5)
        bag = robot.start_episode()
        robot.sleep(10)
    frames = list(robot_io.read_frames(bag))
    seen = [f.index for f in frames if f["wrist"].image.mean() > 120]
    felt = [f.index for f in frames if f["wrist_ft"].force[0] > 0.5]
    moved = [f.index for f in frames if f["arm"].position[0] > 0.005]
    assert len(seen) == 10 and seen == felt == moved
    assert counts_by_rosbags(bag)["/arm/joint_states"] >= 1000  # which have empty arrays
    wrenches = decoded(bag)["/wrist_ft/wrench"]
    errors = [seconds(m.header.stamp) - m.wrench.torque.x * 1000 for m in wrenches]
    assert np.quantile(np.abs(errors), 0.99) < 1e-3
