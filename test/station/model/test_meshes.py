import numpy as np
import pytest
import trimesh
from urdfs import corners, inertial, load, mesh, said, turntable

from robot_io.station.model.meshes import MOST_VISUAL_FACES

BRICK = trimesh.creation.box(bounds=[[0, 0, 0], [0.1, 0.2, 0.3]])
CORNERS = [0, 0, 0, 0.1, 0.2, 0.3]


def exported(kind, **options):
    data = BRICK.export(file_type=kind, **options)
    return data.encode() if isinstance(data, str) else data


def collada(unit=1, up="Z_UP", transform="", material="red"):
    points = " ".join(map(str, (BRICK.vertices / unit).ravel()))
    indices = " ".join(f"{index} 0" for index in BRICK.faces.ravel())
    source = """<source id="{0}"><float_array id="{0}s" count="{2}">{1}</float_array>
      <technique_common><accessor source="#{0}s" count="{3}" stride="3"><param name="X"/>
      <param name="Y"/><param name="Z"/></accessor></technique_common></source>"""
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
  <asset><unit name="é" meter="{unit}"/><up_axis>{up}</up_axis></asset>
  <library_effects><effect id="paint"><profile_COMMON><technique sid="a"><phong>
    <diffuse><color>1 0 0 1</color></diffuse></phong></technique></profile_COMMON></effect>
  </library_effects>
  <library_materials><material id="red"><instance_effect url="#paint"/></material>
  </library_materials>
  <library_geometries><geometry id="brick"><mesh>
    {source.format("point", points, 24, 8)}{source.format("normal", "0 0 1", 3, 1)}
    <vertices id="corner"><input semantic="POSITION" source="#point"/></vertices>
    <triangles count="12" material="m"><input semantic="VERTEX" source="#corner" offset="0"/>
      <input semantic="NORMAL" source="#normal" offset="1"/><p>{indices}</p></triangles>
  </mesh></geometry></library_geometries>
  <library_visual_scenes><visual_scene id="scene"><node>{transform}
    <instance_geometry url="#brick"><bind_material><technique_common>
      <instance_material symbol="m" target="#{material}"/>
    </technique_common></bind_material></instance_geometry></node></visual_scene>
  </library_visual_scenes>
  <scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>"""


ASCII_STL = exported("stl_ascii").decode()
FILES = {
    "binary.stl": exported("stl"),
    "says solid.STL": b"solid" + exported("stl")[5:] + b"\0\0",
    "no count.stl": exported("stl")[:80] + bytes(4) + exported("stl")[84:],
    "ascii.stl": ASCII_STL,
    "capitals.stl": ASCII_STL.upper().replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16.stl": ASCII_STL.encode("utf-16"),
    "brick.obj": exported("obj"),
    "windows.OBJ": "# pièce\nmtllib gone.mtl\n".encode("cp1252") + exported("obj"),
    "binary.ply": exported("ply"),
    "ascii.ply": b"\xef\xbb\xbf" + exported("ply", encoding="ascii").replace(b"\n", b"\r\n"),
    "brick.glb": exported("glb"),
    "brick.gltf": BRICK.scene().export(file_type="gltf", embed_buffers=True)["model.gltf"],
    "metres.dae": collada(),
    "inches.DAE": collada(unit=0.0254).encode("cp1252"),
    "y is up.dae": collada(up="Y_UP").encode("utf-16"),
    "lost material.dae": collada(unit=0.001, material="gone"),
    "leftovers.dae": collada() + "\0\0</node></COLLADA>",
}


def shaped(write, *shapes):
    return load(write, turntable(inertial(), *shapes))


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_shape(write, name):
    write(name, FILES[name])
    station = shaped(write, mesh(name))
    assert station.notes == ()
    assert corners(station.model(), 0) == pytest.approx(CORNERS, abs=1e-6)


@pytest.mark.parametrize(
    ("scale", "expected"),
    [("2", [0, 0, 0, 0.2, 0.4, 0.6]), ("-1 0.5 1", [-0.1, 0, 0, 0, 0.1, 0.3])],
)
def test_a_scale_may_mirror_and_the_mass_follows_the_shape(write, scale, expected):
    write("a.stl", ASCII_STL)
    model = load(write, turntable(mesh("a.stl", scale))).model()
    assert corners(model, 0) == pytest.approx(expected, abs=1e-6)
    volume = np.prod(np.subtract(expected[3:], expected[:3]))
    assert model.body("plate").mass == pytest.approx(1000 * volume)


def test_a_visual_mesh_has_its_nodes_place_and_its_colour_and_hides_the_collision_shape(write):
    write("a.dae", collada(unit=0.001, transform="<translate>1000 0 0</translate>"))
    model = shaped(write, mesh("a.dae", tag="visual"), mesh("a.dae")).model()
    assert corners(model, 0) == pytest.approx([1, 0, 0, 1.1, 0.2, 0.3], abs=1e-6)
    assert model.geom_rgba[0].tolist() == [1, 0, 0, 1]
    assert (model.geom_contype.tolist(), model.geom_group.tolist()) == ([0, 1], [1, 3])


def test_a_flat_mesh_is_solid(write):
    write("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    model = shaped(write, mesh("a.obj"), mesh("a.obj", tag="visual")).model()
    assert corners(model, 0) == pytest.approx([0, 0, 0, 1, 1, 0], abs=1e-4)


def test_a_fine_visual_mesh_is_coarsened_and_keeps_its_size(write):
    ball = trimesh.creation.uv_sphere(0.1, count=(80, 80))
    assert len(ball.faces) > MOST_VISUAL_FACES
    write("a.stl", ball.export(file_type="stl"))
    model = shaped(write, mesh("a.stl", tag="visual")).model()
    assert MOST_VISUAL_FACES / 4 < model.nmeshface <= MOST_VISUAL_FACES
    assert corners(model, 0) == pytest.approx([-0.1] * 3 + [0.1] * 3, abs=0.002)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.stl", exported("stl")[:300], "no triangles"),
        ("a.stl", "", "no triangles"),
        ("a.dae", collada()[:900], "it is damaged"),
        ("a.step", "ISO-10303-21;", "its format is none of"),
    ],
)
def test_a_mesh_that_cannot_be_read_is_named_with_the_cause(write, name, content, cause):
    write(name, content)
    notes = said(shaped(write, mesh(name)))
    assert cause in notes
    assert "no collision avoidance" in notes


def test_a_visual_that_is_hidden_by_a_scale_of_zero_is_left_out(write):
    write("brick.stl", exported("stl"))
    assert (
        load(write, turntable(inertial(), mesh("brick.stl", "0 0 0", "visual"))).model().ngeom == 0
    )
