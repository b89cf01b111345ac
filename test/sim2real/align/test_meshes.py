"""Which shapes the robot is drawn in."""

import pytest

from robot_io.errors import InputError
from robot_io.sim2real.align.meshes import makers_meshes
from robot_io.sim2real.align.posed import PosedTwin
from robot_io.station.resolve.files import config_folder
from robot_io.station.resolve.load import load_station


def test_real_images_are_never_fitted_to_a_built_in_models_boxes_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    twin = PosedTwin(load_station("so101"), ())
    assert makers_meshes(twin, None, is_rendered=True) == ({}, [])
    assert makers_meshes(twin, "own", is_rendered=False) == ({}, [])
    with pytest.raises(InputError, match="not the robot's outline"):
        makers_meshes(twin, None, is_rendered=False)
    with pytest.raises(InputError, match="does not have this robot's joints"):
        makers_meshes(twin, str(config_folder() / "models/ur5e.xml"), is_rendered=False)
    with pytest.raises(InputError, match=r"^--meshes: .*lost\.urdf"):
        makers_meshes(twin, "lost.urdf", is_rendered=False)


@pytest.mark.long
def test_menageries_meshes_are_taken_for_real_images(data, tmp_path, monkeypatch):
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    (tmp_path / "robotstudio_so101").symlink_to(data / "urdf_so101")
    shapes, notes = makers_meshes(PosedTwin(load_station("so101"), ()), None, is_rendered=False)
    assert len(shapes) == 7
    assert notes == ["The robot is drawn with the meshes of menagerie:robotstudio_so101."]
