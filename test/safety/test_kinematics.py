import gantries
import msgspec
import numpy as np
import pytest
from gantries import GANTRY, STATION, gaps_at, kinematics_of, link, pairs_of

from robot_io.bench.stations import two_arms
from robot_io.hal import JointState, ServoLaw
from robot_io.safety.assembly import steering_for
from robot_io.safety.kinematics import Kinematics
from robot_io.station.resolve.load import load_station

gantry = gantries.gantry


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


def test_steering_starts_from_home_at_the_devices_rate(gantry):
    steering = gantry(text=STATION + "home: {p: -0.5}")
    assert steering._limiter.period == 0.01
    index = list(pairs_of(steering)).index("ball peer")
    spare = gaps_at(steering, [0.25, 0])[1].spare
    assert spare[index] == pytest.approx((0.05 - 0.02) / 2)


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


def test_the_models_first_joint_may_lead_a_mimic():
    equality = '<equality><joint joint1="b" joint2="a" polycoef="0 3 0 0 0"/></equality>'
    kinematics = kinematics_of(link("a", link("b")), equality, a="arm")
    assert kinematics.own_drives.ravel().tolist() == [1, 3]


@pytest.mark.parametrize(("kind", "strain"), [("arm", 0.25), ("gripper", -0.25)])
def test_only_an_arms_servos_explain_some_of_its_strain_as_lag(kind, strain):
    plain = kinematics_of(link("a"), a=kind)
    servos = (ServoLaw(stiffness=8, damping=2, effort=1),)
    kinematics = Kinematics(plain.model, msgspec.structs.replace(plain.device, servos=servos), [])
    state = JointState(stamp=0, name=(), position=np.array([0.25]), velocity=np.array([2.0]))
    kinematics.tell("a", state, 0)
    kinematics.place([0.5])
    assert kinematics.own_strain().tolist() == [strain]


def test_it_starts_stiff_and_not_pressing_and_the_world_carries_every_body():
    kinematics = kinematics_of(link("a", link("b")), a="arm")
    assert (kinematics.is_soft, kinematics.presses) == (False, False)
    assert kinematics.carries.tolist() == np.tri(3, dtype=bool).tolist()
