import numpy as np
import pytest
from rig import MS, array

from robot_io.safety.glide import Glide

START = 7000 * MS


def test_the_gap_fades_along_a_minimum_jerk_curve_at_a_third_of_the_speed_limit():
    target = array([1, 0.25])
    glide = Glide(array([0.3, 0.5]), target, (2, 9), START)
    assert glide.end == START + 1875 * MS
    track = np.array([glide.apply(target, START + n * 1875 * MS // 100) for n in range(101)])
    assert track[[0, 25, 50, 100], 0] == pytest.approx([0.3, 0.3 + 0.7 * 0.103515625, 0.65, 1])
    assert np.diff(track[:, 0]).max() / 0.01875 == pytest.approx(0.35 * 2, rel=1e-3)
    assert glide.apply(target, glide.end) is target


def test_a_small_gap_takes_the_shortest_time():
    assert Glide(array([0]), array([0.001]), (2,), START).end == START + 300 * MS


def test_a_target_that_comes_to_meet_it_does_not_push_it_away():
    glide = Glide(array([0, 0]), array([1, -1]), (2, 2), START)
    assert list(glide.apply(array([0.1, -0.1]), START + MS)) == [0, 0]
