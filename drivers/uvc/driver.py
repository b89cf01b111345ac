"""A webcam, through FFmpeg's Video4Linux input."""

import errno
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec.structs import replace
from pydantic import Field

from robot_io.hal import CameraInfo, Device, DeviceError, Identity, Image, Review, clock
from robot_io_drivers.common.camera import CameraDriver, CameraOptions, Capture, WrongSize
from robot_io_drivers.uvc import v4l2
from robot_io_drivers.uvc.camera_info import read_camera_info

_BACKLOG = clock.SECOND // 4  # the kernel queues a second of images for a slow reader
_OTHER_CLOCK = 600 * clock.SECOND
_NO_DEPTH = "a uvc camera has no depth. Remove `depth`, or use another driver"
_Setting = Annotated[int, Field(ge=0, le=65535, strict=True)]


class UvcOptions(CameraOptions):
    """The `hardware` keys of a webcam."""

    port: Path | None = None
    """The device. `/dev/videoN` is followed by its USB socket while the station runs, but N can
    change between runs, so prefer the name in `/dev/v4l/by-path`."""
    format: Literal["mjpeg", "yuyv422"] = "mjpeg"
    """`yuyv422` is raw, and may leave no room for a second camera on the bus."""
    camera_info: Path | None = None
    """The YAML file of ROS's `camera_calibration`, or of
    [`--lens`](docs/cameras.md#finding-a-mount). At most 64 KiB. Default: zeros, which in ROS mean
    uncalibrated."""
    exposure: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Locks the exposure, in seconds."""
    gain: _Setting | None = None
    """Locks the gain, in the camera's units."""
    white_balance: _Setting | None = None
    """Locks the white balance, in kelvin."""
    focus: _Setting | None = None
    """Locks the focus, in the camera's units."""


class UvcDriver(CameraDriver):
    """One webcam, with the kernel's capture stamps."""

    Options = UvcOptions
    addresses = ("port",)
    emulator = "robot_io_drivers.uvc.emulator:UvcEmulator"

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        super().review(devices, options)
        device = devices[0]
        own = options[device.name]
        notes = []
        if device.depth:  # only a note, since the simulator can give depth
            notes.append(f"{_NO_DEPTH}.")
        if own.exposure and own.exposure > 1 / device.rate:
            raise DeviceError(f"`exposure` is in seconds, and at most {1 / device.rate:.4f} here")
        if own.camera_info:
            _, note = read_camera_info(own.camera_info, device.size)
            if note:
                notes.append(note)
        return Review(notes=notes)

    @property
    def identity(self) -> str:
        return f"the camera at {self.options.port}"

    def open(self) -> None:
        if self.device.depth:
            raise DeviceError(_NO_DEPTH)
        if self.options.port is None:
            raise DeviceError("no `port` is given")
        self._path = v4l2.stable_path(self.options.port)
        width, height = self.device.size  # in ROS, zeros say that a camera is not calibrated
        self._info = CameraInfo(stamp=0, width=width, height=height, intrinsics=np.zeros(4))
        if self.options.camera_info:
            self._info = read_camera_info(self.options.camera_info, self.device.size)[0]
        super().open()

    def identify(self, device: Device) -> Sequence[Identity]:
        if self._path.is_socket():  # the emulator
            return ()
        try:
            model = v4l2.describe(self._path)[0]
        except OSError as error:
            raise DeviceError(f"{self.identity} {v4l2.explain(error)}") from None
        serial = v4l2.usb_attribute(self._path, "serial")
        firmware = v4l2.usb_attribute(self._path, "bcdDevice")
        return [Identity(model=model, serial=serial, firmware=firmware)]

    def captures(self) -> Generator[Capture, None, None]:
        import av

        try:
            with self._connect(av) as container:
                yield from self._decode(av, container)
            raise OSError(errno.ENODEV, "end of file")
        except (OSError, av.FFmpegError) as error:
            raise DeviceError(f"{self.identity} {v4l2.explain(error)}") from None

    def _connect(self, av: Any) -> Any:
        options = {"probesize": "32", "analyzeduration": "0"}
        if self._path.is_socket():  # the emulator
            return av.open(f"unix:{self._path}", format="nut", container_options=options)
        _, formats = v4l2.describe(self._path)
        if self.options.format not in formats:
            fix = f"Use `format: {formats[0]}`" if formats else "`robot-io scan` lists the cameras"
            raise DeviceError(f"{self.identity} does not offer {self.options.format}. {fix}")
        options |= {
            "input_format": self.options.format,
            "video_size": "{}x{}".format(*self.device.size),
            "framerate": f"{self.device.rate:g}",
            "timestamps": "default",  # the kernel's, unconverted
        }
        container = av.open(str(self._path), format="v4l2", container_options=options)
        try:  # only now, since some cameras reset their controls as they start
            locks = self.options.model_dump(include=set(v4l2.LOCKABLE), exclude_none=True)
            v4l2.lock_controls(self._path, locks)
        except BaseException:
            container.close()
            raise
        return container

    def _decode(self, av: Any, container: Any) -> Generator[Capture, None, None]:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        to_rgb = av.video.reformatter.VideoReformatter()
        decoder.thread_count = 1
        decoder.options = {"err_detect": "explode"}  # or half an image passes for a whole one
        period = self._period(stream)
        previous = 0
        for packet in container.demux(stream):
            if self.closing.is_set() or packet.pts is None:
                return
            stamp = round(packet.pts * stream.time_base * clock.SECOND)
            arrival = clock.now()
            if abs(arrival - stamp) > _OTHER_CLOCK:
                self.warning = "its stamps are not on the monotonic clock, so arrival is used."
                stamp = arrival
            if previous:
                self.lose("dropped_frames", round((stamp - previous) / period) - 1)
            stamp = min(stamp, arrival)
            previous = stamp
            if arrival - stamp > _BACKLOG:
                self.lose("late_frames", problem="is read too slowly. Lower its size or rate")
                continue
            try:  # one that the kernel knows to be damaged is empty, which would end the decoder
                frames = decoder.decode(packet) if packet.size else []
            except av.FFmpegError:
                frames = []
            if not frames:
                self.lose("bad_frames", problem="sends damaged images. Check its cable")
                continue
            size = (frames[0].width, frames[0].height)
            if size != self.device.size:
                problem = "does not offer {}x{}. Its nearest is `size: [{}, {}]`"
                raise WrongSize(f"{self.identity} {problem.format(*self.device.size, *size)}", size)
            pixels = to_rgb.reformat(frames[0], format="rgb24").to_ndarray().copy()
            yield Image(stamp=stamp, image=pixels), [replace(self._info, stamp=stamp)]

    def _period(self, stream: Any) -> float:
        rate = float(stream.average_rate or self.device.rate)
        asked = self.device.rate
        is_near = abs(rate / asked - 1) < 0.02
        self.warning = "" if is_near else f"it offers {rate:g} Hz at this size, not {asked:g}."
        return clock.SECOND / rate
