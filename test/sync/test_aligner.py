import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from robot_io.hal import Imu, Joy, Wrench
from robot_io.hal.commands import JointCommand
from robot_io.sync.aligner import Track
from robot_io.sync.frames import HISTORY

MS = 10**6
SECOND = 10**9


def ramp(stamp):
    return Wrench(stamp=stamp, force=np.full(3, stamp / SECOND), torque=np.zeros(3))


def filled(samples, held=False):
    track = Track(250 * MS, held, HISTORY)
    for sample in samples:
        track.add(sample)
    return track


@given(st.lists(st.integers(1, 200 * MS), min_size=2, max_size=30), st.floats(0, 1))
def test_a_ramp_is_interpolated_exactly_at_any_spacing(steps, fraction):
    stamps = np.cumsum(steps).tolist()
    time = round(stamps[0] + fraction * (stamps[-1] - stamps[0]))
    aligned = filled(map(ramp, stamps)).at(time)
    assert aligned.value.force == pytest.approx(time / SECOND)
    assert abs(aligned.skew) == min(abs(stamp - time) for stamp in stamps)


def test_orientation_is_slerped_the_short_way():
    ends = Rotation.from_rotvec([[0, 0, 3.0], [0.4, 0, -3.0]])
    rest = {"angular_velocity": np.zeros(3), "linear_acceleration": np.zeros(3)}
    track = filled(
        Imu(stamp=t * MS, orientation=q, **rest)
        for t, q in zip((0, 100), ends.as_quat(), strict=True)
    )
    found = Rotation.from_quat(track.at(30 * MS).value.orientation)
    assert (found.inv() * Slerp([0, 100], ends)(30)).magnitude() < 1e-9


def test_nothing_is_made_up_across_a_gap():
    aligned = filled([ramp(0), ramp(SECOND)]).at(400 * MS)
    assert (aligned.value.force[0], aligned.skew, aligned.stale) == (0, -400 * MS, True)


def test_commands_and_buttons_keep_their_last_value():
    commands = filled([JointCommand(stamp=t * SECOND, source=str(t)) for t in (1, 5)], held=True)
    assert commands.at(SECOND - 1) is None
    aligned = commands.at(5 * SECOND - 1)
    assert (aligned.value.source, aligned.stale) == ("1", False)
    buttons = filled(Joy(stamp=t * MS, axes=np.zeros(1), buttons=(t,)) for t in (0, 10))
    assert buttons.at(9 * MS).value.buttons == (0,)
