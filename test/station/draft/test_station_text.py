import mujoco
import numpy as np
import pytest
import yaml
from urdfs import box, inertial, joint, link, robot
from world import world

import robot_io
from robot_io.station.draft.station_text import draft_station

AXES = ("0 0 1", "0 1 0", "0 1 0", "0 1 0", "0 0 1")


def limb(names, parent, xyz="0 0 0.05", length=0.25, width=0.04, axes=AXES, **limits):
    """Links along z, each named after its joint."""
    parts = []
    for name, axis in zip(names, axes, strict=False):
        middle = f"0 0 {length / 2}"
        shape = box(f"{width} {width} {length * 0.7}", middle)
        parts += [link(f"{name}_link", inertial(length, middle), shape)]
        parts += [joint(name, parent, f"{name}_link", xyz, axis, **limits)]
        parent = f"{name}_link"
        xyz = f"0 0 {length}"
    return "".join(parts)


def arm(prefix="", parent="base", xyz="0 0 0.05"):
    return limb([f"{prefix}j{n}" for n in range(5)], parent, xyz)


def slides(prefix="", sign=1):
    """Two fingers with no telling names. With `sign` -1 they close as the joint's value grows."""
    parts = []
    for name, side in (("a", 1), ("b", -1)):
        mimic = f'<mimic joint="{prefix}a"/>' if name == "b" else ""
        start = f"0 {side * (0.01 if sign > 0 else 0.05)} 0.25"
        parts += [link(f"{prefix}{name}_link", inertial(0.1), box("0.01 0.01 0.06", "0 0 0.03"))]
        keys = {"kind": "prismatic", "more": mimic, "lower": 0, "upper": 0.04}
        names = (f"{prefix}{name}", f"{prefix}j4_link", f"{prefix}{name}_link")
        parts += [joint(*names, start, f"0 {side * sign} 0", **keys)]
    return "".join(parts)


def digits(parent, z):
    return "".join(
        limb([f"d{n}0", f"d{n}1"], parent, f"0 {0.03 * n} {z}", 0.04, 0.01, AXES[1:])
        for n in (-1, 0, 1)
    )


def wheels():
    swivel = link("fork", inertial()) + joint("swivel", "base", "fork", kind="continuous")
    return swivel + "".join(
        link(f"{name}_tyre", inertial()) + joint(name, parent, f"{name}_tyre", kind="continuous")
        for name, parent in (("LeftWheel", "base"), ("RightWheel", "base"), ("rear", "fork"))
    )


TORSO = link("chest", inertial(), box("0.2 0.5 0.1")) + joint(
    "torso_lift", "base", "chest", "0 0 0.5", kind="prismatic", lower=0, upper=0.3, effort=500
)
FIVE = [f"j{n}" for n in range(5)]
DIGITS = [f"d{n}{k}" for n in (-1, 0, 1) for k in (0, 1)]


@pytest.fixture
def draft(write):
    def draft(*parts):
        result = draft_station(write("a.urdf", robot(link("base"), *parts)), "a.urdf", {})
        return yaml.safe_load(result.text), "\n".join(result.guesses), write("a.yaml", result.text)

    return draft


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([arm(), slides()], {"arm": ("arm", FIVE), "gripper": ("gripper", ["a"])}),
        (
            [arm(), limb(["Jaw"], "j4_link", "0 0 0.25", 0.05)],
            {"arm": ("arm", FIVE), "gripper": ("gripper", ["Jaw"])},
        ),
        ([arm(), digits("j4_link", 0.25)], {"arm": ("arm", FIVE), "hand": ("hand", DIGITS)}),
        ([digits("base", 0)], {"hand": ("hand", DIGITS)}),
        (
            [limb(["hip_l", "knee_l"], "base"), limb(["hip_r", "knee_r"], "base", "0 1 0")],
            {"legs": ("legs", ["hip_l", "knee_l", "hip_r", "knee_r"])},
        ),
    ],
)
def test_joints_are_sorted_into_devices(draft, parts, expected):
    devices = draft(*parts)[0]["devices"]
    assert {name: (keys["kind"], keys["joints"]) for name, keys in devices.items()} == expected


def test_a_mobile_robot_with_two_arms_runs_as_it_is_written(draft):
    arms = [arm(f"{s}_", "chest", f"0 {y} 0.05") for s, y in (("l", 0.2), ("r", -0.2))]
    head = limb(["head_pan", "head_tilt"], "chest", "0.3 0 0.05", 0.05)
    keys, guesses, path = draft(wheels(), TORSO, head, *arms, slides("l_"), slides("r_"))
    names = {"torso", "head", "left_arm", "right_arm", "left_gripper", "right_gripper"}
    assert keys["devices"].keys() == names
    assert "the base stands still: swivel, rear, LeftWheel, RightWheel" in guesses
    with robot_io.start(path, clock="lockstep") as running:
        steps = {name: 0.1 if "arm" in name or name == "head" else 0.008 for name in names}
        goals = {name: np.add(running.devices[name].home, steps[name]) for name in names}
        for name, goal in goals.items():
            running.command(name, position=goal)
        running.sleep(1)
        for name, goal in goals.items():
            assert running.observe()[name].position == pytest.approx(goal, abs=1e-3)


