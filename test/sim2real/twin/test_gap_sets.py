import json
import shutil

import numpy as np
import pytest
import slider
from bags import lockstep
from foreign_bags import ForeignBag
from stored_datasets import write_dataset


def differing(result):
    return {
        f"{device} {field}"
        for device, fields in result["sensors"].items()
        for field, found in fields.items()
        if found["differs"]
    }


def record(station, folder, seed):
    random = np.random.default_rng(seed)
    with lockstep(station, record=folder, seed=seed) as robot:
        for _ in range(5):
            robot.start_episode()
            robot.command("rail", position=random.uniform(-0.1, 0.1, 1), period=0.1)
            robot.sleep(0.1)
            robot.stop_episode()
    return folder


def test_it_names_the_sensor_of_our_bags_that_is_biased(write, tmp_path, cli):
    plain = record(slider.station(write), tmp_path / "<b>plain", 0)
    bias = "imperfections: {devices: {puck: {bias: {position: 0.02}}}}"
    biased = record(slider.station(write, bias), tmp_path / "biased", 1)
    result = cli("gap", plain, biased, "--json", "--html", tmp_path / "gap.html")
    assert set(result["sensors"]) == {"rail", "imu", "puck"}
    assert differing(result) == {"puck position"}
    found = result["sensors"]["puck"]["position"]
    assert found["accuracy"] == 1
    assert found["shift"]["mean"] == pytest.approx(0.02, abs=1e-3)
    page = (tmp_path / "gap.html").read_text()
    assert "these differ: puck position" in page
    assert "&lt;b&gt;plain" in page


def film(folder, seed, noise=0, depth=1000, episodes=6):
    """Another tool's bags."""
    random = np.random.default_rng(seed)
    for index in range(episodes):
        with ForeignBag(folder / str(index)) as bag:
            bag.states(end=0.2)
            for time in (0.0, 0.1, 0.2):
                pixels = random.normal(random.uniform(60, 200), noise, (48, 64, 3))
                bag.image("/top/color/image_raw", time, pixels.clip(0, 255).astype("u1"), "rgb8")
                far = np.full((48, 64), depth + random.integers(20), "u2")
                bag.image("/top/aligned_depth_to_color/image_raw", time, far, "16UC1")
    return folder


@pytest.mark.long
def test_a_cameras_noise_and_depth_are_told_from_its_colours(tmp_path, cli):
    clean = film(tmp_path / "clean", 0)
    result = cli("gap", clean, film(tmp_path / "noisy", 1, noise=6, depth=1100), "--json")
    assert set(result["sensors"]["top"]) == {"image", "detail", "depth"}
    assert differing(result) == {"top detail", "top depth"}
    assert result["sensors"]["top"]["depth"]["shift"]["mean"] == pytest.approx(0.1, abs=0.02)


def logs(folder, count, offset=0.0):
    folder.mkdir()
    for index in range(count):
        rows = [f"{t},0,{offset + 0.01 * np.sin(9 * t + index)}" for t in np.arange(30) / 50]
        (folder / f"{index}.csv").write_text("\n".join(["time,x_target,x_position", *rows]))
    return folder


def test_it_says_when_no_gap_could_be_found(write, tmp_path, cli):
    station = ("--station", slider.station(write))
    far = logs(tmp_path / "far", 3, 0.5)
    text = cli("gap", logs(tmp_path / "three", 3), far, *station)
    assert "3 and 3 episodes are too few: p can't fall below 0.1" in text
    assert "differ" not in text
    assert "these differ: rail position" in cli("gap", logs(tmp_path / "four", 4), far, *station)


def test_a_dataset_is_compared_with_logs_in_what_both_have(write, tmp_path, cli):
    rows = [np.full((12, 1), 0.3 + index / 100) for index in range(3)]
    dataset = write_dataset(tmp_path / "d", "v3.0", ["x.pos"], [(r, r) for r in rows])
    near = logs(tmp_path / "near", 4)
    assert "give --station" in cli("gap", near, dataset, status=2)
    result = cli("gap", near, dataset, "--station", slider.station(write), "--json")
    shift = result["sensors"]["rail"]["position"]["shift"]
    assert shift == {"axis": "x", "mean": pytest.approx(0.31, abs=0.01), "unit": "rad or m"}
    assert f"Left out: top image, which {near}/0.csv lacks." in result["notes"]


def test_datasets_without_a_station_are_not_said_to_be_in_radians(tmp_path, cli):
    datasets = []
    for degrees in (10, 40):
        rows = [np.full((12, 1), degrees + index / 10) for index in range(2)]
        episodes = [(r, r) for r in rows]
        datasets.append(write_dataset(tmp_path / str(degrees), "v3.0", ["x.pos"], episodes))
    sensors = cli("gap", *datasets, "--json")["sensors"].values()
    (shift,) = (fields["position"]["shift"] for fields in sensors if "position" in fields)
    assert (shift["mean"], shift["unit"]) == (pytest.approx(30), "as stored")


def test_a_joint_that_reads_nan_is_left_out_with_a_note(tmp_path, cli):
    datasets = []
    for name, value in (("sound", 0.0), ("broken", np.nan)):
        rows = [np.tile([index / 10, value], (12, 1)) for index in range(2)]
        episodes = [(r, r) for r in rows]
        datasets.append(write_dataset(tmp_path / name, "v3.0", ["x.pos", "y.pos"], episodes))
    (note,) = (n for n in cli("gap", *datasets, "--json")["notes"] if n.startswith("Left out"))
    assert note.startswith(f"Left out: robot position, which {datasets[1]}")


def test_two_robots_are_refused_with_one_of_their_differences(tmp_path, cli):
    folders = [tmp_path / "so101", tmp_path / "ur5e"]
    for folder in folders:
        station = tmp_path / f"{folder.name}.yaml"
        devices = "{wrist: null, wrist_ft: null, gripper: null}"
        station.write_text(f"extends: {folder.name}\ndevices: {devices}")
        with lockstep(station, record=folder) as robot:
            for _ in range(2):
                robot.start_episode()
                robot.sleep(0.05)
                robot.stop_episode()
    error = cli("gap", *folders, status=2)
    assert error.count("lacks") == 1 and "lacks arm position of shoulder_pan." in error


def test_what_cannot_be_compared_is_refused(write, tmp_path, cli):
    station = ("--station", slider.station(write))
    near = logs(tmp_path / "near", 2)
    far = logs(tmp_path / "far", 2)
    for words, expected in (
        ((near, far / "0.csv", *station), "is one episode"),
        ((near, tmp_path / "absent", *station), "no such folder"),
        ((near, tmp_path, *station), "is in both sets"),
        ((near, far), "with --station"),
        ((near, far, *station, "--episode", 1), "--episode"),
        ((near, far, *station, "--units", "si"), "--units"),
    ):
        assert expected in cli("gap", *words, status=2)


def test_a_real_servos_logs_differ_by_their_motion_and_not_by_their_gain(data, tmp_path, cli):
    for file in (data / "sysid_bam/xl330").iterdir():
        log = json.loads(file.read_text())
        for name in (f"gain_{log['kp'] > 300}", f"drop_{'drop' in log['trajectory']}"):
            (tmp_path / name).mkdir(exist_ok=True)
            shutil.copy(file, tmp_path / name)
    assert not differing(cli("gap", tmp_path / "gain_True", tmp_path / "gain_False", "--json"))
    drops = cli("gap", tmp_path / "drop_True", tmp_path / "drop_False", "--json")
    assert differing(drops) == {"servo position"}
