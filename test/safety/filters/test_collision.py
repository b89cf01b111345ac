"""The gaps of the collision and workspace filters, against figures worked out another way."""

from types import SimpleNamespace

import gantries
import mujoco
import numpy as np
import pytest
from gantries import gaps_at, pairs_of

from robot_io.hal import JointState
from robot_io.safety.filters.barrier import Gaps

gantry = gantries.gantry
arms = gantries.arms


def test_gaps_are_distances_less_margins_tracking_error_and_the_peers_travel(gantry):
    steering = gantry()
    index = list(pairs_of(steering)).index

    def spare(**options):
        return gaps_at(steering, [0.1, 0], **options)[1].spare[
            [index("wall ball"), index("ball peer")]
        ]

    assert spare() == pytest.approx([0.48, 0.34])
    assert spare(measured=[0, 0]) == pytest.approx([0.38, 0.34])
    assert spare(measured=[0.2, 0]) == pytest.approx([0.48, 0.29])
    steering.kinematics.tell("peer", JointState(stamp=0, name=(), position=np.array([-0.1])), 0.05)
    assert spare() == pytest.approx([0.48, 0.29])
    peer = JointState(stamp=0, name=(), position=np.array([-0.1]), velocity=np.array([-2.0]))
    steering.kinematics.tell("peer", peer, 0.05)
    assert spare() == pytest.approx([0.48, 0.24])
    steering.expect(np.zeros_like, False)  # a soft arm allows for its peer's lag
    steering.kinematics.tell("peer", peer, 0.05)
    assert spare() == pytest.approx([0.48, 0.14])
    box = gaps_at(steering, [0.1, 0])[0]
    assert box.spare == pytest.approx(np.array([1.1, 0.5, 1, 0.9, 0.2, 1]) - 0.002)
    assert box.rates[[1, 3]].tolist() == [[0, 1], [-1, 0]]


@pytest.mark.parametrize(
    ("travel", "measured", "counts"), [(0.38, 0, False), (0.4, 0, True), (0.35, 0.1, True)]
)
def test_a_pair_is_left_out_only_if_it_is_out_of_reach(gantry, travel, measured, counts):
    steering = gantry()
    gaps_at(steering, [0, 0], np.array([travel, 0]), [measured, 0])
    assert (list(pairs_of(steering)).index("ball peer") in steering._barriers[1]._rows) == counts


@pytest.mark.parametrize(
    ("barrier", "start", "allowed", "refused"),
    [
        (1, [0, 0], [-0.389, 0], [-0.391, 0]),  # half of the margin from the wall
        (1, [0, 0], [0.394, 0], [0.396, 0]),  # half of the way to that, toward a peer
        (1, [-0.42, 0], [-0.42, 0.1], [-0.4201, 0]),  # inside: no deeper
        (0, [0, 0], [0, 0.2], [0, 0.2001]),
        (0, [0, -0.6], [0, -0.6], [0, -0.6001]),
    ],
)
def test_where_braking_may_end(gantry, barrier, start, allowed, refused):
    steering = gantry()
    gaps_at(steering, start)
    allows = steering._barriers[barrier].allows
    assert [allows(allowed), allows(refused)] == [True, False]


def test_rates_agree_with_finite_differences(arms):
    steering = arms("left")
    kinematics = steering.kinematics
    pose = np.array([0.3, -0.4, 0.2, 0.7, 0.5])
    step = 1e-4
    rates = gaps_at(steering, pose, np.full(5, 99.0))[0].rates
    collision = steering._barriers[0]
    geoms = collision._pairs.geoms[collision._rows]
    jacobian = kinematics.tool_jacobian()
    for joint, nudge in enumerate(np.eye(5) * step):
        ends = []
        for position in (pose + nudge, pose - nudge):
            kinematics.place(position)
            distances = [
                mujoco.mj_geomDistance(kinematics.model, kinematics.data, *pair, 10, None)
                for pair in geoms
            ]
            ends.append(np.append(distances, kinematics.tool_position()))
        error = (ends[0] - ends[1]) / (2 * step) - np.append(rates[:, joint], jacobian[:, joint])
        assert np.percentile(np.abs(error), 90) < 2e-3
        assert error[-3:] == pytest.approx(0, abs=1e-6)


def test_links_that_lie_in_each_other_count_as_one_gap(arms):
    steering = arms("left")
    folded = np.array([0, -0.9, 1.69, 1.65, 0])
    collision = steering._barriers[0]
    (gaps,) = gaps_at(steering, folded, np.full(5, 99.0))
    assert 1 < len(collision._folded) == len(collision._pairs.geoms) + 1 - len(gaps.spare)
    assert (collision._distances.contacts(collision._folded)[0] < 0.005).all()
    assert (gaps.spare[-1], len(gaps.rates)) == (0, len(gaps.spare))
    assert collision.describe(len(gaps.spare) - 1).count("left_") == 2
    out = 0.01 * gaps.rates[-1] / np.linalg.norm(gaps.rates[-1])
    assert [collision.allows(folded + move) for move in (out, 0 * out, -out)] == [True, True, False]


def test_two_soft_arms_that_are_close_also_see_their_gap_from_where_they_are(gantry):
    steering = gantry()
    steering.expect(np.zeros_like, False)
    far = gaps_at(steering, [0.6, 0], measured=[0.7, 0])[1]
    near = gaps_at(steering, [0.6, 0], measured=[0.75, 0.1])[1]
    assert len(near.spare) == len(far.spare) + 1
    apart = np.array([0.25, -0.1])
    towards = apart / np.linalg.norm(apart)
    assert near.rates[-1] == pytest.approx(-towards)
    assert near.spare[-1] == pytest.approx((np.linalg.norm(apart) - 0.2 - 0.02) / 2)
    assert steering._barriers[1].describe(len(near.spare) - 1) == "peer is in the way of ball"


def test_what_is_in_the_way_is_named_before_what_this_device_moves(gantry):
    steering = gantry()
    gaps_at(steering, [0, 0])
    gap = list(pairs_of(steering)).index("cart peer")
    assert steering._barriers[1].describe(gap) == "peer is in the way of cart"


def test_links_are_folded_once_they_are_half_way_into_their_margin_and_may_go_no_deeper(gantry):
    collision = gantry()._barriers[1]
    for distance, folded in ((0.01, []), (0.0099, [0])):
        collision._distances = SimpleNamespace(
            own_links_within_margin=lambda: [0],
            contacts=lambda _, distance=distance: [np.array([distance])],
            intrusion=lambda *_: (0, 1e-6),
        )
        assert collision._find_folded() == folded
    collision._folded = [0]
    assert not collision.allows([0, 0])


@pytest.mark.parametrize(
    ("measured", "lift", "spare", "is_caught"),
    [(0, 0.25, 1, True), (0.003, 0.25, 1, False), (0, 0, 1, False), (0, 0.25, 0.25, False)],
)
def test_a_snag_needs_contact_and_drag_and_only_narrows_a_gap(
    gantry, measured, lift, spare, is_caught
):
    collision = gantry()._barriers[1]
    contact = np.array([0.5]), np.array([measured]), None, None
    collision._distances = SimpleNamespace(contacts=lambda _: contact)
    collision._touch = SimpleNamespace(snags=lambda *_: (np.array([lift]), np.ones((1, 2))))
    collision._rows = collision._touching = [0]
    collision._touch_margin = 0
    gaps = Gaps(np.array([spare], float), np.zeros((1, 2)))
    collision._lift_snags(gaps)
    assert (gaps.spare[0], gaps.rates[0, 0]) == ((0.25, -1) if is_caught else (spare, 0))
