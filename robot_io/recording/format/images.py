"""Colour images as a bag stores them: H.264, JPEG or raw."""

import struct
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from robot_io.transport.ros.cdr_writer import CdrWriter
from robot_io.transport.ros.pixels import ONE_THREAD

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

_DECODERS = {"h264": "h264", "h265": "hevc", "vp9": "vp9", "av1": "libdav1d", "jpeg": "mjpeg"}
_BT601 = 6


def h264_pixel_format(width: int, height: int) -> str:
    return "yuv444p" if width % 2 or height % 2 else "yuv420p"


def configure_h264(codec: Any, width: int, height: int, **options: str) -> None:
    codec.width = width
    codec.height = height
    codec.pix_fmt = h264_pixel_format(width, height)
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
            image, codec.width, codec.height, codec.pix_fmt, **ONE_THREAD
        )
        frame.pts = self._count
        frame.time_base = codec.time_base
        self._count += 1
        return b"".join(map(bytes, codec.encode(frame)))


def pack(type_name: str, time: int, frame_id: str, payload: bytes) -> bytes:
    """A CompressedVideo or a CompressedImage, as little-endian CDR."""
    writer = CdrWriter()
    writer.header(time, frame_id)
    if type_name == VIDEO:
        writer.blob(payload)
        writer.text("h264")
    else:
        writer.text("jpeg")
        writer.blob(payload)
    return writer.finish()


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


class PacketDecoder:
    """For one topic's compressed images. Video must be given every packet from a keyframe on."""

    def __init__(self) -> None:
        self._codec: Any = None

    def decode(self, image_format: str, payload: bytes) -> av.VideoFrame | None:
        """None for what is damaged. Raises ValueError for a format that is not known."""
        if self._codec is None:
            if image_format not in _DECODERS:
                raise ValueError(f'has the format "{image_format[:40]}", which is not known')
            self._codec = av.CodecContext.create(_DECODERS[image_format], "r")
            self._codec.thread_count = 1
        try:
            return next(iter(self._codec.decode(av.Packet(payload))), None)
        except av.FFmpegError:
            return None


class Decoder:
    """For the messages of one camera in our own bags."""

    def __init__(self, type_name: str) -> None:
        self._type = type_name
        self._packets = PacketDecoder()

    def decode(self, data: bytes) -> av.VideoFrame | None:
        """None for what is damaged."""
        try:
            fields = _Fields(data)
            if self._type == RAW:
                return _raw(fields)
            if self._type == VIDEO:
                return self._packets.decode("h264", bytes(fields.blob()))
            return self._packets.decode(fields.text(), bytes(fields.blob()))
        except (ValueError, struct.error):
            return None


def _raw(fields: _Fields) -> av.VideoFrame:
    height = fields.number()
    width = fields.number()
    fields.text()  # the encoding, which is rgb8
    fields.position += 1  # is_bigendian
    fields.number()  # the step
    pixels = np.frombuffer(fields.blob(), np.uint8).reshape(height, width, 3)
    return av.VideoFrame.from_ndarray(pixels, "rgb24")
