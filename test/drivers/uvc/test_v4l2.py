"""The path that only a real webcam takes, with the kernel played by fake_v4l2.c."""

import io
import os
import re
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from kernel_headers import assert_kernel_has
from paths import SUPPORT
from processes import wait_for

from robot_io.bringup.scan import cameras
from robot_io.hal import Connection, Device, DeviceError, Image
from robot_io_drivers.uvc import v4l2
from robot_io_drivers.uvc.driver import UvcDriver, UvcOptions

COLOUR = (230, 40, 10)
BY_PATH = "v4l/by-path/pci-0000:00:14.0-usb-0:{}:1.0-video-index{}"


@pytest.mark.realtime
def test_with_a_fake_kernel(tmp_path):
    library = tmp_path / "fake_v4l2.so"
    source = SUPPORT / "fake_v4l2.c"
    build = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", source, "-o", library, "-ldl"]
    subprocess.run(build, check=True)
    command = [sys.executable, "-m", "pytest", "-q", "-o", "python_functions=preloaded_", __file__]
    environment = {**os.environ, "LD_PRELOAD": str(library)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def jpeg(colour=COLOUR):
    """As webcams send it: 4:2:2, without Huffman tables, and padded."""
    file = io.BytesIO()
    PIL.Image.new("RGB", (64, 48), colour).save(file, "jpeg", subsampling=1)
    data = file.getvalue()
    return data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :] + bytes(100)


def plug(dev, index, socket, content, node=0):
    (dev / f"video{index}").write_bytes(content)
    link = dev / BY_PATH.format(socket, node)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(f"../../video{index}")


@pytest.fixture
def start(tmp_path):
    drivers = []

    def start(size=(64, 48), rate=30, **options):
        device = Device(name="a", kind="camera", rate=rate, size=size)
        samples = []
        connection = Connection(
            devices=(device,),
            options={"a": UvcOptions(port=tmp_path / "video0", allow_repeats=True, **options)},
            emit=lambda _, sample: isinstance(sample, Image) and samples.append(sample),
            model=None,
        )
        drivers.append(UvcDriver(connection))
        drivers[-1].open()
        return drivers[-1], samples

    plug(tmp_path, 0, 1, jpeg())
    yield start
    for driver in drivers:
        driver.close()


def preloaded_format_stamps_and_controls(start, capfd):
    driver, samples = start(rate=25, exposure=0.008, white_balance=4600, focus=30)
    wait_for(lambda: len(samples) > 4)
    assert driver.identify(driver.device)[0].model == "Desk <cam>/1"
    driver.close()
    said = capfd.readouterr().out
    assert re.findall("asked (.*)", said) == ["MJPG 64x48", "1/25 s"]
    assert re.findall("set (.*)", said) == [
        *("EXPOSURE_AUTO_PRIORITY 0", "EXPOSURE_AUTO 1", "EXPOSURE_ABSOLUTE 80"),
        *("AUTO_WHITE_BALANCE 0", "WHITE_BALANCE_TEMPERATURE 4600"),
        *("FOCUS_AUTO 0", "FOCUS_ABSOLUTE 30"),
    ]
    assert {s.stamp for s in samples} < {1000 * int(s) for s in re.findall("stamp (.*)", said)}
    assert np.abs(samples[-1].image - np.array(COLOUR)).max() <= 3
    report = driver.report(driver.device)
    assert report.lost["bad_frames"] and "offers 30 Hz" in report.warning


@pytest.mark.parametrize(
    "options, message",
    [
        ({"size": (640, 480)}, r"does not offer 640x480. Its nearest is `size: \[64, 48\]`"),
        ({"format": "yuyv422"}, "does not offer yuyv422. Use `format: mjpeg`"),
        ({"exposure": 0.03}, "takes `exposure` from 0.0003 to 0.025, not 0.03"),
        ({"gain": 5}, "can't lock `gain`: it has no such control"),
    ],
)
def preloaded_what_it_cannot_do_is_refused(start, options, message):
    with pytest.raises(DeviceError, match=message):
        start(**options)


def preloaded_it_is_found_by_its_socket_when_another_takes_its_index(start, tmp_path, capfd):
    _, samples = start(exposure=0.01)
    (tmp_path / BY_PATH.format(1, 0)).unlink()
    (tmp_path / "video0").unlink()
    plug(tmp_path, 0, 2, jpeg((0, 0, 255)))
    plug(tmp_path, 2, 1, jpeg((0, 255, 0)))
    wait_for(lambda: samples[-1].image[0, 0, 1] > 250)
    assert not any(sample.image[0, 0, 2] > 250 for sample in samples)
    assert capfd.readouterr().out.count("EXPOSURE_ABSOLUTE 100") == 2


def preloaded_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "DEV", tmp_path)
    monkeypatch.setattr(cameras, "_SETTLING", 0)
    monkeypatch.setattr(cameras, "_realsenses", list)
    plug(tmp_path, 2, 1, jpeg())
    plug(tmp_path, 3, 1, b"", node=1)
    plug(tmp_path, 10, 2, bytes([96, 87, 96, 214]) * (32 * 48))
    found = cameras.find_cameras()
    assert [camera.options for camera in found] == [
        {"driver": "uvc", "port": str(tmp_path / BY_PATH.format(1, 0))},
        {"driver": "uvc", "port": str(tmp_path / BY_PATH.format(2, 0)), "format": "yuyv422"},
    ]
    assert (found[0].name, found[0].problem) == ("Desk <cam>/1", "")
    paths = [cameras.save_image(camera, tmp_path / "new") for camera in [*found, found[0]]]
    assert paths[0].name == "uvc-pci-0000-00-14.0-usb-0-1-1.0-video-index0.png"
    assert len(set(paths)) == 3
    for path in paths:
        pixels = np.asarray(PIL.Image.open(path))
        assert np.abs(pixels[:48, :64] - np.array(COLOUR)).max() <= 3
        assert (pixels[48:] > 200).any(), "it has no label"


def test_our_numbers_and_layouts_are_those_of_the_kernels_headers(tmp_path):
    exposure, gain, white_balance, focus = v4l2._LOCKS.values()
    ours = {
        "VIDIOC_QUERYCAP": v4l2._QUERYCAP,
        "VIDIOC_ENUM_FMT": v4l2._ENUM_FMT,
        "VIDIOC_QUERYCTRL": v4l2._QUERYCTRL,
        "VIDIOC_S_CTRL": v4l2._S_CTRL,
        "sizeof(struct v4l2_capability)": v4l2._CAPABILITY.size,
        "sizeof(struct v4l2_fmtdesc)": v4l2._FORMAT.size,
        "sizeof(struct v4l2_queryctrl)": v4l2._RANGE.size,
        "sizeof(struct v4l2_control)": v4l2._CONTROL.size,
        "V4L2_CID_EXPOSURE_AUTO_PRIORITY": v4l2._EXPOSURE_MAY_SLOW_THE_RATE,
        "V4L2_CID_EXPOSURE_ABSOLUTE": exposure[0],
        "V4L2_CID_EXPOSURE_AUTO": exposure[2][0],
        "V4L2_EXPOSURE_MANUAL": exposure[2][1],
        "V4L2_CID_GAIN": gain[0],
        "V4L2_CID_WHITE_BALANCE_TEMPERATURE": white_balance[0],
        "V4L2_CID_AUTO_WHITE_BALANCE": white_balance[2][0],
        "V4L2_CID_FOCUS_ABSOLUTE": focus[0],
        "V4L2_CID_FOCUS_AUTO": focus[2][0],
    }
    assert_kernel_has(tmp_path, "linux/videodev2.h", ours)