def test_an_arm_on_a_torso_does_not_hit_it(draft):
    head = limb(["head_pan"], "chest", "0 0.2 0.05", 0.05)
    path = draft(TORSO, head, limb(FIVE[:3], "chest", lower=-3, upper=3))[2]
    with robot_io.start(path, clock="lockstep") as running:
        running.command("arm", position=[0, 2.2, 1.8])
        running.sleep(5)
        model, data = world(running)
        chest, tip = (model.body(name).geomadr[0] for name in ("chest", "j2_link"))
        assert 0.002 < mujoco.mj_geomDistance(model, data, chest, tip, 1, None) < 0.02


@pytest.mark.parametrize(("sign", "end", "home"), [(1, "lower", 0.03), (-1, "upper", 0.01)])
def test_a_gripper_has_its_closed_end_starts_open_and_has_the_tool(draft, sign, end, home):
    keys = draft(arm(), slides(sign=sign))[0]
    assert (keys["devices"]["gripper"]["closed_at"], keys["home"]["a"]) == (end, home)
    tool = keys["devices"]["arm"]["tool"]
    assert tool["link"] == "j4_link"
    assert tool["xyz"] == pytest.approx([0, 0, 0.28], abs=0.005)


def test_a_link_that_is_named_as_a_tool_is_the_tool(draft):
    frames = [link(n) + joint(f"to_{n}", "j4_link", n, kind="fixed") for n in ("tool0", "sleeve")]
    assert draft(arm(), *frames)[0]["devices"]["arm"]["tool"] == {"link": "tool0"}


def test_home_is_bent_and_clear_of_what_the_zero_pose_hits(draft):
    roof = link("roof", box("3 3 0.1", "0 0 1")) + joint("post", "base", "roof", kind="fixed")
    keys, guesses, path = draft(arm(), roof)
    assert "free of collisions" in guesses
    assert "collisions" not in keys
    with robot_io.start(path, clock="lockstep") as running:
        goal = running.observe()["arm"].tool_position - [0, 0, 0.03]
        assert 0.2 < goal[2] < 0.9
        running.command_tool("arm", position=goal)
        running.sleep(1)
        assert running.observe()["arm"].tool_position == pytest.approx(goal, abs=0.002)


def test_limits_are_gentle_within_the_motors_strength_and_ros2_controls_range(draft):
    control = """<ros2_control><joint name="j0"><command_interface name="position">
      <param name="min">-1</param></command_interface></joint></ros2_control>"""
    damped = limb(["j0"], "base", effort=2, more='<dynamics damping="2"/>')
    limits = draft(damped, control)[0]["devices"]["arm"]["limits"]
    assert limits == {"position": {"j0": [-1, 2]}, "velocity": 0.5, "acceleration": 4}


def test_an_mjcf_keeps_its_keyframe_and_its_site_and_is_held_up(write):
    model = """<mujoco><worldbody><body name="boom"><joint name="1e3" axis="0 1 0"/>
      <geom size="0.1" pos="0.5 0 0"/><site name="attachment_site" pos="0.6 0 0" euler="0 0 90"/>
      </body></worldbody><actuator><position joint="1e3" kp="100"/></actuator>
      <keyframe><key name="ready" qpos="0.3"/></keyframe></mujoco>"""
    text = draft_station(write("a.xml", model), "a.xml", {}).text
    keys = yaml.safe_load(text)["devices"]["arm"]
    assert keys["tool"] == {"link": "boom", "xyz": [0.6, 0, 0], "rpy": [0, 0, 1.5708]}
    with robot_io.start(write("a.yaml", text), clock="lockstep") as running:
        running.sleep(0.5)
        assert running.observe()["arm"].position == pytest.approx([0.3], abs=1e-3)


def test_a_floor_that_the_arm_lies_on_at_zero_is_still_avoided(write):
    model = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
      <body name="turret" pos="0 0 0.035"><joint name="pan"/><geom size="0.02"/>
        <body name="upper"><joint name="lift" axis="0 1 0"/>
          <geom type="capsule" size="0.02" fromto="0 0 0 0.3 0 0"/>
          <body name="fore" pos="0.3 0 0"><joint name="elbow" axis="0 1 0"/>
            <geom type="capsule" size="0.03" fromto="0 0 0 0.3 0 0"/>
      </body></body></body></worldbody></mujoco>"""
    result = draft_station(write("a.xml", model), "a.xml", {})
    assert "collisions" not in yaml.safe_load(result.text)


def test_a_table_link_that_the_hand_lies_on_at_zero_is_still_avoided(draft):
    table = link("table", box("0.1 4 4", "0.075 0 2.9")) + joint("t", "base", "table", kind="fixed")
    keys, _, _ = draft(table, limb(FIVE, "base", axes=["0 1 0"] * 5, lower=-0.4, upper=0.4))
    assert "collisions" not in keys


def test_an_arm_that_is_sent_into_its_own_chest_says_so_though_it_rocks_there(draft):
    head = limb(["head_pan"], "chest", "0 0.2 0.05", 0.05)
    _, _, path = draft(TORSO, head, limb(FIVE[:3], "chest", lower=-3, upper=3))
    with robot_io.start(path, clock="lockstep") as running:
        running.command("arm", position=[0, 2.2, 1.8])
        with pytest.raises(robot_io.StationError, match="the filter collision blocks it"):
            running.wait("arm", timeout=20)
