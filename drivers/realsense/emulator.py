"""A RealSense as one of the SDK's software devices, which exist only in their own process."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from robot_io.hal import Depth, Image, clock
from robot_io_drivers.common.camera_emulator import CameraEmulator
from robot_io_drivers.realsense.sdk import new_context, sdk

_WRAP = 2**32
_DEPTH_UNIT = 0.00025  # metres; cameras differ
_DEPTH_SHIFT = 4  # pixels between the two sensors' images, for alignment to undo


class RealsenseEmulator(CameraEmulator):
    """A colour and a depth sensor, with the metadata of a D400."""

    in_process = True
    faults_known: ClassVar[Mapping[str, str]] = {
        **CameraEmulator.faults_known,
        "garbage": "One colour frame in VALUE (default 1) is damaged, so the SDK discards it.",
        "hardware_clock": "Its stamps are not mapped to the host's clock.",
        "clock_reset": "Its clock starts again, at VALUE (default 0) seconds.",
    }

    def open(self) -> dict[str, Any]:
        self._rs = sdk()
        self.context = new_context(software_only=True)
        # The context lists a software device only while the event of its arrival is kept.
        self._arrivals: list[Any] = []
        self.context.set_devices_changed_callback(
            lambda event: self._arrivals.append(event.get_new_devices())
        )
        self._unplugged: list[Any] = []
        self._serial = f"emulated-{self.devices[0].name}"
        super().open()
        return {"serial": self._serial}

    def plug(self) -> None:
        rs = self._rs
        self.camera = rs.software_device()
        self.camera.register_info(rs.camera_info.serial_number, self._serial)
        self.camera.register_info(rs.camera_info.firmware_version, "5.16.0.1")
        self._depth = self.camera.add_sensor("Stereo Module")
        self._colour = self.camera.add_sensor("RGB Camera")
        self._depth.add_read_only_option(rs.option.depth_units, _DEPTH_UNIT)
        self._add_option(self._depth, rs.option.inter_cam_sync_mode, 3, 0)
        self._add_option(self._colour, rs.option.auto_exposure_priority, 1, 1)
        self._profiles = (
            self._depth.add_video_stream(self._stream(0, "depth", "z16", 2, _DEPTH_SHIFT), True),
            self._colour.add_video_stream(self._stream(1, "color", "rgb8", 3, 0), True),
        )
        same_place = rs.extrinsics()
        same_place.rotation = np.eye(3).ravel().tolist()
        same_place.translation = [0, 0, 0]
        self._profiles[0].register_extrinsics_to(self._profiles[1], same_place)
        self.camera.create_matcher(rs.matchers.default)
        self.camera.add_to(self.context)
        self.exposures = 0
        self._zero = clock.now() // 1000 + 2_000_000  # so that its clock wraps after 2 s

    def unplug(self) -> None:
        # A software device can't be taken out of its context, so it loses its identity instead.
        self.camera.update_info(self._rs.camera_info.serial_number, "")
        self._unplugged.append(self.camera)  # once freed, it would be listed as a null device

    def send(self, color: Image, depth: Depth | None, damaged: bool) -> None:
        rs = self._rs
        now = clock.now()
        start = self.faults.value("clock_reset", 0)
        if self.faults.take("clock_reset"):
            self._zero = now // 1000 - round(start * 1e6)
        sent = (now // 1000 - self._zero) % _WRAP
        exposed = (color.stamp // 1000 - self._zero) % _WRAP
        domain = "global_time"
        timestamp = (now + clock.wall_offset()) / 1e6
        if "hardware_clock" in self.faults:
            domain = "hardware_clock"
            timestamp = sent / 1000
        parts = [] if damaged else [(self._colour, self._profiles[1], color.image)]
        if depth:
            raw = np.zeros(depth.depth.shape, np.uint16)
            units = depth.depth / _DEPTH_UNIT + 0.5
            raw[:, _DEPTH_SHIFT:] = np.where(units < 65535, units, 0)[:, :-_DEPTH_SHIFT]
            parts.insert(0, (self._depth, self._profiles[0], raw))
        for sensor, profile, pixels in parts:
            sensor.set_metadata(rs.frame_metadata_value.frame_timestamp, sent)
            sensor.set_metadata(rs.frame_metadata_value.sensor_timestamp, exposed)
            frame = rs.software_video_frame()
            frame.pixels = np.ascontiguousarray(pixels)
            frame.stride = pixels[0].nbytes
            frame.bpp = pixels[0, 0].nbytes
            frame.timestamp = timestamp
            frame.domain = getattr(rs.timestamp_domain, domain)
            frame.frame_number = self.exposures
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)

    def _add_option(self, sensor: Any, option: Any, highest: int, default: int) -> None:
        limits = self._rs.option_range()
        limits.min = 0
        limits.max = highest
        limits.step = 1
        limits.default = default
        sensor.add_option(option, limits)

    def _stream(self, uid: int, kind: str, pixel_format: str, bytes_each: int, shift: int) -> Any:
        rs = self._rs
        lens = rs.intrinsics()
        stream = rs.video_stream()
        lens.width, lens.height = self.device.size
        stream.width, stream.height = self.device.size
        lens.fx, lens.fy, lens.ppx, lens.ppy = self.info.intrinsics + np.array([0, 0, shift, 0])
        lens.model = rs.distortion.brown_conrady
        stream.type = getattr(rs.stream, kind)
        stream.fmt = getattr(rs.format, pixel_format)
        stream.uid = uid
        stream.fps = round(self.device.rate)
        stream.bpp = bytes_each
        stream.intrinsics = lens
        return stream
