"""`robot-io align`, on bags from a world that the station lacks."""

import json
import math
import shlex

import numpy as np
import pytest
import yaml
from align_scenes import WRIST, case, displaced, error_of, record, write_station
from click.testing import CliRunner
from manual import example
from processes import run

import robot_io
from robot_io.cli.align import align
from robot_io.errors import InputError
from robot_io.station.resolve.load import load_station

FRONT = {"link": "world", "xyz": [0.5, 0.25, 0.3], "rpy": [0.02, 0.5, -2.55]}
SMALL = {"size": [400, 300]}
CUBE = {"pos": [0.26, 0.04, 0.018], "yaw": 0.4, "size": [0.018] * 3, "rgba": [0.15, 0.3, 0.8, 1]}


def invoke(*words):
    result = CliRunner().invoke(align, [*map(str, words), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def is_right(mount, truth):
    distance, angle = error_of(mount, truth)
    return distance < 3 and angle < 0.5


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    cameras = {"front": {"mount": FRONT, "depth": True, **SMALL}}
    return record(tmp_path_factory.mktemp("bag"), cameras, np.random.default_rng(1), 4, cube=CUBE)


@pytest.fixture
def station(tmp_path):
    mount = displaced(FRONT, np.random.default_rng(2))
    return write_station(tmp_path / "desk.yaml", {"front": {"mount": mount, **SMALL}})


def test_the_camera_and_the_cube_are_found_and_the_station_launches(bag, station, tmp_path):
    out = tmp_path / "fit"
    status, result = invoke(bag, "--station", station, "--out", out)
    assert status == 0, result
    written = yaml.safe_load((out / "station.yaml").read_text())
    assert is_right(written["devices"]["front"]["mount"], FRONT)
    depth = result["cameras"]["front"]["depth_error"]
    assert depth["after"] < 0.003 < depth["before"]
    model = load_station(str(out / "station.yaml")).model()
    assert model.body("cube").pos == pytest.approx(CUBE["pos"], abs=0.002)
    assert model.geom("cube").size == pytest.approx(CUBE["size"], abs=0.001)
    w, _, _, z = model.body("cube").quat
    assert math.remainder(2 * math.atan2(z, w) - 0.4, math.pi / 2) == pytest.approx(0, abs=0.04)
    assert model.geom("cube").rgba == pytest.approx(CUBE["rgba"], abs=0.2)
    assert model.geom("table").size == pytest.approx([0.6, 0.6, 0.025])
    assert (out / "report.html").read_text().count("data:image/jpeg") == 6
    with robot_io.start(str(out / "station.yaml"), clock="lockstep") as robot:
        assert robot.observe()["front"].position == pytest.approx(FRONT["xyz"], abs=0.003)
    with pytest.raises(InputError, match=r"already has a station\.yaml"):
        invoke(bag, "--station", station, "--out", out)


@pytest.mark.long
def test_a_camera_that_is_out_of_reach_is_not_found_and_no_fit_is_written(bag, tmp_path):
    mount = FRONT | {"xyz": [0.5, -0.25, 0.3], "rpy": [0, 0.5, 2.55]}
    station = write_station(tmp_path / "desk.yaml", {"front": {"mount": mount, **SMALL}})
    status, result = invoke(bag, "--station", station, "--out", tmp_path / "fit")
    assert status == 1
    assert result["cameras"]["front"]["status"] == "not found"
    assert result["cameras"]["front"]["mount"] is None
    assert [file.name for file in (tmp_path / "fit").iterdir()] == ["rejected.html"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "either --out"),
        ("--check --out OUT", "either --out"),
        ("--check --tolerance nan 1", "--tolerance"),
        ("--check --object cube", "only with --out"),
        ("--out OUT --html a.html", "--html"),
        ("--check --camera frnt", 'Did you mean "front"'),
        ("--check --station so101", "no images of wrist. Its cameras are: front"),
    ],
)
def test_bad_input_is_named(bag, tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        invoke(bag, *(tmp_path / "fit" if word == "OUT" else word for word in words.split()))
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_a_station_that_is_right_gets_no_fit(bag, tmp_path):
    status, result = invoke(bag, "--out", tmp_path / "fit")
    assert status == 1
    for group in ("cameras", "objects", "colours"):
        assert {each["status"] for each in result[group].values()} == {"no better"}
    assert [file.name for file in (tmp_path / "fit").iterdir()] == ["rejected.html"]


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_a_bump_is_told_from_a_change_of_light_and_clutter(tmp_path):
    bumped = displaced(WRIST, np.random.default_rng(0), 0.002, 1)
    data, same, moved = (
        record(tmp_path / str(seed), {"wrist": {"mount": mount}}, np.random.default_rng(seed))
        for seed, mount in enumerate((WRIST, WRIST, bumped))
    )
    mount = displaced(WRIST, np.random.default_rng(1), 0.02, 2)
    station = write_station(tmp_path / "rough.yaml", {"wrist": {"mount": mount}})
    assert invoke(same, "--since", data, "--station", station)[0] == 0
    page = tmp_path / "bump.html"
    status, result = invoke(moved, "--since", data, "--station", station, "--html", page)
    assert status == 1
    assert math.degrees(result["cameras"]["wrist"]["change"]["angle"]) == pytest.approx(1, abs=0.2)
    assert "Moved: wrist." in page.read_text()


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_images_of_the_real_shape_need_the_makers_meshes(data, tmp_path):
    meshes = data / "urdf_so101/so101_new_calib.xml"
    found = 0
    for seed in range(4):
        folder = tmp_path / str(seed)
        bag, station, truth = case(folder, "front", seed, meshes=meshes)
        given = (bag, "--station", station, "--meshes")
        boxes = invoke(*given, "own", "--out", folder / "boxes")[1]["cameras"]["front"]
        assert boxes["status"] == "not found"
        camera = invoke(*given, meshes, "--out", folder / "fit")[1]["cameras"]["front"]
        if camera["status"] != "not found":
            print("Error in mm and degrees:", error_of(camera["mount"], truth))
            assert is_right(camera["mount"], truth)
            found += 1
    assert found >= 2


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_the_manuals_example(write, tmp_path):
    for name, text in zip(("desk", "bumped"), example("docs/align.md", "yaml"), strict=True):
        write(f"{name}.yaml", text)
    *commands, last = (
        shlex.split(line, True) for line in example("docs/align.md", "sh")[1].splitlines()
    )
    commands.append([*last, "clock:=lockstep", "duration:=1"])
    results = [run(*words[1:], cwd=tmp_path) for words in commands]
    assert [result.returncode for result in results] == [0, 1, 0, 0, 0], results
    assert "Moved: front." in results[1].stdout
    assert "In place: front." in results[3].stdout
