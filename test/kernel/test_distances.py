"""The kernel's geometry against MuJoCo's own bindings, which measure every pair."""

import mujoco
import numpy as np
import pytest

from robot_io.hal import JointState
from robot_io.safety.assembly import steering_for
from robot_io.station.resolve.load import load_station

SHAPES = [
    'type="box" size="0.02 0.03 0.09"',
    'type="capsule" size="0.02 0.08"',
    'type="mesh" mesh="wedge"',
    'type="cylinder" size="0.03 0.07"',
    'type="ellipsoid" size="0.02 0.04 0.08"',
]
JOINTS = ['axis="0 0 1"', 'axis="0 1 0"', 'axis="0 1 0"', 'type="slide"', 'axis="1 0 0"']


def chain(name, x):
    links = "".join(
        f'<body pos="0 0 0.16"><joint name="{name}{n}" {joint} range="-2 2"/>'
        f'<geom {shape} pos="0.01 0 0.07" euler="0.2 0.1 0"/>'
        for n, (joint, shape) in enumerate(zip(JOINTS, SHAPES, strict=True))
    )
    return f'<body pos="{x} 0 0">{links}{"</body>" * 6}'


@pytest.fixture
def steering(write):
    write(
        "arms.xml",
        f"""<mujoco><compiler angle="radian"/>
        <asset><mesh name="wedge" vertex="0 0 -.1 .09 0 -.1 0 .03 -.1 0 0 .1"/></asset>
        <worldbody><geom type="plane" size="1 1 1"/>
        <geom type="box" size="0.05 1 1" pos="-0.4 0.3 0.2" euler="0 0.1 0.2"/>
        {chain("a", 0)}{chain("b", 0.4)}</worldbody>
        </mujoco>""",
    )
    devices = ", ".join(
        f"{d}: {{kind: arm, joints: {[f'{d}{n}' for n in range(5)]}}}" for d in "ab"
    )
    text = f"model: arms.xml\ndevices: {{{devices}}}\ncollisions: {{tool_contact: false}}"
    station = load_station(str(write("arms.yaml", text)))
    return steering_for(station.devices["a"], station, station.model())


def poses(steering, count):
    """Surveys at random poses of both arms, and yields this arm's with a source of randomness."""
    random = np.random.default_rng(0)
    kinematics = steering.kinematics
    for _ in range(count):
        own, peer = random.uniform(-1.6, 1.6, (2, 5)) * [1, 1, 1, 0.05, 1]
        kinematics.tell("b", JointState(stamp=0, name=(), position=peer), 0)
        kinematics.measured = own + random.normal(size=5) * 0.01
        kinematics.place(own)
        steering._barriers[0].survey(np.ones(5))
        yield own, random


def measure(kinematics, geoms):
    """Each pair's distance and rates."""
    model = kinematics.model
    data = kinematics.data
    mujoco.mj_comPos(model, data)
    distances = []
    rates = []
    for pair in geoms:
        ends = np.zeros(6)
        distances.append(mujoco.mj_geomDistance(model, data, *pair, 10, ends))
        jacobians = np.zeros((2, 3, model.nv))
        for jacobian, body in zip(jacobians, model.geom_bodyid[pair], strict=True):
            mujoco.mj_jac(model, data, jacobian, None, ends[:3], body)
        normal = (ends[3:] - ends[:3]) / (distances[-1] or 1)
        rates.append(normal @ (jacobians[1] - jacobians[0])[:, :5])
    return np.array(distances), np.where(np.abs(rates) < 1e-3, 0, rates)


def test_gaps_are_mujocos_and_none_that_is_left_out_could_close(steering):
    kinematics = steering.kinematics
    collision = steering._barriers[0]
    pairs = collision._pairs
    left_out = 0
    for own, random in poses(steering, 100):
        velocity = random.normal(size=5) * 0.5
        spread = random.uniform(0, 0.2, 5) * random.integers(2)
        rows, spare, rates = collision._distances.gaps(velocity, spread, 0.2)
        distances, all_rates = measure(kinematics, pairs.geoms)
        least = distances + np.minimum(all_rates @ (kinematics.measured - own), 0)
        all_spare = (least - pairs.margin) * pairs.share
        assert spare == pytest.approx(all_spare[rows], abs=1e-12)
        assert rates == pytest.approx(all_rates[rows], abs=1e-12)
        closing = (np.abs(all_rates) @ spread - all_rates @ velocity) * 0.2
        assert set(np.flatnonzero(all_spare < np.maximum(closing, 0))) <= set(rows)
        left_out += len(all_spare) - len(rows)
    assert left_out > 100 * len(pairs.geoms) / 4


def test_the_intrusion_is_that_of_measuring_every_pair_twice(steering):
    kinematics = steering.kinematics
    collision = steering._barriers[0]
    pairs = collision._pairs
    intruded = 0
    for own, random in poses(steering, 150):
        end = own + random.normal(size=5) * [1, 1, 1, 0.1, 1] * random.choice([0.05, 0.5, 1])
        deepest, _ = collision._distances.intrusion(end, [])
        before, _ = measure(kinematics, pairs.geoms)
        kinematics.place(end)
        after, _ = measure(kinematics, pairs.geoms)
        lowest = before - np.maximum(before - pairs.margin / 2, 0) * pairs.share - 1e-5
        assert deepest == pytest.approx(max((lowest - after).max(), 0), abs=1e-12)
        intruded += deepest > 0
    assert 10 < intruded < 140


def test_speeds_jacobians_and_poses_are_mujocos(steering):
    kinematics = steering.kinematics
    model = kinematics.model
    data = kinematics.data
    linkage = kinematics.linkage
    for _, random in poses(steering, 3):
        velocity = random.normal(size=5)
        mujoco.mj_comPos(model, data)
        for geom in range(model.ngeom):
            jacobians = np.zeros((2, 3, model.nv))
            mujoco.mj_jacGeom(model, data, *jacobians, geom)
            linear, angular = np.linalg.norm(jacobians[:, :, :5] @ velocity, axis=1)
            fastest = linear + angular * model.geom_rbound[geom]
            assert linkage.geom_speeds([geom], velocity) == pytest.approx([fastest])
            jacobian = linkage.jacobian(int(model.geom_bodyid[geom]), data.geom_xpos[geom])
            assert jacobian == pytest.approx(jacobians[0, :, :5])
        speed = np.linalg.norm(kinematics.tool_jacobian() @ velocity)
        assert linkage.site_speed(kinematics.tool, velocity) == pytest.approx(speed)
        position, orientation = linkage.site_pose(kinematics.tool)
        rotation = np.zeros(9)
        mujoco.mju_quat2Mat(rotation, np.roll(orientation, 1))
        assert position == pytest.approx(data.site_xpos[kinematics.tool])
        assert rotation == pytest.approx(data.site_xmat[kinematics.tool])


def test_a_wrong_index_or_length_raises_instead_of_touching_memory(steering):
    linkage = steering.kinematics.linkage
    distances = steering._barriers[0]._distances
    for call in (
        lambda: linkage.site_pose(99),
        lambda: linkage.geom_speeds([-1], np.zeros(5)),
        lambda: linkage.jacobian(99, np.zeros(3)),
        lambda: linkage.set_peer_position([99], [0]),
        lambda: distances.contacts([9999]),
    ):
        with pytest.raises(IndexError):
            call()
    with pytest.raises(ValueError, match="differ in length"):
        linkage.place(np.zeros(6))
