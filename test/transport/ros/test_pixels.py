"""Each encoding gives what OpenCV gives, as cv_bridge calls it."""

import array
import struct

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, RegionOfInterest

from robot_io.transport.ros.pixels import calibration_of, depth_of, is_rectified, rgb_of

BAYER = {  # OpenCV names a pattern by its second row
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
SMOOTH = cv2.resize(np.uint8([[[200, 30, 10], [20, 180, 60]]]), (64, 48))


def noise(*shape, bits=8):
    return np.random.default_rng(0).integers(2**bits, size=shape).astype(f"u{bits // 8}")


def raw(encoding, pixels, padding=3, big=False, height=None):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<")).reshape(len(pixels), -1)
    rows = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=77)
    return Image(
        encoding=encoding,
        width=pixels.shape[1],
        height=height or len(pixels),
        step=rows.shape[1],
        is_bigendian=int(big),
        data=array.array("B", rows.tobytes()),
    )


def compressed(text, suffix, pixels, header=b""):
    data = header + cv2.imencode(suffix, pixels)[1].tobytes()
    return CompressedImage(format=text, data=array.array("B", data))


def difference(ours, theirs):
    assert ours.dtype == np.uint8 and ours.shape == theirs.shape and ours.flags.c_contiguous
    if theirs.dtype == np.uint16:
        theirs = cv2.convertScaleAbs(theirs, alpha=255 / 65535)
    return np.abs(ours.astype(int) - theirs)


@pytest.mark.parametrize(("bits", "big"), [(8, False), (8, True), (16, False), (16, True)])
def test_colour_and_mono(bits, big):
    for name, channels, code in [
        ("rgb", 3, None),
        ("bgr", 3, cv2.COLOR_BGR2RGB),
        ("rgba", 4, cv2.COLOR_RGBA2RGB),
        ("bgra", 4, cv2.COLOR_BGRA2RGB),
        ("mono", 1, cv2.COLOR_GRAY2RGB),
    ]:
        pixels = noise(7, 9, channels, bits=bits)
        theirs = pixels if code is None else cv2.cvtColor(pixels, code)
        assert not difference(rgb_of(raw(f"{name}{bits}", pixels, big=big)), theirs).any()
        if not name.startswith("rgb"):
            assert not difference(rgb_of(raw(f"{bits}UC{channels}", pixels, big=big)), theirs).any()


@pytest.mark.parametrize("pattern", BAYER)
def test_bayer(pattern):
    for shape in [(480, 64), (21, 35)]:
        for bits, big in [(8, False), (16, False), (16, True)]:
            mosaic = noise(*shape, bits=bits)
            ours = rgb_of(raw(f"{pattern}{bits}", mosaic, big=big))
            inner = difference(ours, cv2.cvtColor(mosaic, BAYER[pattern]))[1:-1, 1:-1]
            assert inner.max() <= 2


def test_a_plain_colour_reaches_the_edges_of_a_mosaic():
    mosaic = np.tile(np.uint8([[200, 90], [90, 10]]), (4, 5))[:7, :9]
    assert (rgb_of(raw("bayer_rggb8", mosaic)) == [200, 90, 10]).all()


@pytest.mark.parametrize("padding", [0, 4])
def test_yuv(padding):
    for encodings, encode, decode in [
        (("yuv422", "uyvy"), cv2.COLOR_RGB2YUV_UYVY, cv2.COLOR_YUV2RGB_UYVY),
        (("yuv422_yuy2", "yuyv"), cv2.COLOR_RGB2YUV_YUY2, cv2.COLOR_YUV2RGB_YUY2),
    ]:
        pixels = cv2.cvtColor(SMOOTH, encode)
        for encoding in encodings:
            ours = rgb_of(raw(encoding, pixels, padding))
            assert difference(ours, cv2.cvtColor(pixels, decode)).max() <= 6
    planar = cv2.cvtColor(SMOOTH, cv2.COLOR_RGB2YUV_I420)
    brightness = planar[:48]
    colour = planar[48:].reshape(2, 24, 32).transpose(1, 2, 0)
    pixels = np.vstack([brightness, colour.reshape(24, 64)])
    for encoding, decode in [("nv12", cv2.COLOR_YUV2RGB_NV12), ("nv21", cv2.COLOR_YUV2RGB_NV21)]:
        ours = rgb_of(raw(encoding, pixels, padding, height=48))
        assert difference(ours, cv2.cvtColor(pixels, decode)).max() <= 6
    whole = np.vstack([brightness, colour.repeat(2, axis=0).repeat(2, axis=1).reshape(96, 64)])
    ours = rgb_of(raw("nv24", whole, 0, height=48))
    assert difference(ours, cv2.cvtColor(pixels, cv2.COLOR_YUV2RGB_NV12)).max() <= 6


