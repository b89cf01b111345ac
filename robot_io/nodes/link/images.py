"""Compresses and restores images, each stream's on a thread of its own."""

import queue
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import zstandard

from robot_io.hal.samples import Depth, Image
from robot_io.transport.streams import Stream

_MOST_WAITING = 8


class Codec:
    """Each image stands alone, so a lost one spoils no other. Depth is always lossless."""

    def __init__(self, stream: Stream, size: tuple[int, int], lossless: bool) -> None:
        self._is_depth = stream.type is Depth
        self._width, self._height = size
        self._is_jpeg = not (lossless or self._is_depth)
        if self._is_jpeg:
            import av  # only a station with a camera waits for this

            from robot_io.recording.format.images import Encoder

            self._encoder = Encoder("jpeg", *size)
            self._decoder: Any = av.CodecContext.create("mjpeg", "r")
            self._packet = av.Packet

    def compress(self, sample: Image | Depth) -> bytes:
        pixels = sample.depth if isinstance(sample, Depth) else sample.image
        if self._is_jpeg:
            return self._encoder.encode(pixels)
        # Pixels compress best as planes of bytes, each byte as its difference from the last.
        planes = (
            np.ascontiguousarray(pixels).view(np.uint8).reshape(self._width * self._height, -1).T
        )
        return zstandard.compress(np.diff(planes.ravel(), prepend=np.uint8(0)).tobytes(), 1)

    def restore(self, data: bytes, stamp: int, sequence: int) -> Image | Depth:
        """Raises ValueError for what is no image of this stream."""
        shape = self._height, self._width, 4 if self._is_depth else 3
        if self._is_jpeg:
            (frame,) = self._decoder.decode(self._packet(data))
            pixels = frame.to_ndarray(format="rgb24").reshape(shape)
        else:
            try:
                with zstandard.ZstdDecompressor().stream_reader(data) as reader:
                    steps = np.frombuffer(reader.read(int(np.prod(shape))), np.uint8)
            except zstandard.ZstdError as error:
                raise ValueError(str(error)) from None
            planes = np.cumsum(steps, dtype=np.uint8).reshape(shape[2], *shape[:2])
            pixels = np.stack(list(planes), axis=-1)
        if self._is_depth:
            return Depth(stamp=stamp, sequence=sequence, depth=pixels.view(np.float32)[..., 0])
        return Image(stamp=stamp, sequence=sequence, image=pixels)


class Worker:
    """A thread with a short queue of jobs."""

    def __init__(self) -> None:
        self._jobs: queue.Queue[Callable[[], None] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def offer(self, job: Callable[[], None]) -> bool:
        """False if it is too far behind to take it."""
        if self._jobs.qsize() >= _MOST_WAITING:
            return False
        self._jobs.put(job)
        return True

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
