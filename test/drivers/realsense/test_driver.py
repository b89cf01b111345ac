import sys

import msgspec
import numpy as np
import PIL.Image
import pytest

from robot_io.bringup.scan import cameras
from robot_io.conformance import Conformance
from robot_io.hal import Connection, Depth, DeviceError
from robot_io.timing import clock
from robot_io_drivers.realsense import sdk
from robot_io_drivers.realsense.driver import RealsenseDriver, RealsenseOptions, distortion_of

STATION = """
extends: so101
devices: {wrist: {size: [160, 120], depth: true, hardware: {driver: realsense, sync: slave}}}
"""
MS = 1_000_000


@pytest.mark.realtime
class TestRealsense(Conformance):
    station = STATION
    device = "wrist"
    tolerance = 0.6

    def test_depth_lies_over_colour(self, rig):
        truth = rig.world.render(rig.device)[1].depth
        rig.until(lambda: any(isinstance(sample, Depth) for sample in rig.samples), "depth")
        depth = next(sample.depth for sample in rig.samples if isinstance(sample, Depth))
        shifts = range(-6, 7)
        errors = [np.nanmean(np.abs(np.roll(depth, shift, 1) - truth)) for shift in shifts]
        assert abs(shifts[np.argmin(errors)]) <= 1
        assert np.isnan(depth[:, -2:]).all(), "what the depth sensor can't see is not zero"

    def test_it_identifies_itself(self, rig):
        (identity,) = rig.driver.identify(rig.device)
        assert (identity.serial, identity.firmware) == (f"emulated-{self.device}", "5.16.0.1")

    def test_options_reach_the_camera(self, rig):
        depth, colour = rig.driver.connection.emulator.camera.query_sensors()
        assert depth.get_option(sdk.sdk().option.inter_cam_sync_mode) == 2
        assert colour.get_option(sdk.sdk().option.auto_exposure_priority) == 0

    @pytest.mark.parametrize("fault", ["none", "hardware_clock"])
    def test_stamps_are_mid_exposure(self, rig, monkeypatch, fault):
        emulator = rig.driver.connection.emulator
        exposed = []

        def send_later(color, depth, damaged, send=emulator.send):
            exposed.append(clock.now() - 17 * MS)
            send(msgspec.structs.replace(color, stamp=exposed[-1]), depth, damaged)

        monkeypatch.setattr(emulator, "send", send_later)
        rig.inject(fault)
        errors = [min(abs(s - np.array(exposed))) for s in [rig.fresh().stamp for _ in range(5)]]
        assert np.median(errors) < (0.1 if fault == "none" else 5) * MS

    def test_dropped_frames_are_counted_by_their_numbers(self, rig):
        def dropped():
            return rig.driver.report(rig.device).lost.get("dropped_frames", 0)

        before = dropped()
        rig.inject("drop", 2)
        rig.until(lambda: dropped() > before + 2, "drops")

    @pytest.mark.parametrize(
        "serial, size, message",
        [
            ("0123", (160, 120), "0123 is not there. Plugged in: emulated-wrist"),
            ("emulated-wrist", (99, 99), "does not offer 99x99 at 30 Hz. It has 160x120 at 30"),
        ],
    )
    def test_what_is_not_there_is_named(self, rig, serial, size, message):
        connection = Connection(
            devices=(msgspec.structs.replace(rig.device, size=size),),
            options={"wrist": RealsenseOptions(serial=serial)},
            emit=None,
            model=None,
            emulator=rig.driver.connection.emulator,
        )
        with pytest.raises(DeviceError, match=message):
            RealsenseDriver(connection).open()

    def test_scan(self, rig, monkeypatch, tmp_path):
        context = rig.driver.connection.emulator.context
        for module in ("sdk", "driver"):
            monkeypatch.setattr(f"robot_io_drivers.realsense.{module}.new_context", lambda: context)
        monkeypatch.setattr(cameras, "DEV", tmp_path)
        monkeypatch.setattr(cameras, "_SETTLING", 0)
        rig.driver.close()
        try:
            (camera,) = cameras.find_cameras()
            assert camera.options == {"driver": "realsense", "serial": "emulated-wrist"}
            saved = np.asarray(PIL.Image.open(cameras.save_image(camera, tmp_path)), float)
            assert np.abs(saved[:120, :160] - rig.latest.image).mean() < 2
        finally:
            rig.reopen()


@pytest.mark.parametrize(
    ("name", "model", "count"),
    [
        ("none", "plumb_bob", 0),
        ("inverse_brown_conrady", "plumb_bob", 5),
        ("kannala_brandt4", "equidistant", 4),
        ("ftheta", "ftheta", 5),
    ],
)
def test_no_lens_with_distortion_passes_for_a_pinhole(name, model, count):
    lens = sdk.sdk().intrinsics()
    lens.model = getattr(sdk.sdk().distortion, name)
    lens.coeffs = [0.5, 0.25, 0.125, -0.25, -0.5]
    found, terms = distortion_of(lens)
    assert (found, [] if terms is None else terms.tolist()) == (model, lens.coeffs[:count])


def test_without_the_sdk_scan_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    nodes = [cameras.FoundCamera("uvc", name, {}) for name in ("Intel(R) RealSense(TM)", "Desk")]
    monkeypatch.setattr(cameras, "_webcams", lambda: [nodes[0], *nodes])
    realsense, webcam = cameras.find_cameras()
    assert "pip install pyrealsense2" in realsense.problem and webcam == nodes[1]
