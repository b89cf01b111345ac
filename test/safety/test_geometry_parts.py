"""The parts of steering, each against figures worked out another way."""

from functools import cache

import mujoco
import numpy as np
import pytest

from robot_io.bench.stations import two_arms
from robot_io.hal import JointLimits, JointState
from robot_io.safety.assembly import steering_for
from robot_io.safety.barrier_qp import BarrierQP
from robot_io.safety.filters.barrier import Barrier, Gaps
from robot_io.safety.filters.motion_limits import Motion, MotionLimits
from robot_io.station.resolve.load import load_station

# A cart on x carries a ball on y. A peer's ball slides on x too, a metre away.
GANTRY = """
<mujoco><worldbody>
  <geom name="wall" type="box" size="0.1 2 2" pos="-0.6 0 0"/>
  <geom name="poster" size="0.1" contype="0" conaffinity="0"/>
  <geom name="rail" type="box" size="3 0.01 0.01" pos="0 0 0.561"/>
  <body name="loose" pos="0 1 1"><freejoint/><geom size="0.1"/></body>
  <body name="cart"><joint name="x" type="slide" axis="1 0 0" range="-1 1"/>
    <geom name="cart" size="0.05" pos="0 0 0.5"/>
    <body name="ball"><joint name="y" type="slide" axis="0 1 0" range="-1 1"/>
      <geom name="ball" size="0.1" contype="0"/>
    </body>
  </body>
  <body pos="1 0 0"><joint name="p" type="slide" axis="1 0 0" range="-1 1"/>
    <geom name="peer" size="0.1" conaffinity="0"/>
  </body>
</worldbody></mujoco>"""
STATION = """
model: gantry.xml
devices:
  arm: {kind: arm, joints: [x, y], limits: {workspace: {min: [-1, -0.5, -1], max: [1, 0.2, 1]}}}
  peer: {kind: arm, joints: [p]}
collisions: {margin: 0.02, press_depth: 0.01, %s}
"""
FAR = np.full(2, 9.0)


@pytest.fixture
def gantry(write):
    def build(collisions="tool_contact: false", model=GANTRY, text=STATION):
        write("gantry.xml", model)
        station = load_station(str(write("gantry.yaml", text % collisions)))
        return steering_for(station.devices["arm"], station, station.model())

    return build


def pairs_of(steering):
    model = steering.kinematics.model
    pairs = steering._barriers[-1]._pairs
    names = [" ".join(model.geom(geom).name for geom in pair) for pair in pairs.geoms]
    return dict(zip(names, zip(pairs.margin, pairs.share, strict=True), strict=True))


def gaps_of(barrier, travel):
    """All that so much travel of each joint can close."""
    barrier.survey(travel)
    return barrier.gaps(0 * travel, travel, 1)


def gaps_at(steering, position, travel=FAR, measured=None):
    measured = np.array(position if measured is None else measured, float)
    steering.kinematics.tell(
        steering.kinematics.device.name, JointState(stamp=0, name=(), position=measured), 0
    )
    steering.kinematics.place(position)
    return [gaps_of(barrier, travel) for barrier in steering._barriers]


def test_which_pairs_are_kept_apart(gantry):
    assert pairs_of(gantry("keep_out: {k: {sphere: 0.1, xyz: [0, 3, 0]}}")) == {
        "wall cart": (0.02, 1),
        "wall ball": (-0.01, 1),
        "rail ball": (-0.01, 1),
        "keep_out/k cart": (0.02, 1),
        "keep_out/k ball": (0.02, 1),
        "cart peer": (0.02, 0.5),
        "ball peer": (0.02, 0.5),
    }
    allowed = pairs_of(gantry("tool_contact: false, allow: [[peer, ball], [wall, cart]]"))
    assert allowed == {"wall ball": (0.02, 1), "rail ball": (0.02, 1), "cart peer": (0.02, 0.5)}


def test_the_models_exclusions_count_and_a_close_pair_stays_if_it_can_get_closer(gantry):
    exclusion = '<contact><exclude body1="other" body2="cart"/></contact></mujoco>'
    model = GANTRY.replace('<body pos="1', '<body name="other" pos="1').replace(
        "</mujoco>", exclusion
    )
    pairs = pairs_of(gantry(model=model.replace('0 0.561"', '0 0.565" euler="0 0.2 0"')))
    assert ("cart peer" in pairs, "ball peer" in pairs, "rail cart" in pairs) == (False, True, True)


def test_all_of_a_hand_is_tool(gantry):
    text = STATION.replace(
        "kind: arm, joints: [x", "kind: hand, avoid_collisions: true, joints: [x"
    )
    assert list(pairs_of(gantry("", text=text))) == ["cart peer", "ball peer"]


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


