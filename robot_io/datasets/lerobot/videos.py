"""A dataset's videos: at a constant rate, with a keyframe every other frame for random seeks."""

import contextlib
import math
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from robot_io.datasets.lerobot.statistics import PixelStatistics
from robot_io.errors import InputError
from robot_io.recording.format.images import configure_h264, h264_pixel_format
from robot_io.transport.ros.pixels import ONE_THREAD

H264 = {"preset": "veryfast", "crf": "20", "g": "2"}
# LeRobot stores depth as 12-bit codes, evenly spaced in log(depth + shift). Code 0 is unknown here.
_FARTHEST = 10.0
_SHIFT = 3.5
_LARGEST_CODE = 4095
_DEPTH_OF_CODE = _SHIFT * np.expm1(
    np.linspace(0, math.log1p(_FARTHEST / _SHIFT), _LARGEST_CODE + 1)
)
_COUNTED_EVERY = 8  # frames, for the statistics


@dataclass(frozen=True)
class Video:
    """The feature of one camera's colour or depth."""

    device: str
    size: tuple[int, int]
    is_depth: bool = False

    @property
    def term(self) -> dict[str, str]:
        return {"term": "depth" if self.is_depth else "image", "device": self.device}

    def declaration(self, fps: int) -> dict[str, Any]:
        width, height = self.size
        channels = 1 if self.is_depth else 3
        info: dict[str, Any] = {
            "video.height": height,
            "video.width": width,
            "video.codec": "hevc" if self.is_depth else "h264",
            "video.pix_fmt": "gray12le" if self.is_depth else h264_pixel_format(width, height),
            "video.is_depth_map": self.is_depth,
            "video.fps": fps,
            "video.channels": channels,
            "has_audio": False,
        }
        if self.is_depth:
            info |= {"is_depth_map": True, "depth_unit": "m", "video.use_log": True}
            info |= {"video.depth_min": 0.0, "video.depth_max": _FARTHEST, "video.shift": _SHIFT}
        names = ["height", "width", "channels"]
        return {"dtype": "video", "shape": [height, width, channels], "names": names, "info": info}


class VideoWriter(contextlib.AbstractContextManager):
    """Writes one episode of a `Video`. Decoded H.264 goes to the encoder with no conversion."""

    def __init__(self, path: Path, video: Video, fps: int, threads: int) -> None:
        self._video = video
        self._container = av.open(str(path), "w")
        self._stream: Any = self._container.add_stream(
            "libx265" if video.is_depth else "libx264", fps
        )
        codec = self._stream.codec_context
        codec.thread_count = threads
        if video.is_depth:
            codec.width, codec.height = video.size
            codec.pix_fmt = "gray12le"
            settings = f"lossless=1:keyint=2:bframes=0:open-gop=0:log-level=error:pools={threads}"
            codec.options = {"preset": "ultrafast", "x265-params": settings}
            self.statistics = PixelStatistics(1, _DEPTH_OF_CODE)
        else:
            configure_h264(codec, video.size[0], video.size[1], **H264)
            codec.thread_type = "FRAME"
            self.statistics = PixelStatistics(3, np.arange(256) / 255)
        self._to_stored = VideoReformatter()
        self._to_rgb = VideoReformatter()
        self._count = 0

    def add(self, camera: SimpleNamespace) -> None:
        frame = self._depth(camera.depth) if self._video.is_depth else self._colour(camera.image)
        frame.pts = self._count
        frame.time_base = 1 / self._stream.codec_context.framerate
        frame.pict_type = PictureType.NONE  # or the keyframes would be those of the source
        self._count += 1
        self.statistics.count += 1
        self._container.mux(self._stream.encode(frame))

    def __exit__(self, *_: object) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))

    def _colour(self, image: av.VideoFrame) -> av.VideoFrame:
        self._require_size(image.width, image.height)
        if self._count % _COUNTED_EVERY == 0:
            self.statistics.add(
                self._to_rgb.reformat(image, format="rgb24", **ONE_THREAD).to_ndarray()
            )
        if image.format.name == self._stream.pix_fmt and _is_bt601_limited(image):
            return image
        rgb = self._to_rgb.reformat(image, format="rgb24", **ONE_THREAD)
        rgb = av.VideoFrame.from_ndarray(
            rgb.to_ndarray(), "rgb24"
        )  # it forgets the source's colours
        return self._to_stored.reformat(rgb, format=self._stream.pix_fmt, **ONE_THREAD)

    def _depth(self, depth: np.ndarray | None) -> av.VideoFrame:
        if depth is None:
            raise InputError(f"{self._video.device} has no depth at the episode's start.")
        self._require_size(*depth.shape[::-1])
        share = np.log1p(np.nan_to_num(depth).clip(0, _FARTHEST) / _SHIFT) / math.log1p(
            _FARTHEST / _SHIFT
        )
        codes = np.rint(share * _LARGEST_CODE).astype("<u2")
        if self._count % _COUNTED_EVERY == 0:
            self.statistics.add(codes[..., None])
        frame = av.VideoFrame(*self._video.size, "gray12le")
        rows = np.frombuffer(frame.planes[0], "<u2").reshape(len(codes), -1)  # type: ignore[call-overload]
        rows[:, : codes.shape[1]] = codes
        return frame

    def _require_size(self, width: int, height: int) -> None:
        if (width, height) != self._video.size:
            raise InputError(f"{self._video.device} changes its size to {width}x{height} part-way.")


def _is_bt601_limited(image: av.VideoFrame) -> bool:
    """By FFmpeg's numbers: an unspecified colour space or either of BT.601, and not full range."""
    return image.colorspace in (2, 5, 6) and image.color_range != 2
