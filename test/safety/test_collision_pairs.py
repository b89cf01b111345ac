import gantries
from gantries import GANTRY, STATION, pairs_of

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
