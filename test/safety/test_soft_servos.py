"""The servos' model on one joint, whose figures can be worked out by hand."""

import math

import mujoco
import numpy as np
import pytest

from robot_io.hal import Device, ServoLaw
from robot_io.safety.soft_servos import SoftServos

# A 2 kg carriage on a vertical rail. It must feel neither the floor, its range, its actuator nor
# the equality, and the turntable under it belongs to another device.
MODEL = """
<mujoco><option gravity="0 0 -10" timestep="0.002" integrator="RK4"><flag eulerdamp="disable"/></option>
<worldbody><geom type="plane" size="1 1 1"/>
  <body><joint name="other" type="slide" axis="0 0 1"/><geom size="0.01" mass="1" contype="0" conaffinity="0"/>
    <body><joint name="z" type="slide" axis="0 0 1" range="0.45 0.55"/><geom size="0.6" mass="2"/></body>
  </body>
</worldbody>
<equality><joint joint1="z"/></equality>
<actuator><position joint="z" kp="999"/></actuator>
<keyframe><key qpos="0 0.5"/></keyframe></mujoco>"""  # noqa: E501
LIFT = Device(name="lift", kind="arm", rate=100, joints=("z",), home=(0.5,))


def servos(model=MODEL, **law):
    law = ServoLaw(**{"stiffness": 200, "damping": 40, "effort": 50, **law})
    return SoftServos(mujoco.MjModel.from_xml_string(model), LIFT, [law])


def after(made, goal, ticks):
    for _ in range(ticks):
        made.step(np.array([goal]))
    return made.position[0]


def test_it_starts_at_home_and_settles_below_its_goal_by_its_sag():
    made = servos()
    assert (made.position[0], made.sag(np.array([0.5]))[0]) == (0.5, pytest.approx(0.1))
    assert after(made, 0.5, 300) == pytest.approx(0.4, abs=1e-4)


def test_one_tick_is_one_implicit_step_of_its_law():
    acceleration = (200 * 0.2 - 20) / (2 + 0.01 * (40 + 200 * 0.01 / 2))
    assert after(servos(), 0.7, 1) - 0.5 == pytest.approx(acceleration * 0.01**2)


def test_a_servo_that_stalls_sinks_and_its_sag_is_what_it_can_push():
    made = servos(effort=12)
    assert made.sag(np.array([0.5]))[0] == pytest.approx(0.06)
    speed = after(made, 9, 100) - after(made, 9, 100)
    assert speed == pytest.approx((20 - 12) / 41, rel=1e-3)


@pytest.mark.parametrize(
    ("profile", "travel"), [({"speed": 0.1}, 0.1), ({"acceleration": 0.1}, 0.1 * (3**2 - 2**2) / 2)]
)
def test_its_profile_keeps_to_its_speed_and_acceleration(profile, travel):
    made = servos(**profile)
    assert -after(made, 9, 200) + after(made, 9, 100) == pytest.approx(travel, abs=0.025)


def test_placing_it_forgets_its_motion_and_new_laws_hold_at_once():
    made = servos(speed=1, acceleration=1)
    after(made, 9, 50)
    made.place(np.array([0.2]), np.array([0.3]))
    assert after(made, 0.3, 20) == pytest.approx(0.2, abs=1e-6)
    laws = [ServoLaw(stiffness=400, damping=40, effort=math.inf)]
    made.obey(laws)
    assert (made.laws, made.sag(np.array([0.5]))[0]) == (laws, pytest.approx(0.05))


def test_the_other_joints_are_at_home_and_a_spring_bears_its_share():
    tilted = MODEL.replace('"other" type="slide" axis="0 0 1"', '"other" axis="1 0 0"')
    made = servos(tilted.replace('qpos="0 ', f'qpos="{math.pi / 3} '))
    assert made.sag(np.array([0.5]))[0] == pytest.approx(0.05)
    assert after(made, 0.5, 300) == pytest.approx(0.45, abs=1e-4)
    sprung = servos(MODEL.replace('name="z"', 'name="z" stiffness="10"'))
    assert sprung.sag(np.array([0.5]))[0] == pytest.approx((20 + 5) / 200)
