"""Finds cameras with pyrealsense2, which is imported only when it is needed."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from robot_io.hal import DeviceError

_ANY_PRODUCT = 0xFF
_SOFTWARE_ONLY = 0x100


def sdk() -> Any:
    try:
        import pyrealsense2
    except ModuleNotFoundError:
        fix = f"Run: {sys.executable} -m pip install pyrealsense2"
        raise DeviceError(f"RealSense cameras need pyrealsense2. {fix}") from None
    except ImportError as error:
        fix = "Run: sudo apt install libusb-1.0-0 libudev1"
        raise DeviceError(f"pyrealsense2 can't be loaded: {error}. {fix}") from None
    return pyrealsense2


def new_context(software_only: bool = False) -> Any:
    """An SDK context that never looks for cameras on the network."""
    settings: dict[str, Any] = {"dds": {"enabled": False}}
    if software_only:
        settings["device-mask"] = _ANY_PRODUCT | _SOFTWARE_ONLY
    return sdk().context(json.dumps(settings))


def cameras(context: Any) -> Iterator[Any]:
    """The cameras that can be opened, without the webcams that the SDK may list too."""
    listed = context.query_devices()
    for index in range(len(listed)):
        try:
            camera = listed[index]
            name = camera_attribute(camera, "name")
            serial = camera_attribute(camera, "serial_number")
        except RuntimeError:  # another camera's trouble is not ours, and it may just have left
            continue
        if serial and name != "Platform Camera":
            yield camera


def camera_attribute(camera: Any, name: str) -> str:
    key = getattr(sdk().camera_info, name)
    return camera.get_info(key) if camera.supports(key) else ""


def modes(camera: Any, stream: str, pixel_format: str) -> set[tuple[int, int, int]]:
    """Each width, height and rate on offer."""
    rs = sdk()
    wanted = getattr(rs.stream, stream), getattr(rs.format, pixel_format)
    profiles = (
        profile.as_video_stream_profile()
        for sensor in camera.query_sensors()
        for profile in sensor.get_stream_profiles()
        if (profile.stream_type(), profile.format()) == wanted
    )
    return {(profile.width(), profile.height(), profile.fps()) for profile in profiles}
