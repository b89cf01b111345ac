import math
import xml.etree.ElementTree as ET

import pytest
from urdfs import box, inertial, joint, link, load, said, turntable

from robot_io import InputError

CONTROL = """<ros2_control name="a" type="system"><joint name="turn">
  <command_interface name="position"><param name="min">-1</param><param name="max">{}</param>
  </command_interface></joint></ros2_control>"""
TRANSMISSION = '<transmission name="t"><joint name="turn"/><actuator name="m"/></transmission>'
TIP = link("tip", inertial())


def shape(geometry):
    return f"<collision><geometry>{geometry}</geometry></collision>"


@pytest.mark.parametrize(
    ("model", "note"),
    [
        (turntable(more='<gazebo><sensor:camera a:b="c"/></gazebo>'), "overlooked: a, sensor"),
        (turntable(more=CONTROL.format(1) + TRANSMISSION), "ignored: turn (-1 to 1)"),
        (turntable(inertial(moments='ixx="1" iyy="1" izz="1" ixy="2"')), "a ball's: plate"),
        (turntable(inertial(moments='ixx="1" iyy="1" izz="5"')), "a ball's: plate"),
        (turntable(inertial(moments='ixx="0" iyy="0" izz="0"')), "a ball's: plate"),
        (turntable(inertial(moments='ixx="NaN"')), "a ball's: plate"),
        (turntable(inertial(mass=-1)), "negative mass, which counts as none: plate"),
        (turntable(inertial(mass=0), box("1 1 1")), "water's density: plate"),
        (turntable(inertial(mass=1e-16)), "0.1 kg each: plate"),
        (
            turntable(more=link("tip", box("1 1 1")) + joint("j", "plate", "tip", kind="fixed")),
            "water's density: tip",
        ),
        (
            turntable(inertial(), shape("<cone/>")),
            "unknown kind, which is left out: plate (<cone>)",
        ),
        (turntable(inertial(), inertial(mass=2)), "only the first <inertial>"),
        (turntable(inertial(), box("0 0 0")), "no size, which is left out: plate"),
        (turntable(inertial(), "<collision><geometry/></collision>"), "no size"),
        (turntable(more=TIP + joint("j", "plate", "tip", kind="floating")), "held fixed"),
        (
            turntable(more=TIP + joint("j", "plate", "tip", more='<mimic joint="gone"/>')),
            "mimic one that is missing or fixed, and so move by themselves: j",
        ),
    ],
)
def test_what_is_mended_is_named(write, model, note):
    station = load(write, model)
    assert note in said(station)
    limits = station.devices["arm"].limits
    assert (limits.lower[0], limits.upper[0]) == (-2, 2)


@pytest.mark.parametrize(
    "model",
    [
        '\n <!-- a -- b --><?xml version="1.0"?>' + turntable(),
        turntable().replace("<robot ", '<robot xmlns="http://www.ros.org" '),
        turntable(more=joint("bolts", "world", "base", kind="fixed", axis="0 0 0")),
        turntable(inertial(), box("1 1 0"), box("0 0 0", tag="visual")),
        turntable(more=CONTROL.format("{2*pi}").replace("-1", "-2")),
        turntable(more='<material name="a"><color rgba="1 0 0"/></material><material name="a"/>'),
        turntable().replace('name="r"', 'name="R&D &amp; more"'),
        turntable(inertial(), shape('<d:capsule xmlns:d="d" radius="1" length="1"/>')),
        turntable().replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_what_ros_takes_loads_with_no_note(write, model):
    station = load(write, model)
    assert (station.notes, station.devices["arm"].limits.upper) == ((), (2,))
    assert ET.fromstring(station.description.urdf).find("joint").get("name") == "turn"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (turntable(axis="0 0 0"), 'joint "turn": its axis is zero'),
        (turntable(xyz="0,1 0 0"), "Write decimals with a point"),
        (turntable(kind="revolut"), 'Did you mean "revolute"?'),
        (turntable(inertial(mass="heavy")), 'link "plate": <mass value="heavy">'),
        (turntable(more=link("plate")), '2 links are named "plate"'),
        (turntable(more=joint("back", "plate", "base")), 'joint "back" closes a loop'),
        (turntable(more=TIP + joint("j", "plaet", "tip")), 'no parent link "plaet". Did you mean'),
        ('<robot name="r"/>', "it has no links"),
    ],
)
def test_what_cannot_be_mended_is_refused_with_its_place(write, model, expected):
    with pytest.raises(InputError, match=r"robot\.urdf: ") as error:
        load(write, model)
    assert expected in str(error.value)


@pytest.mark.parametrize(("lower", "upper"), [(0, 0), (1, 1), (0, -1.5)])
def test_an_exporters_placeholders_are_limits_that_are_not_known(write, lower, upper):
    station = load(write, turntable(lower=lower, upper=upper, velocity=0, effort=-1))
    limits = station.devices["arm"].limits
    assert (limits.upper, limits.effort) == ((math.inf,), (math.inf,))
    assert f"counts as not known: turn ({lower} to {upper})" in said(station)


def test_a_named_material_colours_a_visual(write):
    visual = box("1 1 1", tag="visual").replace("</visual>", '<material name="blue"/></visual>')
    blue = '<material name="blue"><color rgba="0 0 1 1"/></material>'
    model = load(write, turntable(inertial(), visual, more=blue)).model()
    assert model.geom_rgba[0].tolist() == [0, 0, 1, 1]
