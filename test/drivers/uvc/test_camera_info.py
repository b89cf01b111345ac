"""Reading ROS's camera_info files."""

import pytest
import yaml

from robot_io.hal import DeviceError
from robot_io_drivers.uvc.camera_info import read_camera_info

K = [438.783367, 437.302876, 305.593336, 243.738352]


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


def test_a_repeated_key_of_a_cameras_calibration_is_refused(write):
    with pytest.raises(DeviceError, match="a key is there twice"):
        read_camera_info(write("a.yaml", "image_width: 640\nimage_width: 1280\n"), (640, 480))
