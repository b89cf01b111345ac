"""What camera drivers share: a thread that waits for images, and finds the camera again."""

import contextlib
import threading
from abc import abstractmethod
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from robot_io.hal import (
    Connection,
    Device,
    DeviceError,
    Driver,
    Image,
    Report,
    Review,
    Sample,
    clock,
)

_FIRST_IMAGE_TIMEOUT = 6.0  # seconds
_RETRY = 0.25

Capture = tuple[Image, Sequence[Sample]]
"""An image, and what goes with it."""


class WrongSize(DeviceError):
    """The camera does not offer the size that was asked for. `nearest` is one that it does."""

    def __init__(self, message: str, nearest: tuple[int, int]) -> None:
        super().__init__(message)
        self.nearest = nearest


class CameraOptions(BaseModel):
    """The `hardware` keys that every camera has."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True)

    allow_repeats: bool = False
    """A real sensor has noise, so the same image twice is taken for a stalled camera. Set this
    for a source that has none."""


class CameraDriver(Driver):
    """The base of camera drivers. A thread emits each image, and `read` only checks for silence."""

    kinds = ("camera",)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.device = connection.devices[0]
        self.options = connection.options[self.device.name]
        self.warning = ""
        self.closing = threading.Event()
        self._answered = threading.Event()
        self._lost: dict[str, int] = {}
        self._problem: DeviceError | None = None
        self._received_at = 0
        self._previous = np.empty(0)
        self._thread = threading.Thread(target=self._run, daemon=True, name="camera")

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        if len(devices) > 1:
            raise DeviceError("cameras can't share a connection. Give each its own `driver`")
        return Review()

    @property
    @abstractmethod
    def identity(self) -> str:
        """How the user can tell which camera this is."""

    @abstractmethod
    def captures(self) -> Generator[Capture, None, None]:
        """Connects, and waits for each image. When it ends or fails, it is called again."""

    def open(self) -> None:
        self._thread.start()
        self._answered.wait(_FIRST_IMAGE_TIMEOUT)
        if not self._received_at:
            problem = self._problem or DeviceError(self._silence_message)
            self.close()
            raise problem

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        if now - self._received_at > clock.nanoseconds(max(0.2, 2.5 / device.rate)):
            raise DeviceError(str(self._problem or self._silence_message))
        return ()

    def report(self, device: Device) -> Report:
        return Report(self._lost, self.warning)

    def close(self) -> None:
        self.closing.set()
        self._thread.join(1.5)  # a hung camera can hold it in the kernel

    def lose(self, cause: str, count: int = 1, problem: str = "") -> None:
        """Counts lost frames. `problem` is the error to give if no good frame follows."""
        if count > 0:
            # Replaced whole, since another thread reads it.
            self._lost = {**self._lost, cause: self._lost.get(cause, 0) + count}
            self._problem = DeviceError(f"{self.identity} {problem}") if problem else None

    @property
    def _silence_message(self) -> str:
        return f"{self.identity} sends no images. Replug it, on a USB port of its own"

    def _run(self) -> None:
        while not self.closing.is_set():
            try:
                with contextlib.closing(self.captures()) as captures:
                    for frame, others in captures:
                        if self.closing.is_set():
                            return
                        self._publish(frame, others)
            except DeviceError as error:
                self._problem = error.with_traceback(None)  # or it would keep the camera open
            except Exception as error:  # an SDK can raise anything
                self._problem = DeviceError(f"{self.identity} failed: {error}")
            self._answered.set()
            self.closing.wait(_RETRY)

    def _publish(self, frame: Image, others: Sequence[Sample]) -> None:
        if not self.options.allow_repeats and np.array_equal(frame.image, self._previous):
            advice = "repeats one image. Uncover it or replug it, or set `allow_repeats: true`"
            self.lose("repeated_frames", problem=advice)
            return
        self._previous = frame.image
        self._problem = None
        self._received_at = clock.now()
        for sample in (*others, frame):
            self.connection.emit(self.device.name, sample)
        self._answered.set()
