import pytest
import trimesh
from urdfs import corners, load, said


def test_what_mujoco_refuses_of_meshes_and_inertias_is_mended(write):
    brick = trimesh.creation.box(bounds=[[0, 0, 0], [0.1, 0.2, 0.3]])
    write("assets/text.stl", brick.export(file_type="stl_ascii"))
    write("assets/Binary.STL", brick.export(file_type="stl"))
    model = """<mujoco><compiler meshdir="assets"/>
      <asset><mesh file="text.stl" scale="2 1 1"/><mesh file="binary.stl"/></asset>
      <worldbody><body name="plate"><joint name="turn"/>
        <inertial pos="0 0 0" mass="1" diaginertia="1 1 4"/>
        <geom type="mesh" mesh="text"/><geom type="mesh" mesh="binary"/>
      </body></worldbody></mujoco>"""
    station = load(write, model, name="robot.xml")
    compiled = station.model()
    assert corners(compiled, 0) == pytest.approx([0, 0, 0, 0.2, 0.2, 0.3], abs=1e-6)
    assert corners(compiled, 1) == pytest.approx([0, 0, 0, 0.1, 0.2, 0.3], abs=1e-6)
    assert compiled.body("plate").inertia.tolist() == [2, 2, 2]
    assert "a ball's: plate" in said(station)