def test_compressed_colour():
    bgr = SMOOTH[..., ::-1]
    for message, tolerance in [
        (compressed("rgb8; jpeg compressed bgr8", ".jpg", bgr), 12),
        (compressed("jpeg", ".jpg", bgr), 12),
        (compressed("bgr8; png compressed bgr8", ".png", bgr), 0),
        (compressed("rgb8; png compressed rgb8", ".png", SMOOTH), 0),
        (compressed("bgr16; png compressed bgr16", ".png", bgr.astype(np.uint16) * 257), 2),
        (compressed("bgr8; tiff compressed bgr8", ".tiff", bgr), 0),
        (compressed("bayer_rggb8; png compressed bgr8", ".png", bgr), 0),
    ]:
        assert difference(rgb_of(message), SMOOTH).max() <= tolerance, message.format
    mosaic = noise(8, 8)
    ours = rgb_of(compressed("bayer_gbrg8; png compressed ", ".png", mosaic))
    assert (ours == rgb_of(raw("bayer_gbrg8", mosaic))).all()
    assert (rgb_of(compressed("mono8; png compressed ", ".png", mosaic))[..., 1] == mosaic).all()


def test_depth_is_in_metres_and_nan_where_unknown():
    millimetres = np.uint16([[1500, 0, 250]])
    metres = np.float32([[1.5, np.inf, 0.25]])
    inverse = np.uint16([[300, 0, 2300]])  # 600 / depth - 100
    header = struct.pack("<iff", 0, 600, -100)
    for message in [
        raw("16UC1", millimetres, big=True),
        raw("mono16", millimetres),
        raw("32FC1", metres),
        raw("32FC1", metres, big=True),
        compressed("16UC1; png compressed ", ".png", millimetres),
        compressed("16UC1; compressedDepth png", ".png", millimetres, header),
        compressed("32FC1; compressedDepth", ".png", inverse, header),
    ]:
        depth = depth_of(message)
        assert depth.dtype == np.float32
        assert depth[0] == pytest.approx([1.5, np.nan, 0.25], nan_ok=True)


@pytest.mark.parametrize(
    ("read", "message", "words"),
    [
        (rgb_of, raw("32FC3", noise(2, 2)), 'encoding "32FC3"'),
        (rgb_of, raw("rgb8", noise(2, 4)), "too few"),
        (rgb_of, raw("mono8", noise(2, 4), height=3), "too few"),
        (rgb_of, Image(encoding="bayer_rggb8"), "too few"),
        (rgb_of, Image(encoding="nv12"), "too few"),
        (rgb_of, raw("nv12", noise(4, 4), 0), "too few"),
        (rgb_of, raw("yuyv", noise(2, 3, 2)), "odd size"),
        (rgb_of, CompressedImage(data=array.array("B", b"\xff\xd8torn")), "damaged"),
        (rgb_of, CompressedImage(), "not JPEG"),
        (depth_of, raw("mono8", noise(2, 2)), "not 16UC1"),
        (depth_of, CompressedImage(format="16UC1; compressedDepth rvl"), "format to png"),
        (depth_of, compressed("16UC1; jpeg compressed", ".jpg", noise(8, 8)), "no depth"),
        (calibration_of, CameraInfo(width=64, height=48), "not calibrated"),
    ],
)
def test_what_cannot_be_read_is_named(read, message, words):
    with pytest.raises(ValueError, match=words):
        read(message)


def info(**fields):
    matrix = np.array([500.0, 0, 320, 0, 510, 240, 0, 0, 1])
    return CameraInfo(width=640, height=480, k=matrix, **fields)


def test_the_region_is_applied_before_the_binning():
    region = RegionOfInterest(x_offset=400, y_offset=40, width=200, height=400)
    ours = calibration_of(info(roi=region, binning_x=2, binning_y=4))
    assert (ours.width, ours.height) == (100, 100)
    assert ours.intrinsics.tolist() == [250, 127.5, -40, 50]


@pytest.mark.parametrize(
    ("model", "terms", "our_model", "our_terms"),
    [
        ("", [], "plumb_bob", None),
        ("rational_polynomial", [0] * 8, "plumb_bob", None),
        ("plumb_bob", [1, 2, 3, 4], "plumb_bob", [1, 2, 3, 4, 0]),
        ("rational_polynomial", [1, 2, 3, 4, 5, 0, 0, 0], "plumb_bob", [1, 2, 3, 4, 5]),
        ("rational_polynomial", [1] * 8, "rational_polynomial", [1] * 8),
        ("plumb_bob", [1] * 14, "rational_polynomial", [1] * 14),
        ("equidistant", [1, 2, 3, 4], "equidistant", [1, 2, 3, 4]),
        ("fov", [1], "fov", [1]),
    ],
)
def test_each_distortion_model_keeps_its_terms(model, terms, our_model, our_terms):
    ours = calibration_of(info(distortion_model=model, d=[float(term) for term in terms]))
    assert (ours.intrinsics.tolist(), ours.distortion_model) == ([500, 510, 320, 240], our_model)
    assert (None if ours.distortion is None else ours.distortion.tolist()) == our_terms


def test_a_rectified_image_has_the_projection_and_no_distortion():
    projection = np.array([450.0, 0, 300, -9, 0, 460, 250, 0, 0, 0, 1, 0])
    ours = calibration_of(info(p=projection, d=[0.1] * 5), rectified=True)
    assert (ours.intrinsics.tolist(), ours.distortion) == ([450, 460, 300, 250], None)
    assert is_rectified("/left/image_rect_color/compressed") and not is_rectified("/rect/image_raw")
