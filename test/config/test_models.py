"""The built-in arms' models against their makers' descriptions.

The SO-101's is in ../shared/data. For the others, set ROBOT_IO_MAKERS to a folder with the
checkouts that makers.py names.
"""

import os
from pathlib import Path

import mujoco
import numpy as np
import pytest
from makers import ARMS, Description

from robot_io.station.resolve.files import config_folder
from robot_io.station.resolve.load import load_station

NAMES = [name if name == "so101" else pytest.param(name, marks=pytest.mark.long) for name in ARMS]


def our_model(name):
    return mujoco.MjModel.from_xml_path(str(config_folder() / f"models/{name}.xml"))


def distances(model, data, geom, points):
    """From points to one of our shapes: zero inside it."""
    size = model.geom_size[geom]
    shape = mujoco.mjtGeom(model.geom_type[geom])
    local = np.abs((points - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(3, 3))
    if shape == mujoco.mjtGeom.mjGEOM_BOX:
        return np.linalg.norm(np.maximum(local - size, 0), axis=1)
    radial = np.hypot(local[:, 0], local[:, 1])
    axial = np.maximum(local[:, 2] - size[1], 0)
    if shape == mujoco.mjtGeom.mjGEOM_CYLINDER:
        return np.hypot(np.maximum(radial - size[0], 0), axial)
    assert shape == mujoco.mjtGeom.mjGEOM_CAPSULE
    return np.maximum(np.hypot(radial, axial) - size[0], 0)


def farthest_outside(model, data, points):
    nearest = np.full(len(points), np.inf)
    for geom in np.argsort(np.linalg.norm(data.geom_xpos - points.mean(axis=0), axis=1)):
        outside = nearest > 0
        nearest[outside] = np.minimum(
            nearest[outside], distances(model, data, geom, points[outside])
        )
    return nearest.max()


def worst_miss(model, description):
    """Over random poses and openings. On the way, it checks that each joint's axis is theirs."""
    data = mujoco.MjData(model)
    random = np.random.default_rng(0)
    worst = 0
    for opening in (0, 0.33, 0.71, 1):
        data.qpos = random.uniform(*model.jnt_range.T)
        description.follow(model, data, opening)
        for name, (joint, sign, _) in description.namesakes(model).items():
            theirs = description.data.joint(name)
            ours = data.joint(joint)
            ends = description.to_ours(data, theirs.xanchor + np.outer([0, 1], theirs.xaxis))
            assert sign * (ends[1] - ends[0]) == pytest.approx(ours.xaxis, abs=1e-4), joint
            assert np.linalg.norm(np.cross(ends[0] - ours.xanchor, ours.xaxis)) < 1e-4, joint
        for geom in description.surfaces:
            worst = max(worst, farthest_outside(model, data, description.points(data, geom)))
    return worst


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", NAMES)
def test_the_joints_are_the_makers_and_the_shapes_contain_their_meshes(name, data, tmp_path):
    folder = data if name == "so101" else os.environ.get("ROBOT_IO_MAKERS")
    if not folder:
        pytest.skip("set ROBOT_IO_MAKERS to a folder with the makers' descriptions")
    for part in ARMS[name]:
        description = Description(part, Path(folder), tmp_path, step=0.005)
        assert len(description.surfaces) >= 7
        assert worst_miss(our_model(name), description) < 0.0005


@pytest.mark.parametrize("name", ARMS)
def test_the_last_joints_sweep_their_whole_range_from_home(name):
    """A shape's corner can come within the margin of a link that the real part never nears."""
    station = load_station("aloha" if name == "vx300s" else name)
    model = station.model()
    model.geom_margin = station.collisions.margin / 4  # each of two shapes, for half the margin
    arm, gripper = station.actuated[:2]
    data = mujoco.MjData(model)
    robot = model.body_rootid[model.joint(arm.joints[0]).bodyid[0]]
    for device in (arm, gripper):
        lower, upper = np.clip([device.limits.lower[-1], device.limits.upper[-1]], -np.pi, np.pi)
        for position in np.linspace(lower, upper, 40):
            mujoco.mj_resetDataKeyframe(model, data, 0)
            data.joint(device.joints[-1]).qpos = position
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            pairs = data.contact.geom
            own = pairs[(model.body_rootid[model.geom_bodyid[pairs]] == robot).all(axis=1)]
            assert not [model.geom(geom).name for geom in own.flat], position
