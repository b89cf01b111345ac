"""The scene that is written has each object where the fit drew it."""

import mujoco
import numpy as np
import pytest
import trimesh

from robot_io.errors import InputError
from robot_io.sim2real.align import folder, page
from robot_io.sim2real.align.objects import ObjectFit
from robot_io.sim2real.align.posed import PosedTwin
from robot_io.sim2real.align.scene_file import SceneFile
from robot_io.station.resolve.load import load_station

SCENE = """<mujoco><compiler meshdir="meshes"/><asset><mesh name="part" file="part.stl"/></asset>
<worldbody>
  <camera name="overhead" pos="0.2 0 1" fovy="35"/>
  <frame pos="0.3 0.1 0" euler="0 0 30">
    <body name="can" pos="0.02 0 0" euler="0 0 10"><freejoint/>
      <geom type="cylinder" fromto="0 0.01 0 0 0.01 0.06" size="0.02"/></body>
  </frame>
  <body name="hammer" pos="0.3 -0.1 0.01"><freejoint/>
    <geom type="box" pos="0.01 0 0" size="0.04 0.005 0.005"/>
    <geom pos="0.05 0 0" size="0.01"/></body>
  <body name="part" pos="0.4 0 0.02"><geom type="mesh" mesh="part"/></body>
</worldbody></mujoco>"""
STATION = "extends: so101\nscene: scenes/a.xml\ndevices: {top: {kind: camera, camera: overhead}}"


@pytest.mark.parametrize("is_linked", [False, True])
def test_objects_and_mounts_are_written_as_they_were_fitted(write, tmp_path, is_linked):
    write("scenes/a.xml", SCENE)
    write(
        "scenes/meshes/part.stl", trimesh.creation.box([0.02, 0.03, 0.04]).export(file_type="stl")
    )
    base = write("desk.yaml", STATION)
    twin = PosedTwin(load_station(str(base)), ())
    scene = SceneFile(base, twin)
    assert [piece.name for piece in scene.objects(())] == ["can", "hammer"]
    with pytest.raises(InputError, match='Did you mean "hammer"'):
        scene.objects(["hamer"])
    fits = []
    for piece in scene.objects(["can", "hammer", "part"]):
        estimate = {("place", piece.name): np.array([0.01, -0.02, 0, 0, 0, 0.5])}
        estimate["size", piece.name] = np.array([0.2, -0.1])[: piece.sizes.shape[1]]
        fits.append(ObjectFit(piece, "", estimate))
    can = fits[0].piece.geoms[0]
    change = {("mount", "top"): np.array([0.01, 0.02, 0.03, 0.02, 0, 0.1])}
    out = tmp_path / "deep/fit"
    if is_linked:
        (tmp_path / "another/disk").mkdir(parents=True)
        out.parent.symlink_to(tmp_path / "another/disk")
    text = scene.fitted(fits, {can: np.array([0.1, 0.2, 0.3])}, out)
    keys = folder.camera_keys(twin, "top", change, np.radians(35))
    folder.write_fit(out, base, {"top": keys}, text, {})

    written = PosedTwin(load_station(str(out / "station.yaml")), ())
    assert written.mount("top", {}) == pytest.approx(twin.mount("top", change), abs=1e-4)
    assert written.model.cam_fovy[written.cameras["top"]] == pytest.approx(35, abs=0.001)
    assert written.model.geom_rgba[can] == pytest.approx([0.1, 0.2, 0.3, 1])
    assert written.model.geom_size[can, :2] == pytest.approx(
        [0.02, 0.03] * np.exp([0.2, -0.1]), 1e-4
    )
    assert written.home.geom_xpos[can, 2] == pytest.approx(written.model.geom_size[can, 1], 1e-4)
    assert written.model.geom_type[fits[2].piece.geoms[0]] == mujoco.mjtGeom.mjGEOM_MESH
    for fit in fits:
        for geom in fit.piece.geoms:
            pose = fit.piece.geom_pose(twin.home, geom, fit.estimate)
            assert written.home.geom_xpos[geom] == pytest.approx(pose[:3, 3], abs=1e-5)
            assert written.home.geom_xmat[geom] == pytest.approx(pose[:3, :3].ravel(), abs=1e-4)


@pytest.mark.parametrize("name", ["station.yaml", "scene.xml", "report.html", "rejected.html"])
def test_a_folder_with_the_users_own_file_is_refused(write, tmp_path, name):
    write(name, "mine")
    with pytest.raises(InputError, match=name):
        folder.require_unused(tmp_path)


def test_a_rejected_fits_report_shows_names_as_text_and_allows_another_try(tmp_path):
    name = "<img src=x>&é"
    camera = dict.fromkeys(("change", "uncertainty", "match", "depth_error"))
    cameras = {name: camera | {"status": "not found", "problem": name}}
    result = {"path": name, "cameras": cameras, "objects": {}, "colours": {}, "notes": [name]}
    page.write_page(tmp_path / folder.REJECTED, result | {"summary": name}, {name: ""})
    text = (tmp_path / folder.REJECTED).read_text(encoding="utf-8")
    assert "<img" not in text
    assert "<td>&lt;img src=x&gt;&amp;é</td>" in text
    folder.require_unused(tmp_path)
