"""A ROS camera: its images, raw or compressed, its depth and its calibration."""

from collections.abc import Callable
from typing import Any

import av
import numpy as np
from sensor_msgs import msg as sensor

from robot_io.hal import CameraInfo, Depth, Device, Image, Sample, clock
from robot_io_drivers.ros2.inlet import Inlet
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.readers import Reader
from robot_io_drivers.ros2.session import Session
from robot_io_drivers.ros2.stamps import Unusable

_CHANNELS = {  # bytes in a pixel, and where red, green and blue are
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}
_YUV = {"yuv422_yuy2": [0, 1, 2, 3], "yuyv": [0, 1, 2, 3], "yuv422": [1, 0, 3, 2]}
_YUV["uyvy"] = _YUV["yuv422"]
_DEPTHS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_CODECS = {b"\xff\xd8": "mjpeg", b"\x89P": "png"}


class CameraReader(Reader):
    """Images are converted and emitted on the session's thread, as they come."""

    def __init__(
        self,
        session: Session,
        device: Device,
        options: Ros2Options,
        emit: Callable[[str, Sample], None],
    ) -> None:
        kinds = [sensor.Image, sensor.CompressedImage]
        super().__init__(device, options, Inlet(session, str(options.topic), kinds, self._on_image))
        self._emit = emit
        self._info: dict[str, Any] = {}
        self._decoders: dict[str, Any] = {}
        self._problems: dict[str | None, str] = {}
        if device.depth:
            self.inlets += [Inlet(session, str(options.depth_topic), kinds[:1], self._on_depth)]
        if options.camera_info:
            self.inlets += [Inlet(session, options.camera_info, [sensor.CameraInfo], self._on_info)]

    @property
    def warning(self) -> str:
        absent = (f"{inlet.problem}." for inlet in self.inlets[1:] if inlet.problem)
        problems = (f"{topic} {problem}." for topic, problem in self._problems.copy().items())
        return next(absent, "") or next(problems, "") or super().warning

    def _gather(self) -> list[Sample]:
        return []

    def _on_image(self, message: Any) -> None:
        if image := self._try(self._convert, message, clock.now()):
            if self._info:
                self._emit(self.device.name, CameraInfo(stamp=image.stamp, **self._info))
            self._emit(self.device.name, image)

    def _on_depth(self, message: Any) -> None:
        try:
            arrival = clock.now()
            depth = self._depth(message)
            stamp = self.stamps.capture_time(message.header, arrival, "depth")
        except Unusable as error:
            self.lost[error.cause] += 1
            self._problems[self.options.depth_topic] = str(error)
            return
        self._problems.pop(self.options.depth_topic, None)
        self._emit(self.device.name, Depth(stamp=stamp, depth=depth))

    def _on_info(self, message: Any) -> None:
        intrinsics = np.array(message.k)[[0, 4, 2, 5]]
        distortion = np.array(message.d)
        fits = (message.width, message.height) == self.device.size
        is_plumb_bob = message.distortion_model != "equidistant" and not distortion[5:].any()
        if not (fits and is_plumb_bob and (intrinsics > 0).all()):
            self._problems[self.options.camera_info] = "is no plumb_bob calibration of this size"
            return
        self._problems.pop(self.options.camera_info, None)
        self._info = {
            "width": message.width,
            "height": message.height,
            "intrinsics": intrinsics,
            "distortion": np.append(distortion, np.zeros(5))[:5] if distortion.any() else None,
        }

    def _convert(self, message: Any, arrival: int) -> Image:
        pixels = self._raw(message) if isinstance(message, sensor.Image) else self._decode(message)
        return Image(stamp=self.stamps.capture_time(message.header, arrival), image=pixels)

    def _raw(self, message: Any) -> np.ndarray:
        if message.encoding in _YUV:
            pairs = self._rows(message, 2).reshape(message.height, -1, 4)
            yuyv = pairs[..., _YUV[message.encoding]].reshape(message.height, -1, 2)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(yuyv), format="yuyv422")
            return frame.to_ndarray(format="rgb24").copy()
        if message.encoding not in _CHANNELS:
            known = ", ".join([*_CHANNELS, *_YUV])
            raise Unusable(f'has the encoding "{message.encoding[:40]}". Use one of {known}')
        size, order = _CHANNELS[message.encoding]
        pixels = self._rows(message, size).reshape(message.height, message.width, size)
        return np.ascontiguousarray(pixels if message.encoding == "rgb8" else pixels[..., order])

    def _decode(self, message: Any) -> np.ndarray:
        data = bytes(message.data)
        if (codec := _CODECS.get(data[:2])) is None:
            raise Unusable("holds an image that is neither JPEG nor PNG")
        if codec not in self._decoders:
            self._decoders[codec] = decoder = av.CodecContext.create(codec, "r")
            decoder.thread_count = 1
            decoder.options = {"err_detect": "explode"}  # or half an image passes for a whole one
        try:
            (frame,) = self._decoders[codec].decode(av.Packet(data))
        except (av.FFmpegError, ValueError):
            raise Unusable("holds a damaged image") from None
        self._require_size(frame)
        return frame.to_ndarray(format="rgb24").copy()

    def _depth(self, message: Any) -> np.ndarray:
        if message.encoding not in _DEPTHS:
            raise Unusable(f'has the encoding "{message.encoding[:40]}", not 16UC1 or 32FC1')
        number, metres = _DEPTHS[message.encoding]
        kind = np.dtype("<>"[bool(message.is_bigendian)] + number)
        depth = self._rows(message, kind.itemsize).view(kind).astype(np.float32) * metres
        depth[(depth <= 0) | np.isinf(depth)] = np.nan
        return depth

    def _rows(self, message: Any, pixel: int) -> np.ndarray:
        """The bytes, without the padding that a row may have."""
        self._require_size(message)
        if (
            message.step < message.width * pixel
            or len(message.data) != message.step * message.height
        ):
            raise Unusable("holds an image with too few or too many bytes")
        rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
        return np.ascontiguousarray(rows[:, : message.width * pixel])

    def _require_size(self, image: Any) -> None:
        if (image.width, image.height) != self.device.size:
            raise Unusable(f"has another size. Write `size: [{image.width}, {image.height}]`")
