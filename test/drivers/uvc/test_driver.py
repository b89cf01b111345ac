import dataclasses

import pytest
import yaml
from paths import ROOT

from robot_io import InputError
from robot_io.conformance import Conformance
from robot_io.hal import DeviceError
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock
from robot_io_drivers.uvc.camera_info import read_camera_info

STATION = "extends: so101\ndevices: {wrist: {size: [160, 120], hardware: {driver: uvc}}}"
K = [438.783367, 437.302876, 305.593336, 243.738352]


@pytest.mark.realtime
class TestUvc(Conformance):
    station = STATION
    device = "wrist"
    tolerance = 2.5

    @pytest.mark.parametrize(
        "fault, cause", [("garbage", "bad_frames"), ("drop", "dropped_frames")]
    )
    def test_losses_are_counted(self, rig, fault, cause):
        before = rig.driver.report(rig.device).lost.get(cause, 0)
        rig.inject(fault, 2)
        rig.until(lambda: rig.driver.report(rig.device).lost.get(cause, 0) > before + 2, cause, 2)

    def test_images_that_queued_during_a_stall_are_skipped(self, rig):
        stalled = []
        emit = rig.driver.connection.emit

        def stall_once(*given):
            if not stalled:
                stalled.append(clock.sleep(0.4))
            emit(*given)

        rig.driver.connection = dataclasses.replace(rig.driver.connection, emit=stall_once)
        rig.until(lambda: rig.driver.report(rig.device).lost.get("late_frames"), "late frames", 3)
        rig.fresh()


@pytest.fixture
def text(data):
    return (data / "camera_info/camera_info.yaml").read_text()


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: f"# Caméra à gauche\n{text}".encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: "%YAML:1.0\n---\n" + text.replace("_matrix:", "_matrix: !!opencv-matrix"),
    ],
)
def test_camera_info_gives_the_raw_images_matrix(write, text, save):
    info, note = read_camera_info(write("a.yaml", save(text)), (640, 480))
    assert (info.intrinsics, note) == (pytest.approx(K), "")
    assert info.distortion[0] == -0.361976


@pytest.mark.parametrize(
    ("model", "terms"),
    [
        ("equidistant", [0.1, 0.2, 0.3, 0.4]),
        ("rational_polynomial", [0.1, 0.2, 0, 0, 0.3, 0.4, 0.5, 0.6]),
    ],
)
def test_camera_info_keeps_its_distortion_model(write, text, model, terms):
    content = yaml.safe_load(text)
    content |= {"distortion_model": model, "distortion_coefficients": {"data": terms}}
    info, _ = read_camera_info(write("a.yaml", yaml.safe_dump(content)), (640, 480))
    assert (info.distortion_model, info.distortion.tolist()) == (model, terms)


def test_camera_info_is_scaled_about_the_corner_of_the_image(write, text):
    info, note = read_camera_info(write("a.yaml", text), (320, 240))
    assert info.intrinsics == pytest.approx([K[0] / 2, K[1] / 2, K[2] / 2 - 0.25, K[3] / 2 - 0.25])
    assert "is for 640x480" in note


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("image_height: 480", "image_height: 360", "another shape"),
        ("image_width: 640", "image_width: 0", "above zero"),
        ("438.783367", "0", "Calibrate the camera again"),
        ("438.783367", "438,783367", "camera_matrix must hold 9"),
        ("438.783367", "nan", "camera_matrix must hold 9"),
        ("plumb_bob", "double_sphere", "Calibrate with plumb_bob"),
        ("plumb_bob", "equidistant", "distortion_coefficients must hold 4"),
        ("camera_matrix", "K", "has no camera_matrix"),
        ("plumb_bob", "[" * 5000, "too deeply nested"),
        ("plumb_bob", "\n" + "- " * 5000, "too deeply nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_camera_info_that_does_not_fit_is_refused(write, text, old, new, message):
    with pytest.raises(DeviceError, match=message):
        read_camera_info(write("a.yaml", text.replace(old, new)), (640, 480))


@pytest.mark.parametrize(
    "devices, message",
    [
        ("wrist: {hardware: {driver: uvc, port: x, exposure: 0.05}}", "at most 0.0333"),
        ("wrist: {hardware: {driver: uvc, port: x, camera_info: b.yaml}}", "no file .*b.yaml"),
        ("wrist: {hardware: {driver: uvc, port: x}}, b: {kind: camera, hardware: wrist}", "share"),
    ],
)
def test_wrong_options_are_found_before_anything_opens(write, devices, message):
    station = write("a.yaml", f"extends: so101\ndevices: {{{devices}}}")
    with pytest.raises(InputError, match=message):
        load_station(str(station), {"": "sim", "wrist": "hardware"})


def test_the_manuals_station(write):
    page = (ROOT / "docs/cameras.md").read_text()
    station = write("a.yaml", page.split("```yaml")[1].split("```")[0])
    loaded = load_station(str(station), {"": "sim", "wrist": "hardware", "top": "hardware"})
    assert {"uvc", "realsense"} < {connection.driver for connection in loaded.connections}
