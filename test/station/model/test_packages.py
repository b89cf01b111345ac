import pytest

from robot_io.station.model.packages import Packages


@pytest.fixture
def packages(write, monkeypatch):
    """Those around a model in a workspace, where no folder has its package's name."""
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)
    for folder, name in [("ws/src/cell/main", "cell"), ("ws/src/maker/arms/one", "arm")]:
        text = f"<package><!-- <name>old</name> --><name>\r\n{name}</name></package>"
        write(f"{folder}/package.xml", text.encode("utf-8-sig"))
        write(f"{folder}/meshes/Link 1.STL", "")
    return Packages(write("ws/src/cell/main/urdf/robot.urdf", ""))


@pytest.mark.parametrize(
    ("address", "folder"),
    [
        ("package://cell/meshes/Link 1.STL", "cell/main"),
        ("package://arm/meshes/Link 1.STL", "maker/arms/one"),
        ("package://arm/Meshes/link%201.stl", "maker/arms/one"),
        ("package://arm\\meshes\\Link 1.STL", "maker/arms/one"),
        ("model://arm/meshes/Link 1.STL", "maker/arms/one"),
        ("package://what_the_exporter_wrote/meshes/Link 1.STL", "cell/main"),
        ("..\\meshes\\link 1.stl", "cell/main"),
        ("file://$(find arm)/meshes/Link 1.STL", "maker/arms/one"),
        ("meshes/Link 1.STL", "cell/main"),
        ("file:///opt/gone/install/cell/share/cell/meshes/Link 1.STL", "cell/main"),
    ],
)
def test_a_file_is_found_with_nothing_built(packages, tmp_path, address, folder):
    assert packages.file(address).resolve() == tmp_path / f"ws/src/{folder}/meshes/Link 1.STL"


def test_a_package_that_lacks_a_file_does_not_get_anothers(packages, write):
    write("ws/src/cell/main/meshes/base.stl", "")
    assert packages.file("package://arm/meshes/base.stl") is None


def test_the_models_own_package_comes_first_and_then_what_is_sourced(packages, write, monkeypatch):
    installed = [write(f"install/share/{name}/package.xml", "").parent for name in ("cell", "arm")]
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(installed[0].parents[1]))
    assert packages.folder("cell").name == "main"
    assert packages.folder("arm") == installed[1]


def test_no_package_is_taken_from_a_folder_that_all_users_share(write, tmp_path):
    write("shared/theirs/package.xml", "<package><name>theirs</name></package>")
    model = write("shared/mine/robot.xacro", "")
    assert Packages(model).folder("theirs")
    (tmp_path / "shared").chmod(0o1777)
    assert Packages(model).folder("theirs") is None
