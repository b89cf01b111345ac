"""Colour images as a bag stores them: H.264, JPEG or raw."""

import struct
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

VIDEO = "foxglove_msgs/msg/CompressedVideo"
JPEG = "sensor_msgs/msg/CompressedImage"
RAW = "sensor_msgs/msg/Image"
TYPES = (VIDEO, JPEG, RAW)
VIDEO_DEFINITION = f"""builtin_interfaces/Time timestamp
string frame_id
uint8[] data
string format
{"=" * 80}
MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec
"""
"""foxglove_msgs need not be installed, so its four fields are packed here."""

_RAW_FORMATS = {"rgb8": "rgb24", "bgr8": "bgr24", "rgba8": "rgba", "bgra8": "bgra", "mono8": "gray"}
_BT601 = 6
# From version 17 on, PyAV shares each conversion among threads, which costs a fifth more.
_ONE_THREAD: dict[str, Any] = {"threads": 1} if int(av.__version__.split(".")[0]) >= 17 else {}


def configure_h264(codec: Any, width: int, height: int, **options: str) -> None:
    codec.width = width
    codec.height = height
    codec.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
    codec.colorspace = _BT601  # what the conversion from RGB uses; players would guess by size
    codec.max_b_frames = 0
    codec.options = options


class Encoder:
    """One packet for each image, at once. H.264 starts with a keyframe, and has one a second."""

    def __init__(self, image_format: str, width: int, height: int, rate: float = 1) -> None:
        name = "libx264" if image_format == "h264" else "mjpeg"
        codec: Any = av.CodecContext.create(name, "w")
        self._codec = codec
        self._reformatter = VideoReformatter()
        self._count = 0
        codec.time_base = Fraction(1, max(round(rate), 1))
        codec.thread_count = 1
        if image_format == "h264":
            configure_h264(codec, width, height, preset="ultrafast", tune="zerolatency", crf="20")
            codec.gop_size = max(round(rate), 1)
        else:
            codec.width = width
            codec.height = height
            codec.pix_fmt = "yuvj420p"
            codec.options = {"qmin": "3", "qmax": "3"}
        codec.open()

    def encode(self, image: np.ndarray | av.VideoFrame) -> bytes:
        if isinstance(image, np.ndarray):
            # The conversion works in blocks, so other widths need a copy with padded rows.
            as_it_is = image.flags.c_contiguous and image.shape[1] % 32 == 0
            wrap = av.VideoFrame.from_numpy_buffer if as_it_is else av.VideoFrame.from_ndarray
            image = wrap(image, "rgb24")
        codec = self._codec
        frame = self._reformatter.reformat(
            image, codec.width, codec.height, codec.pix_fmt, **_ONE_THREAD
        )
        frame.pts = self._count
        frame.time_base = codec.time_base
        self._count = self._count + 1
        return b"".join(map(bytes, codec.encode(frame)))


def pack(type_name: str, time: int, frame_id: str, payload: bytes) -> bytes:
    """A CompressedVideo or a CompressedImage, as little-endian CDR."""
    fields = (payload, b"h264\0") if type_name == VIDEO else (b"jpeg\0", payload)
    data = bytearray(b"\0\1\0\0" + struct.pack("<iI", *divmod(time, 10**9)))
    for field in (frame_id.encode() + b"\0", *fields):
        data += bytes(-len(data) % 4) + struct.pack("<I", len(field)) + field
    return bytes(data)


class _Fields:
    """Reads on from a message's stamp and frame. No length in it can cause an allocation."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self.position = 12
        self.blob()

    def number(self) -> int:
        self.position += -self.position % 4 + 4
        return struct.unpack_from("<I", self._data, self.position - 4)[0]

    def blob(self) -> memoryview:
        length = self.number()
        self.position += length
        return self._data[self.position - length : self.position]

    def text(self) -> str:
        return bytes(self.blob()).rstrip(b"\0").decode(errors="replace")


def is_keyframe(data: bytes) -> bool:
    """Whether a CompressedVideo starts with H.264's sequence parameters."""
    try:
        return b"\0\0\1\x67" in bytes(_Fields(data).blob()[:64])
    except struct.error:
        return False


class Decoder:
    """For one topic. Video must be given every message from a keyframe on."""

    def __init__(self, type_name: str) -> None:
        self._type = type_name
        self._codec: Any = None

    def decode(self, data: bytes) -> av.VideoFrame | None:
        """None for what is damaged, or no colour image."""
        try:
            fields = _Fields(data)
            if self._type == RAW:
                return _raw(fields)
            if self._type == VIDEO:
                payload = fields.blob()
                codec = fields.text().replace("h265", "hevc")
            else:
                codec = "png" if "png" in fields.text() else "mjpeg"
                payload = fields.blob()
            if self._codec is None:
                self._codec = av.CodecContext.create(codec, "r")
                self._codec.thread_count = 1
            return next(iter(self._codec.decode(av.Packet(bytes(payload)))), None)
        except (av.FFmpegError, ValueError, struct.error):
            return None


def _raw(fields: _Fields) -> av.VideoFrame | None:
    height = fields.number()
    width = fields.number()
    layout = _RAW_FORMATS.get(fields.text())
    fields.position += 1  # is_bigendian
    step = fields.number()
    pixels = np.frombuffer(fields.blob(), np.uint8)
    if layout is None or not pixels.size:
        return None
    channels = {"gray": 1, "rgba": 4, "bgra": 4}.get(layout, 3)
    rows = pixels.reshape(height, step)[:, : width * channels]
    shape = (height, width, channels) if channels > 1 else (height, width)
    return av.VideoFrame.from_ndarray(rows.reshape(shape), layout)
