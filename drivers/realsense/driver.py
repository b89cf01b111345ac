"""A RealSense camera: colour, and depth as seen from the colour sensor."""

import contextlib
from collections.abc import Generator, Sequence
from typing import Any, Literal

import numpy as np

from robot_io.hal import CameraInfo, Depth, Device, DeviceError, Identity, Image, Sample, clock
from robot_io_drivers.common.camera import CameraDriver, CameraOptions, Capture, WrongSize
from robot_io_drivers.realsense.sdk import camera_attribute, cameras, modes, new_context, sdk
from robot_io_drivers.realsense.stamps import Stamps

_SYNC_MODES = {"off": 0, "master": 1, "slave": 2, "full_slave": 3}
_START_TIMEOUT = 5 * clock.SECOND  # without a frame for this long, the camera is started again
_FRAME_TIMEOUT = clock.SECOND  # the same, after its first frame
_DISTORTIONS = {  # by the SDK's name: ROS's name, and the number of terms
    "brown_conrady": ("plumb_bob", 5),
    "modified_brown_conrady": ("plumb_bob", 5),
    "inverse_brown_conrady": ("plumb_bob", 5),
    "kannala_brandt4": ("equidistant", 4),
}
_NO_METADATA = (
    "its frames carry no exposure time, so its stamps are late. "
    "Install librealsense's kernel patches, or set `latency`."
)


class RealsenseOptions(CameraOptions):
    """The `hardware` keys of a RealSense."""

    serial: str | None = None
    """The serial number."""
    sync: Literal["off", "master", "slave", "full_slave"] = "off"
    """For cameras joined by a sync cable. `slave` is for depth only, and `full_slave` for colour
    too, on a D415. A slave that gets no trigger runs freely."""


