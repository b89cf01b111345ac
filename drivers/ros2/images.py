"""A ROS camera: its images, raw or compressed, its depth and its calibration."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace
from sensor_msgs import msg as sensor

from robot_io.hal import CameraInfo, Depth, Device, Image, Sample
from robot_io.transport.ros import dds, pixels
from robot_io_drivers.ros2.inlet import Inlet
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.readers import Reader
from robot_io_drivers.ros2.session import Session
from robot_io_drivers.ros2.stamps import Unusable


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
        inlet = Inlet(session, str(options.topic), kinds, self._on_image)
        super().__init__(session, device, options, inlet)
        self._emit = emit
        self._calibration: CameraInfo | None = None
        self._problems: dict[str | None, str] = {}
        """With the depth and the calibration, by topic."""
        if device.depth:
            self.inlets += [Inlet(session, str(options.depth_topic), kinds, self._on_depth)]
        if options.camera_info:
            self.inlets += [Inlet(session, options.camera_info, [sensor.CameraInfo], self._on_info)]

    @property
    def warning(self) -> str:
        absent = (f"{inlet.problem}." for inlet in self.inlets[1:] if inlet.problem)
        problems = (f"{topic} {problem}." for topic, problem in self._problems.copy().items())
        return next(absent, "") or next(problems, "") or super().warning

    def _gather(self) -> list[Sample]:
        return []

    def _on_image(self, message: Any, receipt: dds.Receipt) -> None:
        image = self._try(self._convert, message, receipt)
        if image:
            if self._calibration:
                self._emit(self.device.name, replace(self._calibration, stamp=image.stamp))
            self._emit(self.device.name, image)

    def _on_depth(self, message: Any, receipt: dds.Receipt) -> None:
        try:
            depth = self._decode(pixels.depth_of, message)
            stamp = self.stamps.capture_time(message.header, receipt, "depth")
        except Unusable as error:
            self.lost[error.cause] += 1
            self._problems[self.options.depth_topic] = str(error)
            return
        self._problems.pop(self.options.depth_topic, None)
        self._emit(self.device.name, Depth(stamp=stamp, depth=depth))

    def _on_info(self, message: Any, receipt: dds.Receipt) -> None:
        self._calibration = None
        topic = self.options.camera_info
        try:
            info = pixels.calibration_of(message, pixels.is_rectified(str(self.options.topic)))
        except ValueError as error:
            self._problems[topic] = str(error)
            return
        if (info.width, info.height) != self.device.size:
            self._problems[topic] = f"is for images of another size, {info.width} by {info.height}"
            return
        self._problems.pop(topic, None)
        self._calibration = info

    def _convert(self, message: Any, receipt: dds.Receipt) -> Image:
        image = self._decode(pixels.rgb_of, message)
        return Image(stamp=self.stamps.capture_time(message.header, receipt), image=image)

    def _decode(self, decode: Callable[[Any], np.ndarray], message: Any) -> np.ndarray:
        try:
            values = decode(message)
        except ValueError as error:
            raise Unusable(str(error)) from None
        height, width = values.shape[:2]
        if (width, height) != self.device.size:
            raise Unusable(f"has another size. Write `size: [{width}, {height}]`")
        return values
