"""A camera's images: cropped, resized, and laid out as the model takes them."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from robot_io.files.validation import Number
from robot_io.policy.manifest import Index
from robot_io.policy.term import Binding, Observation, Term, TermEntry
from robot_io.transport import streams

Side = Annotated[int, Field(ge=1, le=4096)]
Resampling = Literal["bilinear", "bicubic", "box", "nearest"]
_CHANNELS = (1, 3, 4)


class CameraEntry(TermEntry):
    """The keys that `image` and `depth` share."""

    device: str
    """A camera."""
    crop: tuple[Index, Index, Side, Side] | None = None
    """Left, top, width and height, before resizing."""
    size: tuple[Side, Side] | None = None
    """Width and height. Default: the model's, or else the camera's."""
    fit: Literal["stretch", "pad", "crop"] = "stretch"
    """`pad` and `crop` keep the aspect: the one with zeros, as openpi does, and the other by taking
    the middle."""
    resample: Resampling = "bilinear"
    """Pillow's filter."""
    layout: Literal["chw", "hwc"] | None = None
    """The order of channels, rows and columns. Default: the model's; for a server, `hwc`."""
    type: Literal["uint8", "float32"] | None = None
    """Of each value. Default: the model's; for a server, `uint8`."""


class CameraTerm(Term):
    """An image or a depth map. `size` counts its channels, each with its own offset and scale."""

    def __init__(self, entry: CameraEntry, binding: Binding) -> None:
        self._entry = entry
        self._device = binding.device(entry.device, ("camera",))
        left, top, width, height = entry.crop or (0, 0, *self._device.size)
        if left + width > self._device.size[0] or top + height > self._device.size[1]:
            whole = "x".join(map(str, self._device.size))
            raise binding.error("crop", f"[left, top, width, height] must lie within {whole}.")
        self._crop = np.s_[top : top + height, left : left + width]
        tensor = binding.tensor
        dims = tensor.shape if tensor else ()
        self.layout = entry.layout or (self._layout_of(dims) if tensor else "hwc")
        rows = None
        columns = None
        if len(dims) >= 3:  # a flat input says nothing of the image's size
            rows, columns = dims[-3:-1] if self.layout == "hwc" else dims[-2:]
        self._size = entry.size or (columns or width, rows or height)
        is_bytes = tensor.dtype == np.uint8 if tensor else self.size == 3
        self.dtype = np.dtype(entry.type or ("uint8" if is_bytes else "float32"))
        sides = self._size[::-1]
        self.shape = (*sides, self.size) if self.layout == "hwc" else (self.size, *sides)

    def _layout_of(self, dims: tuple[int | None, ...]) -> str:
        last = dims[-1] if len(dims) >= 3 else None
        if last is None or dims[-3] == self.size:
            return "chw"
        return "hwc" if last in _CHANNELS or last < min(d or 4096 for d in dims[-3:-1]) else "chw"

    def _fitted(self, pixels: np.ndarray) -> np.ndarray:
        """[height, width, channel]. Resizing is Pillow's, as in torchvision, timm and openpi."""
        from PIL import Image as Pillow

        pixels = pixels[self._crop]
        width, height = self._size
        fit = self._entry.fit
        rows, columns = pixels.shape[:2]
        if (columns, rows) != self._size:
            image = Pillow.fromarray(pixels)
            size = self._size
            if fit != "stretch":
                ratio = (max if fit == "pad" else min)(columns / width, rows / height)
                size = (max(int(columns / ratio), 1), max(int(rows / ratio), 1))
                size = (max(size[0], width), max(size[1], height)) if fit == "crop" else size
            image = image.resize(size, Pillow.Resampling[self._entry.resample.upper()])
            left = int((size[0] - width) / 2)
            top = int((size[1] - height) / 2)
            # Cropping past the edges pads with zeros.
            pixels = np.asarray(image.crop((left, top, left + width, top + height)))
        return pixels.reshape(height, width, self.size)


class ImageEntry(CameraEntry):
    """The keys of `image`."""

    channels: Literal["rgb", "bgr"] = "rgb"
    """Their order."""


class Image(CameraTerm):
    """A camera's image: from 0 to 255 as `uint8`, and from 0 to 1 as floats."""

    Entry = ImageEntry
    size = 3

    def __init__(self, entry: ImageEntry, binding: Binding) -> None:
        super().__init__(entry, binding)
        binding.observe(entry.device, ("camera",))
        self._order = 1 if entry.channels == "rgb" else -1

    def read(self, observation: Observation) -> Any:
        pixels = self._fitted(observation.samples[self._device.name].image)[..., :: self._order]
        return pixels if self.dtype == np.uint8 else pixels / np.float32(255)


class DepthEntry(CameraEntry):
    """The keys of `depth`."""

    resample: Resampling = "nearest"
    type: Literal["uint8", "float32"] | None = None
    """Of each value. Default: the model's; for a server, `float32`."""
    unknown: Number = 0
    """The depth where there is none."""


class Depth(CameraTerm):
    """A camera's depth, in metres."""

    Entry = DepthEntry
    size = 1

    def __init__(self, entry: DepthEntry, binding: Binding) -> None:
        super().__init__(entry, binding)
        if not self._device.depth:
            raise binding.error(
                "device", f"{entry.device} needs `depth: true` in the station file."
            )
        self._key = f"{entry.device}/depth"
        self._unknown = np.float32(entry.unknown)
        binding.needs.samples[self._key] = self._device, streams.measured_by(self._device)[-1]

    def read(self, observation: Observation) -> Any:
        depth = observation.samples[self._key].depth
        return self._fitted(np.where(np.isfinite(depth), depth, self._unknown))
