"""What robot_io's first release stored, made with its own code. Its bag is with the recordings'."""

import json
import shutil

import numpy as np
import pytest
from bags import lockstep
from paths import ROOT
from stored_datasets import columns

from robot_io.sim2real.sysid.fit_folder import FitFolder
from robot_io.station.resolve.load import load_station
from robot_io_drivers.common.servo.calibration import read_calibration
from robot_io_drivers.uvc.camera_info import read_camera_info


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "test/formats/version_1", tmp_path / "stored")


def test_a_station_with_what_latency_wrote_into_it(stored):
    (arm,) = load_station(str(stored / "worn.yaml")).devices.values()
    assert (arm.joints, arm.limits.velocity, arm.actuation_latency) == (("pan",), (3,), 0.065)
    assert (arm.dynamics.delay, arm.dynamics.joints[0].kp_scale) == (0.04, 0.7)


@pytest.mark.parametrize("policy", ["policy.yaml", "packed.onnx"])
def test_a_manifest_and_a_packed_policy(stored, policy):
    with lockstep(stored / "station.yaml", policy=stored / policy) as robot:
        robot.sleep(1.5)
        # Its action is 0.2 plus half the position.
        assert robot.observe()["arm"].position == pytest.approx([0.4], abs=0.01)


def test_the_calibrations_of_a_servo_and_a_lens(stored):
    motor = read_calibration(stored / "servos.json")["pan"]
    ticks = (motor.homing_offset, motor.range_min, motor.range_max, motor.zero)
    assert (motor.id, ticks) == (1, (-35, 1024, 3072, 2050))
    lens, _ = read_camera_info(stored / "lens.yaml", (640, 480))
    assert lens.intrinsics.tolist() == [610.5, 611.25, 320.5, 239.5]
    assert lens.distortion.tolist() == [0.05, -0.1, 0, 0, 0]


def test_a_fit_with_its_recordings_and_its_stations(stored):
    folder = FitFolder(stored / "fit")
    (recording,) = folder.recordings()
    assert recording.fingerprint == "708e9617f4b2ef44"
    assert recording.span[0] < recording.held_out_from < recording.span[1]
    fitted, hybrid, randomised = (
        load_station(str(stored / f"fit/{name}.yaml"))
        for name in ("station", "hybrid", "randomised")
    )
    assert fitted.devices["arm"].dynamics == folder.last["arm"]
    assert folder.last["arm"].delay == pytest.approx(0.04, abs=0.02)
    assert (
        hybrid.devices["arm"].dynamics.residual == (stored / "fit/arm_residual.onnx").read_bytes()
    )
    assert randomised.imperfections


def test_an_evaluation_is_compared_and_continued(stored, cli):
    folder = stored / "evaluation"
    assert cli("compare", f"{folder}:nominal", f"{folder}:late").count("3/3") == 2
    before = (folder / "trials.jsonl").read_text().splitlines()
    cli("evaluate", stored / "task.yaml", "--out", folder, "--trials", 4, "--workers", 1)
    after = (folder / "trials.jsonl").read_text().splitlines()
    assert after[:6] == before and len(after) == 8


def test_a_dataset_is_read_and_appended_to(stored, cli):
    dataset = stored / "dataset"
    bag = ROOT / "test/recording/formats/version_1"
    cli("export", "lerobot", bag, "--out", dataset, "--append")
    episodes = cli("inspect", dataset, "--json")["episodes"]
    shown = [(episode["task"], episode["frames"], episode["verdict"]) for episode in episodes]
    assert shown == [("Turn back", 10, "good"), ("Turn", 7, "good")]
    actions = np.concatenate([columns(dataset, file)["action"] for file in (0, 1)])
    assert actions == pytest.approx([-0.1] * 10 + [0.1] * 7)
    statistics = json.loads((dataset / "meta/stats.json").read_text())
    assert statistics["action"]["mean"] == pytest.approx([actions.mean()])
    assert statistics["observation.images.wrist"]["count"] == [17]
