import gantries
import pytest
from gantries import GANTRY, STATION, kinematics_of, link, pairs_of

from robot_io.safety import collision_pairs

gantry = gantries.gantry
arms = gantries.arms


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


def test_the_avoiding_is_shared_with_every_other_arm_and_a_height_field_is_not_avoided(gantry):
    more = """<geom name="hills" type="hfield" hfield="hills" pos="0 0 -3"/>
    <body pos="2 0 0"><joint name="q" type="slide" range="-1 1"/>
      <geom name="far" size="0.1"/></body>
    </worldbody><asset><hfield name="hills" nrow="2" ncol="2" size="1 1 1 1"/></asset>"""
    text = STATION.replace("collisions:", "  far: {kind: arm, joints: [q]}\ncollisions:")
    pairs = pairs_of(gantry(model=GANTRY.replace("</worldbody>", more), text=text))
    assert pairs["ball peer"] == pairs["ball far"] == (0.02, 0.5)
    assert not [pair for pair in pairs if "hills" in pair]


def tools_of(kinematics):
    model = kinematics.model
    tools = collision_pairs._tools(kinematics)
    return [[model.body(body).name for body in tool.nonzero()[0]] for tool in tools]


def test_a_rail_that_carries_an_arm_has_no_tool():
    kinematics = kinematics_of(link("rail", link("arm")), rail="arm", arm="arm")
    assert tools_of(kinematics) == [[], ["arm"]]


def test_a_gripper_is_its_fingers_its_palm_and_its_loose_linkage():
    bodies = link("wrist", link("finger") + link("linkage") + link("mast")) + link("door")
    kinematics = kinematics_of(bodies, finger="gripper", wrist="hand", mast="hand")
    assert tools_of(kinematics)[0] == ["wrist", "finger", "linkage"]
    bodies = link("finger") + link("door")
    assert tools_of(kinematics_of(bodies, finger="gripper")) == [["finger"]]


@pytest.mark.parametrize(
    ("lower", "upper", "is_close"), [(-0.6, 0.6, True), (-3, 0, False), (0, 3, False)]
)
def test_links_are_built_close_only_if_they_are_so_over_the_whole_range(lower, upper, is_close):
    ball = '<geom size="0.1" pos="1 0 0"/>'
    bodies = f'{ball}<body><joint name="arm"/>{ball}</body>'
    kinematics = kinematics_of(bodies, lower=lower, upper=upper, arm="arm")
    assert collision_pairs._built_close(kinematics, [0, 1], 0.5, True) == is_close
