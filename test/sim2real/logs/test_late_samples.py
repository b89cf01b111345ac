import numpy as np
import pytest
from bags import lockstep

from robot_io.sim2real.logs.bag_reading import read_episode
from robot_io.sim2real.logs.late_samples import without_late_samples
from robot_io.sim2real.logs.recordings import Track
from robot_io.sim2real.sysid.excitation import excite
from robot_io.sim2real.sysid.fitting import fit_device
from robot_io.sim2real.twin.motion import Motors, motions_of
from robot_io.sim2real.twin.replay import Twin
from robot_io.station.resolve.load import load_station

TIMES = np.arange(400) / 100
SWING = np.sin(2 * TIMES[:, None] + (0, 1))
TICK = 2 * np.pi / 4096
WORN = """
extends: so101
devices: {wrist: null, wrist_ft: null, leader: null}
dynamics:
  arm: {of: servo, delay: 0.08, kp_scale: 0.6, damping: 1.1, armature: 0.045, friction: 0.12}
"""


def dropped(position, times=TIMES):
    track = Track(("a", "b"), times, position, times[:1], np.zeros((1, 5, 2)))
    return np.flatnonzero(~np.isin(times, without_late_samples(track).times)).tolist()


@pytest.mark.parametrize(
    "position",
    [
        SWING,
        np.round(SWING / TICK) * TICK,
        np.round(0.02 * SWING / TICK) * TICK,
        np.round(105 * TIMES[:, None] * (1, 0)) * TICK,
        SWING + np.random.default_rng(0).normal(0, 0.002, SWING.shape),
        SWING.clip(-0.3, 0.3),
        SWING[::2].repeat(2, axis=0),
        SWING * (1, np.nan),
        0 * SWING,
    ],
    ids=["smooth", "ticks", "slow", "steady", "noisy", "stops", "read_twice", "unlogged", "still"],
)
def test_a_true_motion_keeps_every_sample(position):
    assert not dropped(position)


def test_repeats_that_end_in_a_leap_are_dropped():
    position = SWING.copy()
    position[150:154] = position[149]
    assert {150, 151, 152, 153} <= set(dropped(position)) <= set(range(149, 154))


def test_an_old_sample_after_a_gap_is_dropped():
    position = SWING.copy()
    position[154] = position[150]
    kept = np.r_[:150, 154:400]
    assert kept[dropped(position[kept], TIMES[kept])].tolist() == [154]


@pytest.mark.long
def test_stalls_do_not_pass_for_a_delay(write, tmp_path):
    station = load_station(str(write("worn.yaml", WORN)))
    arm = station.devices["arm"]
    with lockstep(station.files[0], record=tmp_path) as robot:
        bag = excite(robot, station.model(), [arm], 12, 0.4, 0, print, lockstep=True)
    recording = read_episode(bag)
    position = recording.tracks["arm"].position
    for at in range(98, len(position) - 5, 50):
        position[at : at + 4] = position[at - 1]
    twin = Twin.of_station("so101")
    motions = [motions_of(recording, twin)["arm"]]
    fit = fit_device(motions, Motors(twin.model(), twin.devices["arm"]), True, None)
    assert fit.delay == pytest.approx(0.08, abs=0.004)
