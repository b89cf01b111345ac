import pytest
from urdfs import inertial, joint, link, load, robot, said, station_file
from world import world

import robot_io

PINCER = """<mujoco><compiler angle="radian"/>
  <default><joint range="0 0.8" damping="0.1" armature="0.005"/><geom size="0.01"/></default>
  <worldbody>
    <body pos="0 0.03 0"><joint name="left"/><geom/></body>
    <body pos="0 -0.03 0"><joint name="right"/><geom/></body>
  </worldbody>
  <tendon>
    <fixed name="sum"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed>
    <fixed name="gap"><joint joint="left" coef="1"/><joint joint="right" coef="-1"/></fixed>
  </tendon>
  <equality>{}</equality><actuator>{}</actuator></mujoco>"""
EQUALITIES = ['<joint joint1="right" joint2="left"/>', '<tendon tendon1="gap"/>']
ACTUATORS = ['<position tendon="sum" kp="20"/>', '<position joint="left" kp="20"/>', ""]


def reached(path, position):
    """Each of the model's joints, after the gripper was sent there."""
    with robot_io.start(path, clock="lockstep") as running:
        running.command("gripper", position=position)
        running.sleep(1)
        return world(running)[1].qpos.tolist()


def gripper(name):
    return f"gripper: {{kind: gripper, joints: [{name}], avoid_collisions: false}}"


def fingers(**mimics):
    """Each keyword is a joint, with the attributes of its mimic."""
    parts = [link("palm"), link("a_link", inertial()), joint("a", "palm", "a_link", lower=0)]
    for name, mimic in mimics.items():
        parts += [link(f"{name}_link", inertial())]
        parts += [joint(name, "palm", f"{name}_link", lower=0, more=f"<mimic {mimic}/>")]
    return robot(*parts)


@pytest.mark.parametrize("actuator", ACTUATORS)
@pytest.mark.parametrize("equality", EQUALITIES)
@pytest.mark.parametrize("finger", ["left", "right"])
def test_either_of_two_coupled_fingers_drives_both(write, finger, equality, actuator):
    path = station_file(write, PINCER.format(equality, actuator), "", gripper(finger), "a.xml")
    assert reached(path, 0.4) == pytest.approx([0.4, 0.4], abs=0.002)


@pytest.mark.parametrize(("named", "position"), [("a", 0.2), ("b", 0.5), ("c", 0.25)])
def test_any_joint_of_a_chain_of_mimics_drives_the_others(write, named, position):
    model = fingers(b='joint="a" multiplier="2" offset="0.1"', c='joint="b" multiplier="0.5"')
    path = station_file(write, model, "", gripper(named))
    assert reached(path, position) == pytest.approx([0.2, 0.5, 0.25], abs=0.002)


def test_a_leaders_range_holds_for_the_mimic_that_is_commanded(write):
    limits = load(write, fingers(b='joint="a" multiplier="0.25"'), "", gripper("b"))
    assert limits.devices["gripper"].limits.upper == (0.5,)


def test_a_mimics_range_that_contradicts_its_leaders_is_ignored(write):
    model = fingers(b='joint="a" multiplier="-1"')
    station = load(write, model, "", gripper("a"))
    limits = station.devices["gripper"].limits
    assert (limits.lower, limits.upper) == ((0,), (2,))
    assert "are ignored: b (of a)" in said(station)
    assert reached(station.files[0], 0.6) == pytest.approx([0.6, -0.6], abs=0.002)
