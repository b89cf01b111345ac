"""Small stations for the geometric filters, whose figures can be worked out by hand."""

from functools import cache

import mujoco
import numpy as np
import pytest

from robot_io.bench.stations import two_arms
from robot_io.hal import Device, JointLimits, JointState
from robot_io.safety.assembly import steering_for
from robot_io.safety.kinematics import Kinematics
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


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    station = load_station(str(two_arms(tmp_path_factory.mktemp("arms"))))
    return cache(lambda name: steering_for(station.devices[name], station, station.model()))


def kinematics_of(bodies, more="", lower=-1, upper=1, **devices):
    """Each device is its kind and its one joint, which has its name. The first sees the rest."""
    limits = JointLimits(lower=(lower,), upper=(upper,))
    own, *others = (
        Device(name=name, kind=kind, rate=100, joints=(name,), home=(0,), limits=limits)
        for name, kind in devices.items()
    )
    world = f'<worldbody><site name="{own.name}_tool"/>{bodies}</worldbody>'
    return Kinematics(
        mujoco.MjModel.from_xml_string(f"<mujoco>{world}{more}</mujoco>"), own, others
    )


def link(joint, inside=""):
    """A body that has its joint's name."""
    return f'<body name="{joint}"><joint name="{joint}"/><geom size="0.1"/>{inside}</body>'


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