class RealsenseDriver(CameraDriver):
    """One RealSense, found by its serial number."""

    Options = RealsenseOptions
    addresses = ("serial",)
    emulator = "robot_io_drivers.realsense.emulator:RealsenseEmulator"

    @property
    def identity(self) -> str:
        return f"the RealSense with serial number {self.options.serial}"

    def open(self) -> None:
        if self.options.serial is None:
            raise DeviceError("no `serial` is given")
        self._rs = sdk()
        emulator = self.connection.emulator
        try:
            self._context = emulator.context if emulator else new_context()
        except RuntimeError as error:
            raise DeviceError(f"{self.identity} can't be looked for: {error}") from None
        super().open()

    def identify(self, device: Device) -> Sequence[Identity]:
        camera = self._find()
        return [
            Identity(
                model=camera_attribute(camera, "name"),
                serial=camera_attribute(camera, "serial_number"),
                firmware=camera_attribute(camera, "firmware_version"),
            )
        ]

    def captures(self) -> Generator[Capture, None, None]:
        camera = self._find()  # the pipeline would wait 15 s for one that is not there
        config = self._choose_streams(camera)
        self._set_options(camera)
        pipeline = self._rs.pipeline(self._context)
        try:
            profile = pipeline.start(config)
        except RuntimeError as error:
            advice = "Close any other program that uses it, or replug it"
            raise DeviceError(f"{self.identity} did not start: {error}. {advice}") from None
        try:
            yield from self._convert(pipeline, profile)
        finally:
            with contextlib.suppress(RuntimeError):
                pipeline.stop()

    def _find(self) -> Any:
        others = []
        for camera in cameras(self._context):
            serial = camera_attribute(camera, "serial_number")
            if serial == self.options.serial:
                return camera
            others.append(serial)
        found = f"Plugged in: {', '.join(others)}" if others else "Plug it in, or check its cable"
        raise DeviceError(f"{self.identity} is not there. {found}; `robot-io scan` lists cameras")

    def _choose_streams(self, camera: Any) -> Any:
        rs = self._rs
        width, height = self.device.size
        rate = round(self.device.rate)
        offered = modes(camera, "color", "rgb8")
        if (width, height, rate) not in offered:
            near = sorted(offered, key=lambda m: (abs(m[0] * m[1] - width * height), -m[2]))[:8]
            listed = ", ".join("{}x{} at {}".format(*mode) for mode in near) or "no colour"
            problem = f"does not offer {width}x{height} at {rate} Hz. It has {listed}"
            if camera_attribute(camera, "usb_type_descriptor").startswith("2"):
                problem += ". It is on USB 2; a USB 3 port and cable give more"
            nearest = next((mode[:2] for mode in near if mode[2] == rate), self.device.size)
            raise WrongSize(f"{self.identity} {problem}", nearest)
        config = rs.config()
        config.enable_device(self.options.serial)
        config.enable_stream(rs.stream.color, width, height, rs.format.rgb8, rate)
        if self.device.depth:
            sizes = [mode[:2] for mode in modes(camera, "depth", "z16") if mode[2] == rate]
            if not sizes:
                raise DeviceError(f"{self.identity} has no depth at {rate} Hz. Change its `rate`")
            size = min(sizes, key=lambda size: abs(size[0] - width) + abs(size[1] - height))
            config.enable_stream(rs.stream.depth, *size, rs.format.z16, rate)
        return config

    def _set_options(self, camera: Any) -> None:
        option = self._rs.option
        mode = _SYNC_MODES[self.options.sync]
        synced = False
        for sensor in camera.query_sensors():
            if sensor.supports(option.auto_exposure_priority):  # dim light would lower the rate
                sensor.set_option(option.auto_exposure_priority, 0)
            key = option.inter_cam_sync_mode
            if sensor.supports(key) and mode <= sensor.get_option_range(key).max:
                sensor.set_option(key, mode)  # also `off`, as it keeps another program's mode
                synced = True
        if mode and not synced:
            raise DeviceError(f"{self.identity} has no `sync: {self.options.sync}`. Remove that")

    def _convert(self, pipeline: Any, profile: Any) -> Generator[Capture, None, None]:
        rs = self._rs
        width, height = self.device.size
        lens = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        model, distortion = distortion_of(lens)
        intrinsics = np.array([lens.fx, lens.fy, lens.ppx, lens.ppy])
        if self.device.depth:
            align = rs.align(rs.stream.color)
            scale = np.float32(profile.get_device().first_depth_sensor().get_depth_scale())
        stamps = Stamps()
        for frames, arrival in self._new_frames(pipeline):
            colour = frames.get_color_frame()
            stamp = self._stamp(stamps, colour, arrival)
            others: list[Sample] = [
                CameraInfo(
                    stamp=stamp,
                    width=width,
                    height=height,
                    intrinsics=intrinsics,
                    distortion=distortion,
                    distortion_model=model,
                )
            ]
            if self.device.depth:
                raw = np.asarray(align.process(frames).get_depth_frame().get_data())
                others.append(Depth(stamp=stamp, depth=np.where(raw, raw * scale, np.nan)))
            yield Image(stamp=stamp, image=np.array(colour.get_data())), others

    def _new_frames(self, pipeline: Any) -> Generator[tuple[Any, int], None, None]:
        """When one stream misses a frame, the pipeline fills the set with its previous one."""
        last: list[int] = []
        deadline = clock.now() + _START_TIMEOUT
        while not self.closing.is_set() and clock.now() < deadline:
            arrived, frames = pipeline.try_wait_for_frames(100)
            if not arrived:
                continue
            arrival = clock.now()
            parts = [frames.get_color_frame()]
            if self.device.depth:
                parts.append(frames.get_depth_frame())
            if not all(parts):
                continue
            numbers = [part.get_frame_number() for part in parts]
            if any(number == before for number, before in zip(numbers, last, strict=False)):
                continue
            if last:
                self.lose("dropped_frames", numbers[0] - last[0] - 1)
            last = numbers
            deadline = arrival + _FRAME_TIMEOUT
            yield frames, arrival

    def _stamp(self, stamps: Stamps, frame: Any, arrival: int) -> int:
        keys = self._rs.frame_metadata_value
        sent = _metadata(frame, keys.frame_timestamp)
        exposed = _metadata(frame, keys.sensor_timestamp)
        self.warning = _NO_METADATA if sent is None or exposed is None else ""
        domain = frame.get_frame_timestamp_domain().name
        return stamps.stamp(domain, frame.get_timestamp(), sent, exposed, arrival)


def distortion_of(lens: Any) -> tuple[str, np.ndarray | None]:
    """The model and the terms of the SDK's intrinsics. A model that ROS lacks keeps its name."""
    name = lens.model.name
    if name == "none":
        return "plumb_bob", None
    model, count = _DISTORTIONS.get(name, (name, len(lens.coeffs)))
    return model, np.array(lens.coeffs[:count])


def _metadata(frame: Any, key: Any) -> int | None:
    return frame.get_frame_metadata(key) if frame.supports_frame_metadata(key) else None
