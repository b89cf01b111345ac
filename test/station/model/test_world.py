import mujoco
import numpy as np
import pytest
from urdfs import load, said, turntable

from robot_io import InputError
from robot_io.station.resolve.load import load_station


def view_of(station, name):
    """The camera's place, and its forward and upward directions, at home."""
    model = station.model()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    camera = data.camera(f"{name}_frame")
    axes = camera.xmat.reshape(3, 3)
    assert data.site(f"{name}_frame").xmat.reshape(3, 3)[:, 0] == pytest.approx(-axes[:, 2])
    return camera.xpos, -axes[:, 2], axes[:, 1]


def with_camera(write, mount):
    return load(write, turntable(), "", f"arm: {{kind: arm}}, eye: {{kind: camera, {mount}}}")


@pytest.mark.parametrize(
    ("point", "forward", "up"),
    [
        ([1, 3, 1], [0, 1, 0], [0, 0, 1]),
        ([-2, 0, -3], [-0.6, 0, -0.8], [-0.8, 0, 0.6]),
        ([1, 0, 0], [0, 0, -1], [1, 0, 0]),
    ],
)
def test_a_camera_looks_at_a_point_and_stays_upright(write, point, forward, up):
    station = with_camera(write, f"mount: {{xyz: [1, 0, 1], look_at: {point}}}")
    assert np.ravel(view_of(station, "eye")) == pytest.approx([1, 0, 1, *forward, *up])


def test_look_at_replaces_an_inherited_rpy_and_yields_to_one_beside_it(write):
    both = with_camera(write, "mount: {rpy: [0, 0, 0], look_at: [0, 1, 0]}")
    assert view_of(both, "eye")[1] == pytest.approx([1, 0, 0])
    assert "look_at: this is ignored" in said(both)
    path = write("b.yaml", "extends: station.yaml\ndevices: {eye: {mount: {look_at: [0, 0, 1]}}}")
    assert view_of(load_station(str(path)), "eye")[1] == pytest.approx([0, 0, 1])
    with pytest.raises(InputError, match="look_at: this must differ from `xyz`"):
        with_camera(write, "mount: {look_at: [0, 0, 0]}")


@pytest.mark.parametrize(("joint", "is_noted"), [("", False), ("<freejoint/>", True)])
def test_a_scenes_camera_aims_at_its_target(write, joint, is_noted):
    post = f'<body name="post" pos="0 1 1">{joint}<geom size="0.1"/></body>'
    camera = '<camera name="watcher" pos="0 4 5" mode="targetbody" target="post"/>'
    write("scene.xml", f"<mujoco><worldbody>{post}{camera}</worldbody></mujoco>")
    devices = "arm: {kind: arm}, eye: {kind: camera, camera: watcher}"
    station = load(write, turntable(), "scene: scene.xml", devices)
    assert view_of(station, "eye")[1] == pytest.approx([0, -0.6, -0.8])
    assert ("does not follow it" in said(station)) == is_noted
