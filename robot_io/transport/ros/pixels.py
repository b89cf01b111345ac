"""Reads ROS images and calibrations as cv_bridge, image_transport and image_geometry do.

A message is any object with the right fields, so this serves both live topics and bags. One that
can't be read raises ValueError, whose text can follow the name of its topic.
"""

import struct
from typing import Any

import av
import numpy as np

from robot_io.hal.samples import CameraInfo

ONE_THREAD: dict[str, Any] = {"threads": 1} if int(av.__version__.split(".")[0]) >= 17 else {}
"""Newer PyAV shares each conversion among threads. That costs more, and seams a mosaic."""

_CHANNELS = {  # how many a pixel has, and which are red, green and blue
    "rgb": (3, [0, 1, 2]),
    "bgr": (3, [2, 1, 0]),
    "rgba": (4, [0, 1, 2]),
    "bgra": (4, [2, 1, 0]),
    "mono": (1, [0, 0, 0]),
}
_BAYER = ("bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg")
_ENCODINGS = {f"{name}{bits}": (name, bits) for name in (*_CHANNELS, *_BAYER) for bits in (8, 16)}
_OPENCV_TYPES = {  # these name no colours, so OpenCV's own order is meant
    "8UC1": "mono8",
    "8UC3": "bgr8",
    "8UC4": "bgra8",
    "16UC1": "mono16",
    "16UC3": "bgr16",
    "16UC4": "bgra16",
}
_PACKED_YUV = {"yuv422": "uyvy422", "uyvy": "uyvy422", "yuv422_yuy2": "yuyv422", "yuyv": "yuyv422"}
_PLANAR_YUV = {"nv12": 2, "nv21": 2, "nv24": 1}  # pixels that share their colour, along each axis
_DEPTHS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_CODECS = {b"\xff\xd8": "mjpeg", b"\x89P": "png", b"II": "tiff", b"MM": "tiff"}
_DEPTH_HEADER = struct.Struct("<4xff")
_PLUMB_BOB_TERMS = 5
_RATIONAL_TERMS = (8, 12, 14)


def rgb_of(message: Any) -> np.ndarray:
    """An Image or a CompressedImage as RGB, uint8, (height, width, 3)."""
    if hasattr(message, "format"):
        return _decompress_colour(message)
    encoding = _OPENCV_TYPES.get(message.encoding, message.encoding)
    if encoding in _PACKED_YUV:
        _require_even(message.width)
        return _convert(_PACKED_YUV[encoding], message.width, _rows(message, "u1", 2))
    if encoding in _PLANAR_YUV:
        return _convert(encoding, message.width, *_planes(message, _PLANAR_YUV[encoding]))
    if encoding not in _ENCODINGS:
        raise ValueError(
            f'has the encoding "{encoding[:40]}". Use RGB, BGR, mono or Bayer in 8 or 16 bits, '
            f"or one of {', '.join([*_PACKED_YUV, *_PLANAR_YUV])}"
        )
    name, bits = _ENCODINGS[encoding]
    number = f"u{bits // 8}"
    if name in _BAYER:
        return _debayer(name, _eight_bits(_rows(message, number, 1)))
    channels, order = _CHANNELS[name]
    pixels = _eight_bits(_rows(message, number, channels))
    pixels = pixels.reshape(message.height, message.width, channels)
    return np.ascontiguousarray(pixels if name == "rgb" else pixels[..., order])


def depth_of(message: Any) -> np.ndarray:
    """An Image or a CompressedImage in metres, float32, with NaN where it is unknown."""
    if hasattr(message, "format"):
        depth = _decompress_depth(message)
    elif message.encoding in _DEPTHS:
        number, metres = _DEPTHS[message.encoding]
        depth = _rows(message, number, 1).astype(np.float32) * metres
    else:
        raise ValueError(f'has the encoding "{message.encoding[:40]}", not 16UC1 or 32FC1')
    depth[(depth <= 0) | np.isinf(depth)] = np.nan
    return depth


def calibration_of(message: Any, rectified: bool = False) -> CameraInfo:
    """A CameraInfo as it applies to the images that are published. Its stamp is zero.

    The message describes the whole sensor (REP 104), so its region and binning are applied here.
    """
    if rectified and message.p[0] > 0:
        intrinsics = np.array(message.p, float)[[0, 5, 2, 6]]
    else:
        intrinsics = np.array(message.k, float)[[0, 4, 2, 5]]
    if not (np.isfinite(intrinsics).all() and (intrinsics[:2] > 0).all()):
        raise ValueError("is not calibrated")
    region = message.roi
    binning_x = message.binning_x or 1
    binning_y = message.binning_y or 1
    intrinsics[2:] -= region.x_offset, region.y_offset
    intrinsics /= binning_x, binning_y, binning_x, binning_y
    model, distortion = ("plumb_bob", None) if rectified else _distortion(message)
    return CameraInfo(
        stamp=0,
        width=(region.width or message.width) // binning_x,
        height=(region.height or message.height) // binning_y,
        intrinsics=intrinsics,
        distortion=distortion,
        distortion_model=model,
    )


def is_rectified(topic: str) -> bool:
    """By image_pipeline's names, such as image_rect and image_rect_color."""
    return any(part.startswith("image_rect") for part in topic.split("/"))