@pytest.mark.parametrize(("speed", "risk"), [(0.24, ""), (0.26, "tool_speed")])
def test_an_arm_under_force_control_is_stopped_only_past_the_top_speed(gantry, speed, risk):
    steering = gantry("")
    steering.expect(None, True)
    gaps_at(steering, [-0.4, -0.2])
    assert (
        steering.limit_at_risk(Motion.at_rest([-0.4, -0.2])._replace(velocity=[0, speed])) == risk
    )


def test_gaps_are_measured_where_the_sag_leaves_the_device(gantry):
    steering = gantry()
    steering.expect(lambda _: np.array([0.1, 0]), False)
    for x, blame in ((-0.27, ""), (-0.28, "collision")):
        steering.kinematics.measured = np.array([0.0, 0])
        motion = Motion.at_rest([x, 0])._replace(velocity=[-0.01, 0])
        assert steering.steer(motion, motion, np.array([-1, 0]), lambda _, m=motion: m)[1] == blame
    assert steering.obstacle("collision") == "wall is in the way of ball"


def test_steering_starts_from_home_at_the_devices_rate(gantry):
    steering = gantry(text=STATION + "home: {p: -0.5}")
    assert steering._limiter.period == 0.01
    index = list(pairs_of(steering)).index("ball peer")
    spare = gaps_at(steering, [0.25, 0])[1].spare
    assert spare[index] == pytest.approx((0.05 - 0.02) / 2)


@pytest.mark.parametrize(
    "equality",
    [
        '<joint joint1="y" joint2="x" polycoef="0 5 0 0 0"/>',
        '<connect body1="cart" body2="ball" anchor="0 0 0"/>',
    ],
)
def test_a_commanded_joint_is_no_mimic(gantry, equality):
    model = GANTRY.replace("</mujoco>", f"<equality>{equality}</equality></mujoco>")
    kinematics = gantry(model=model).kinematics
    kinematics.place([0.2, 0.1])
    assert kinematics.tool_position() == pytest.approx([0.2, 0.1, 0])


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


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    station = load_station(str(two_arms(tmp_path_factory.mktemp("arms"))))
    return cache(lambda name: steering_for(station.devices[name], station, station.model()))


def test_an_arms_pairs_and_a_grippers(arms):
    arm = pairs_of(arms("left"))
    gripper = pairs_of(arms("left_gripper"))
    assert arm["left_base left_palm"] == arm["left_upper_arm left_moving_finger"] == (0.005, 1)
    assert (
        arm["left_palm right_moving_finger"]
        == gripper["left_moving_finger right_palm"]
        == (0.01, 0.5)
    )
    assert (arm["table left_moving_finger"], arm["table left_wrist"]) == ((-0.004, 1), (0.01, 1))
    assert gripper["left_base left_moving_finger"] == (0.005, 1)
    assert not {"left_base left_shoulder", "left_wrist left_palm", "table right_wrist"} & arm.keys()
    assert "table left_moving_finger" in gripper
    assert "left_fixed_finger left_moving_finger" not in gripper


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
    assert gaps.spare[-1] == 0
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


def test_no_obstacle_is_named_before_any_steering_or_with_none_in_reach(gantry):
    steering = gantry(text=STATION.replace("limits: {", "limits: {velocity: 0.01, "))
    assert steering.obstacle("collision") == ""
    still = Motion.at_rest([0, 0])
    steering.steer(still, still, np.array([1.0, 0]), None)
    assert (steering.obstacle("collision"), steering.obstacle("effort")) == ("", "")


def test_a_mimic_moves_with_its_leader(write):
    coupling = (
        '<equality><joint joint1="y" joint2="x" polycoef="0.1 -2 0 0 0"/></equality></mujoco>'
    )
    write("gantry.xml", GANTRY.replace("</mujoco>", coupling))
    station = load_station(
        str(
            write(
                "a.yaml",
                "model: gantry.xml\ndevices: {arm: {kind: arm, joints: [x], tool: {link: ball}}}",
            )
        )
    )
    kinematics = steering_for(station.devices["arm"], station, station.model()).kinematics
    kinematics.place([0.2])
    assert kinematics.tool_position() == pytest.approx([0.2, -0.3, 0])
    assert kinematics.tool_jacobian()[:, 0] == pytest.approx([1, -2, 0])


