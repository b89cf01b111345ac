"""Makes the JPEG images that a page shows."""

import av
import numpy as np

from robot_io.recording.format.images import Encoder

WIDEST_IMAGE = 640


class Previews:
    """Keeps an encoder for each size of image. It is for one thread at a time."""

    def __init__(self) -> None:
        self._encoders: dict[tuple[int, int], Encoder] = {}

    def encode(self, image: np.ndarray | av.VideoFrame) -> bytes:
        if isinstance(image, np.ndarray):
            size = image.shape[1], image.shape[0]
        else:
            size = image.width, image.height
        if size not in self._encoders:
            scale = min(WIDEST_IMAGE / size[0], 1)
            width, height = (max(round(side * scale / 2) * 2, 2) for side in size)
            self._encoders[size] = Encoder("jpeg", width, height)
        return self._encoders[size].encode(image)