def _distortion(message: Any) -> tuple[str, np.ndarray | None]:
    """The model's name and its terms. OpenCV's two pinhole models differ only in their length."""
    terms = np.array(message.d, float)
    if not np.isfinite(terms).all():
        raise ValueError("has a distortion that is not finite")
    if message.distortion_model not in ("", "plumb_bob", "rational_polynomial"):
        return message.distortion_model[:60], terms
    if not terms.any():
        return "plumb_bob", None
    if not terms[_PLUMB_BOB_TERMS:].any():
        return "plumb_bob", np.append(terms, np.zeros(_PLUMB_BOB_TERMS))[:_PLUMB_BOB_TERMS]
    if len(terms) not in _RATIONAL_TERMS:
        raise ValueError(f"has {len(terms)} distortion terms, which fit no model")
    return "rational_polynomial", terms


def _rows(message: Any, number: str, channels: int) -> np.ndarray:
    """Its numbers, as (height, width * channels), without the padding that a row may have."""
    dtype = np.dtype(number).newbyteorder(">" if message.is_bigendian else "<")
    length = message.width * channels * dtype.itemsize
    data = np.frombuffer(message.data, np.uint8)
    _require_bytes(0 < length <= message.step and 0 < len(data) == message.step * message.height)
    rows = data.reshape(message.height, message.step)[:, :length]
    return np.ascontiguousarray(rows).view(dtype)


def _planes(message: Any, sharing: int) -> tuple[np.ndarray, np.ndarray]:
    """Brightness and colour. Drivers disagree on what `step` means here, so it is not used."""
    width = message.width
    height = message.height
    if sharing > 1:
        _require_even(width)
        _require_even(height)
    data = np.frombuffer(message.data, np.uint8)
    stride, spare = divmod(len(data), max(height + 2 * height // sharing**2, 1))
    _require_bytes(height > 0 and 0 < width <= stride and not spare)
    brightness = data[: height * stride].reshape(height, stride)
    colour = data[height * stride :].reshape(height // sharing, -1)
    return brightness[:, :width], colour[:, : 2 * width // sharing]


def _require_bytes(fits: bool) -> None:
    if not fits:
        raise ValueError("holds an image with too few or too many bytes")


def _require_even(length: int) -> None:
    if length % 2:
        raise ValueError("holds a YUV image of an odd size")


def _eight_bits(values: np.ndarray) -> np.ndarray:
    if values.itemsize == 1:
        return values
    return ((values.astype(np.uint32) + 128) // 257).astype(np.uint8)  # 65535 is 255 * 257


def _debayer(pattern: str, mosaic: np.ndarray) -> np.ndarray:
    """Bilinear. FFmpeg needs an even size and is coarse at the edges, so they are mirrored."""
    height, width = mosaic.shape
    padded = np.pad(mosaic, ((2, 2 + height % 2), (2, 2 + width % 2)), mode="reflect")
    rgb = _convert(f"{pattern}8", padded.shape[1], padded)
    return np.ascontiguousarray(rgb[2 : 2 + height, 2 : 2 + width])


def _convert(pixel_format: str, width: int, *planes: np.ndarray) -> np.ndarray:
    frame = av.VideoFrame(width, len(planes[0]), pixel_format)
    for plane, rows in zip(frame.planes, planes, strict=True):
        _bytes_of(plane)[:, : rows.shape[1]] = rows
    return _as_rgb(frame)


def _bytes_of(plane: Any) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)


def _as_rgb(frame: av.VideoFrame) -> np.ndarray:
    return frame.to_ndarray(format="rgb24", **ONE_THREAD).copy()


def _decompress_colour(message: Any) -> np.ndarray:
    """`format` is such as "bayer_rggb8; png compressed", or only "jpeg"."""
    encoding, _, compression = message.format.partition(";")
    rgb = _as_rgb(_decompress(bytes(message.data)))
    name, _ = _ENCODINGS.get(encoding, ("", 0))
    if name in _BAYER and "compressed bgr" not in compression:  # the file holds the mosaic
        return _debayer(name, rgb[..., 0])
    if "compressed rgb" in compression:  # OpenCV wrote it, and took it for BGR
        return np.ascontiguousarray(rgb[..., ::-1])
    return rgb


def _decompress_depth(message: Any) -> np.ndarray:
    """compressedDepth is a header and a PNG, of millimetres or else of scaled inverse depth."""
    encoding, _, compression = message.format.partition(";")
    if "rvl" in compression:
        raise ValueError("is compressed with RVL. Set its publisher's format to png")
    data = bytes(message.data)
    has_header = "compressedDepth" in compression
    frame = _decompress(data[_DEPTH_HEADER.size :] if has_header else data)
    if frame.format.name != "gray16be":
        raise ValueError("holds no 16-bit PNG, so it is no depth image")
    values = _bytes_of(frame.planes[0]).view(">u2")[:, : frame.width].astype(np.float32)
    if not (has_header and encoding == "32FC1"):
        return values * 0.001
    scale, offset = _DEPTH_HEADER.unpack_from(data)
    values[values == 0] = np.nan
    with np.errstate(divide="ignore"):
        return scale / (values - offset)


def _decompress(data: bytes) -> av.VideoFrame:
    if data[:2] not in _CODECS:
        raise ValueError("holds an image that is not JPEG, PNG or TIFF")
    decoder: Any = av.CodecContext.create(_CODECS[data[:2]], "r")
    decoder.thread_count = 1
    if decoder.name != "tiff":  # that one would refuse every tag that it does not know
        decoder.options = {"err_detect": "explode"}  # or half an image passes for a whole one
    try:
        (frame,) = decoder.decode(av.Packet(data))
    except (av.FFmpegError, ValueError):
        raise ValueError("holds a damaged image") from None
    return frame
