from types import SimpleNamespace

import gantries
import numpy as np
import pytest
from gantries import FAR, STATION, gaps_at, gaps_of, pairs_of

from robot_io.hal import JointState
from robot_io.safety.filters.touch import Touch

gantry = gantries.gantry
arms = gantries.arms


@pytest.mark.parametrize(
    ("soft", "presses", "depth"),
    [(False, False, -0.001), (False, True, 0.01), (True, False, 0.01), (True, True, 0.05)],
)
def test_how_deep_a_tool_may_be_sent_into_the_scene(gantry, soft, presses, depth):
    steering = gantry("")
    steering.expect(np.zeros_like if soft else None, presses)
    index = list(pairs_of(steering)).index("wall ball")
    assert gaps_at(steering, [0, 0], measured=[0, 0.1])[1].spare[index] == pytest.approx(
        0.4 + depth
    )


@pytest.mark.parametrize(
    ("behind", "speed", "spare", "rates"),
    [(0.004, None, 0.011, [1, 0]), (0.02, 0, -0.004, [1, -1]), (0.02, 0.2, 0.011, [1, 0])],
)
def test_a_soft_tool_that_has_caught_may_go_on_only_upward(gantry, behind, speed, spare, rates):
    servo = "servo: {stiffness: 10, damping: 1, effort: 9}"
    steering = gantry("", text=STATION.replace("joints: [x, y]", f"joints: [x, y], {servo}"))
    steering.expect(np.zeros_like, False)
    velocity = None if speed is None else np.array([0, speed])
    state = JointState(stamp=0, name=(), position=np.array([-0.399, -behind]), velocity=velocity)
    steering.kinematics.tell("arm", state, 0)
    steering.kinematics.place([-0.399, 0])
    gaps = gaps_of(steering._barriers[1], FAR)
    index = list(pairs_of(steering)).index("wall ball")
    assert [gaps.spare[index], *gaps.rates[index]] == pytest.approx([spare, *rates])


@pytest.mark.parametrize(
    ("presses", "gap", "top"), [(False, 0.04, 0.2), (False, 0.05, 0.4), (True, 0.03, 0.5)]
)
def test_near_the_scene_a_tool_is_slow_in_every_direction(gantry, presses, gap, top):
    steering = gantry("")
    steering.expect(None, presses)
    gaps_at(steering, [gap - 0.4, 0])
    for velocity in ([0, 1], [1, 0], [-0.6, -0.8]):
        assert steering._barriers[1].speed_scale(np.array(velocity)) == pytest.approx(top)


def test_near_the_table_an_arm_leaves_its_moving_fingers_their_speed(arms):
    steering = arms("left")
    low = np.array([0, 0.3, 0.1, 1.15, 0])
    kinematics = steering.kinematics
    scales = []
    for speed in (1.0, 0.0):
        jaw = JointState(stamp=0, name=(), position=np.zeros(1), velocity=np.array([speed]))
        kinematics.tell("left_gripper", jaw, 0)
        kinematics.measured = low
        kinematics.place(low)
        steering._barriers[0].survey(np.ones(5))
        scales.append(steering._barriers[0].speed_scale(np.array([2.0, 0, 0, 0, 0])))
    assert 0.4 < scales[0] / scales[1] < 0.65  # the jaw is 8 cm long


@pytest.mark.parametrize(
    ("gap", "top"), [(0.001, 0.08), (0.003, 0.08), (0.009, 0.14), (0.015, 0.2), (0.02, 0.3)]
)
def test_a_soft_arm_slows_further_until_it_slides(gantry, gap, top):
    steering = gantry("")
    steering.expect(np.zeros_like, False)
    gaps_at(steering, [gap - 0.4, 0])
    assert steering._barriers[1].speed_scale(np.array([0, 1.0])) == pytest.approx(top)


@pytest.mark.parametrize(
    ("servos", "gap", "margin"),
    [(None, 0.0001, 0.0005), (None, 0, -0.001), (("a law",), 0.0001, -0.012)],
)
def test_fingers_may_come_nearer_than_their_arm_and_keep_their_own_speed(servos, gap, margin):
    kinematics = SimpleNamespace(
        device=SimpleNamespace(kind="gripper", servos=servos),
        linkage=SimpleNamespace(geom_speeds=lambda *_: [1.0]),
        is_soft=bool(servos),
        presses=False,
    )
    touch = Touch(kinematics, [0], [gap], [0.1])
    assert (touch.margin(-0.01), touch.speed_scale(None)) == pytest.approx((margin, 0.2))


def test_an_arm_keeps_a_little_speed_however_fast_its_fingers_are(gantry):
    kinematics = gantry("").kinematics
    kinematics.place([0, 0])
    ball = kinematics.model.geom("ball").id
    scales = [Touch(kinematics, [ball], [0], [s]).speed_scale(np.array([1.0, 0])) for s in (0.1, 9)]
    assert scales == pytest.approx([0.1, 0.04])


def test_only_what_a_tool_is_left_behind_along_the_surface_is_a_snag():
    kinematics = SimpleNamespace(
        device=SimpleNamespace(kind="arm", servos=None),
        model=SimpleNamespace(geom_bodyid=np.zeros(1, int)),
        linkage=SimpleNamespace(jacobian=lambda *_: np.eye(3)),
        own_strain=lambda: np.array([-0.02, 0, 0.5]),
        is_soft=True,
        presses=False,
    )
    lift, growth = Touch(kinematics, [0], [0], [0]).snags(np.zeros((1, 3)), np.eye(3)[2:])
    assert [*lift, *growth[0]] == pytest.approx([0.015, 1, 0, 0])
