import math

import pytest
from urdfs import XACRO, inertial, joint, link, load, said, turntable

from robot_io import InputError
from robot_io.station.model.robot import load_robot

MACRO = f"""<?xml version="1.0" encoding="UTF-8"?>
<!-- Größe -- in metres -->
<robot {XACRO}><xacro:macro name="table" params="reach speed:=2">
  {link("base")}{link("plate", inertial())}
  {joint("turn", "base", "plate", lower="${-reach}", upper="${reach}", velocity="${speed}")}
</xacro:macro></robot>"""


@pytest.fixture
def cell(write, monkeypatch):
    """Loads a xacro that includes the macro from another package, with nothing sourced."""
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    write("src/parts/package.xml", "<package><name>table_description</name></package>")
    write("src/parts/urdf/table.xacro", MACRO)

    def cell(body, keys="", include="urdf/table.xacro", name="src/cell/cell.urdf.xacro"):
        included = f'<xacro:include filename="$(find table_description)/{include}"/>'
        return load(write, f'<robot name="r" {XACRO}>{included}{body}</robot>', keys, name=name)

    return cell


def upper(station):
    return station.devices["arm"].limits.upper[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_included_file_works_as_people_save_it(cell, write, encoding):
    write("src/parts/urdf/table.xacro", ("\n" + MACRO).replace("\n", "\r\n").encode(encoding))
    assert upper(cell('<xacro:table reach="1.5"/>', include="URDF\\Table.xacro")) == 1.5


@pytest.mark.parametrize("name", ["src/cell/CELL.XACRO", "src/cell/cell.urdf"])
def test_a_xacro_is_expanded_whatever_its_name(cell, name):
    assert upper(cell('<xacro:table reach="1.5"/>', name=name)) == 1.5


def test_the_prefix_may_be_left_out_as_in_old_files(cell, write):
    write("src/parts/urdf/table.xacro", MACRO.replace("xacro:macro", "macro"))
    assert upper(cell('<property name="far" value="1.5"/><table reach="${far}"/>')) == 1.5


def test_a_macro_may_have_the_name_of_an_element(cell):
    macros = "".join(
        f'<xacro:macro name="{name}" params="a"><{name}/></xacro:macro>'
        for name in ("link", "camera")
    )
    gazebo = '<gazebo><camera/><xacro:camera a="1"/></gazebo>'
    assert upper(cell(f'{macros}{gazebo}<xacro:table reach="1"/>')) == 1


def test_a_description_from_the_network_is_never_expanded(write):
    path = write("a.urdf", turntable(upper="${1 + 1}", more='<xacro:arg name="a" default=""/>'))
    assert load_robot(path).model.joint("turn").range[1] == 2
    with pytest.raises(InputError, match="must be a number"):
        load_robot(path, is_own_file=False)


def test_arguments_come_from_the_station_and_one_that_is_not_read_is_named(cell):
    body = '<xacro:arg name="on" default="false"/>'
    body += '<xacro:if value="$(arg on)"><xacro:table reach="$(arg reach)"/></xacro:if>'
    station = cell(body, "xacro_args: {reach: 0.7, on: true, raech: [1, 2]}")
    assert upper(station) == 0.7
    assert len(station.notes) == 1
    assert 'xacro_args.raech: this is ignored: no such argument is read. Did you mean "reach"' in (
        said(station)
    )


def test_every_missing_argument_is_named(cell):
    body = '<xacro:arg name="speed"/><xacro:table reach="$(arg reach)" speed="$(arg speed)"/>'
    with pytest.raises(InputError, match=r"xacro_args: \{reach: VALUE, speed: VALUE\}"):
        cell(body)


def test_an_argument_may_be_used_above_its_declaration(cell):
    assert upper(cell('<xacro:table reach="$(arg a)"/><xacro:arg name="a" default="1"/>')) == 1


def test_yaml_is_read_with_its_tags_and_an_argument_that_chooses_no_file_is_named(cell, write):
    for kind in ("small", "large"):
        write(f"src/cell/config/{kind}/limits.yaml", "reach: !degrees 90 # °".encode("utf-16"))
    body = """<xacro:arg name="kind" default="choose"/>
      <xacro:property name="file" value="config/$(arg kind)/limits.yaml"/>
      <xacro:table reach="${xacro.load_yaml(file)['reach']}"/>"""
    assert upper(cell(body, "xacro_args: {kind: small}")) == pytest.approx(math.pi / 2)
    with pytest.raises(InputError, match=r'kind is "choose"\. Set it to one of: large, small'):
        cell(body)


def test_a_missing_package_matters_only_if_a_file_of_it_is_opened(cell):
    table = '<xacro:table reach="1"/>'
    assert upper(cell(f"{table}<gazebo><plugin>$(find gone)/a.yaml</plugin></gazebo>")) == 1
    with pytest.raises(InputError, match='it needs the package "gone"'):
        cell(f'{table}<xacro:include filename="$(find gone)/a.xacro"/>')


def test_a_fault_names_the_included_file_and_its_line(cell, write):
    write("src/parts/urdf/table.xacro", MACRO.replace("</xacro:macro>", ""))
    with pytest.raises(InputError, match=r"table\.xacro:6: this is not valid XML"):
        cell("")
