"""The maker's meshes on a built-in model of boxes."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.nodes.console.meshes import fit_shapes, makers_shapes
from robot_io.station.resolve.load import load_station

POSE = {
    "shoulder_pan": 0.7,
    "shoulder_lift": -0.5,
    "elbow_flex": 0.9,
    "wrist_roll": -1,
    "gripper": 1,
}


def posed(model):
    data = mujoco.MjData(model)
    for name, position in POSE.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    return data


def test_installed_meshes_move_as_they_do_in_their_own_model(data, tmp_path, monkeypatch):
    ours = load_station("so101").model()
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    assert makers_shapes(ours) == {}
    (tmp_path / "robotstudio_so101").symlink_to(data / "urdf_so101")
    shapes = [shape for link in makers_shapes(ours).values() for shape in link]
    theirs = shapes[0].mesh[0]
    our_data = posed(ours)
    their_data = posed(theirs)
    visual = np.flatnonzero(theirs.geom_group == 2)
    assert len(shapes) == len(visual) > 12
    for shape in shapes:
        turn = our_data.xmat[shape.body].reshape(3, 3)
        position = our_data.xpos[shape.body] + turn @ shape.position
        axes = turn @ Rotation.from_quat(shape.orientation).as_matrix()
        same = visual[theirs.geom_dataid[visual] == shape.mesh[1]]
        errors = np.linalg.norm(their_data.geom_xpos[same] - position, axis=1)
        assert errors.min() < 0.001
        assert np.abs(their_data.geom_xmat[same[errors.argmin()]] - axes.ravel()).max() < 0.01


def test_another_robots_shapes_do_not_fit():
    assert fit_shapes(load_station("so101").model(), load_station("ur5e").model()) == {}