class Wall(Barrier):
    """Across x, at a given distance."""

    name = "wall"

    def __init__(self, spare, end=np.inf):
        self.spare = spare
        self.end = end

    def survey(self, travel):
        self.travel = travel

    def gaps(self, velocity, spread, horizon):
        return Gaps(np.array([self.spare]), np.array([[-1.0, 0]]))

    def allows(self, position):
        return position[0] <= self.end

    def describe(self, gap):
        return "a wall"


@pytest.fixture
def steer(gantry):
    """Here a velocity within 0.1 m/s is in reach, and 1 m/s has a horizon of 0.16 s."""
    limiter = MotionLimits(
        JointLimits((-9, -9), (9, 9), (2, 2), (10, 10), (1000, 1000), (1, 1)), 0.01
    )
    kinematics = gantry().kinematics

    def steer(wall, velocity, wanted, tool_speed=np.inf, acceleration=(0, 0)):
        motion = Motion.at_rest([0, 0])._replace(velocity=velocity, acceleration=acceleration)
        steering = BarrierQP(kinematics, limiter, [wall], tool_speed)
        result, blame = steering.steer(
            motion, motion, np.array(wanted, float), lambda v: motion._replace(velocity=v)
        )
        return (
            "brake"
            if result == limiter.brake(motion) and any(velocity)
            else pytest.approx(result.velocity)
        ), blame

    return steer


def test_a_gap_may_close_at_its_size_over_the_time_to_stop(steer):
    assert steer(wall := Wall(0.161), [1, 0], [2, 2]) == ([1, 0], "")
    assert wall.travel == pytest.approx([1.3 * 0.16, 0.3 * 0.16])
    assert steer(Wall(0.152), [1, 0], [2, 2]) == ([0.95, 0.1], "wall")
    assert steer(Wall(0.152), [1, 0], [-2, -2]) == ([0.9, -0.1], "wall")
    assert steer(Wall(0.152), [1, -2], [1, -9]) == ("brake", "wall")
    assert steer(Wall(0.26 * 0.95), [1, 2], [1, 9]) == ([0.95, 2], "wall")
    assert steer(Wall(0.26 * 0.95), [1, -2], [1, -9]) == ([0.95, -2], "wall")
    assert steer(Wall(0.005), [0.1, 0], [1, 0]) == ([0.05, 0], "wall")


def test_the_speed_that_an_acceleration_will_still_add_counts(steer):
    for spare, blame in ((0.101 * 0.1125, ""), (0.099 * 0.1125, "wall")):
        assert steer(Wall(spare), [0.1, 0], [0, 0], acceleration=(5, 0))[1] == blame


def test_inside_a_margin_it_may_slide_and_is_eased_out(steer):
    assert steer(Wall(-0.01), [0, 0.3], [0, 0.3]) == ([0, 0.3], "")
    assert steer(Wall(-0.01), [0.05, 0.3], [1, 0.3]) == ([-0.02, 0.3], "wall")
    assert steer(Wall(-0.01), [0.09, 0.3], [1, 0.3]) == ([0, 0.3], "wall")
    assert steer(Wall(-0.01), [0.11, 0.3], [1, 0.3]) == ("brake", "wall")


def test_a_motion_whose_braking_would_not_end_clear_is_not_taken(steer):
    assert steer(Wall(9, end=0.056), [1, 0], [1, 0]) == ([1, 0], "")
    assert steer(Wall(9, end=0.054), [1, 0], [0, 0]) == ([0.9, 0], "wall")
    assert steer(Wall(9, end=0.054), [1, 0], [1, 0]) == ("brake", "wall")


def test_the_tools_speed_is_scaled_down_along_its_direction(steer):
    assert steer(Wall(9), [0.3, 0.4], [3, 4], tool_speed=0.5) == ([0.3, 0.4], "")
    assert steer(Wall(9), [0.3, 0.4], [3, 4], tool_speed=0.45) == ([0.27, 0.36], "tool_speed")
    assert steer(Wall(9), [0.3, 0.4], [3, 4], tool_speed=0.1)[0] == list(
        np.array([2, 3]) / np.hypot(20, 30)
    )


def test_a_peer_is_given_room_for_how_far_it_may_have_moved_unseen(tmp_path):
    station = load_station(str(two_arms(tmp_path)))
    left = station.devices["left"]
    steering = steering_for(left, station, station.model())
    state = JointState(stamp=0, name=(), position=np.array(left.home), velocity=np.ones(5))

    def spare(age):
        steering.kinematics.tell("right", state, age)
        return gaps_at(steering, left.home, np.full(5, 9.0))[0].spare

    lost = spare(0) - spare(0.1)
    assert lost.min() == 0
    assert 0.02 < lost.max() < 0.06
