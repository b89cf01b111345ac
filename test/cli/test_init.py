import shlex

import pytest
from click.testing import CliRunner
from manual import example
from urdfs import XACRO, link, robot, turntable

import robot_io
from robot_io import InputError
from robot_io.cli import command
from robot_io.station.resolve.load import load_station

PAGE = "docs/models.md"


@pytest.fixture
def robot_io_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        result = CliRunner().invoke(command, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def test_the_manuals_example_goes_from_a_model_to_an_episode(robot_io_command, write):
    write("arm.urdf.xacro", example(PAGE, "xml")[0])
    first, last = (block.splitlines() for block in example(PAGE, "sh")[:2])
    outputs = [robot_io_command(line.removeprefix("robot-io ")) for line in first]
    assert outputs[0] == example(PAGE, "text")[0]
    assert outputs[1].endswith("is sound.\n")
    write("bench.yaml", example(PAGE, "yaml")[0])
    names = {}
    exec(example(PAGE, "python")[0], names)
    assert "success" in robot_io_command(last[0].removeprefix("robot-io "))
    frames = list(robot_io.read_frames(names["bag"]))
    assert frames[0]["gripper"].position[0] > 0.02 > 0.001 > frames[-1]["gripper"].position[0]
    assert frames[-1]["front"].image.std() > 0


def test_nothing_is_overwritten(robot_io_command, write):
    write("a.urdf", turntable())
    mine = write("station.yaml", "# mine")
    with pytest.raises(InputError, match="exists, and is not overwritten"):
        robot_io_command("init a.urdf")
    assert mine.read_text() == "# mine"


def test_arguments_and_the_models_path_hold_from_another_folder(robot_io_command, write):
    write(
        "mes modèles/a: #1.xacro",
        turntable(upper="$(arg reach)").replace("name=", f"{XACRO} name=", 1),
    )
    with pytest.raises(InputError, match="reach:=VALUE"):
        robot_io_command("init 'mes modèles/a: #1.xacro'")
    robot_io_command("init 'mes modèles/a: #1.xacro' reach:=1e-1 --out new/a.yaml")
    assert load_station("new/a.yaml").devices["arm"].limits.upper == (0.1,)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("a.urfd", r'^there is no file .* Did you mean "a\.urdf"'),
        ("a.urdf reach=1", "NAME:=VALUE"),
        ("a.urdf a:=1 a:=2", "given twice"),
        ("table.urdf", "no named joint"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(robot_io_command, write, tmp_path, words, expected):
    write("a.urdf", turntable())
    write("table.urdf", robot(link("top")))
    with pytest.raises(InputError, match=expected):
        robot_io_command(f"init {words}")
    assert not (tmp_path / "station.yaml").exists()
