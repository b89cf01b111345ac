"""The two ends of a stream in iceoryx2. Readers get copies, so no view outlives its sample."""

import operator
import struct
from types import GenericAlias
from typing import Any

import iceoryx2 as iox
import msgspec
import numpy as np

from robot_io import kernel
from robot_io.errors import StationError
from robot_io.hal.samples import Depth, Image
from robot_io.timing import clock
from robot_io.transport.bus import Publisher, Subscriber
from robot_io.transport.shm.internals import assume_init, loan_slice, payload_length
from robot_io.transport.streams import Stream

MOST_READERS = 16
_GROWTH = 8
MOST_PORTS = 6  # of one publisher: from 1 kB to 32 MB
HALVES = 2
"""An image goes in halves, so that its reader wakes and copies one while the other is written."""
_HALF = struct.Struct("qqiiq")  # stamp, sequence, height, width, first byte; the bytes follow
_TIME_SENT = operator.itemgetter(0)
"""Any sample but an image goes as MessagePack: (when it was sent, the sample)."""
_encode = msgspec.msgpack.Encoder(enc_hook=kernel.array_to_bytes).encode


class Writer(Publisher):
    """A sample that outgrows its port gets a larger port. The old one stays, for what is unread.

    iceoryx2's own growing ports keep books for 256 segments: 63 MB for a stream at 1 kHz, and
    8 MB more of /dev/shm for each of its readers.
    """

    def __init__(self, service: Any, events: Any, size: int) -> None:
        self._service = service
        self._notifier = events.notifier_builder().create()
        self._ports: list[Any] = []
        self._add_port(size + _HALF.size)

    def send(self, sample: Any) -> None:
        data = _encode((clock.now(), sample))
        if len(data) > self._size:
            self._add_port(max(2 * len(data), _GROWTH * self._size))
        loan = loan_slice(self._port, len(data))
        kernel.memory_at(loan.payload_ptr, len(data))[:] = data
        assume_init(loan).send()
        self._notifier.notify()

    @property
    def readers(self) -> int:
        return self._service.dynamic_config.number_of_subscribers

    def _add_port(self, size: int) -> None:
        builder = self._service.publisher_builder().initial_max_slice_len(size)
        self._port = builder.allocation_strategy(iox.AllocationStrategy.Static).create()
        self._ports.append(self._port)
        self._size = size


class ImageWriter(Writer):
    """Sends raw pixels, in two halves."""

    def __init__(self, service: Any, events: Any, size: int) -> None:
        super().__init__(service, events, size // HALVES + 1)

    def send(self, sample: Any) -> None:
        pixels = sample.image if type(sample) is Image else sample.depth
        data = pixels.ravel().view(np.uint8)
        height, width = pixels.shape[:2]
        middle = len(data) // HALVES
        for first, half in ((0, data[:middle]), (middle, data[middle:])):
            loan = loan_slice(self._port, _HALF.size + len(half))
            memory = kernel.memory_at(loan.payload_ptr, _HALF.size + len(half))
            _HALF.pack_into(memory, 0, sample.stamp, sample.sequence, height, width, first)
            np.frombuffer(memory, np.uint8, offset=_HALF.size)[:] = half
            assume_init(loan).send()
            self._notifier.notify()


class Reader(Subscriber):
    """Decodes copies of the samples, in the order in which they were sent."""

    def __init__(self, service: Any, stream: Stream, depth: int) -> None:
        self._service = service
        self._type = stream.type
        try:
            self._port = service.subscriber_builder().buffer_size(depth).create()
        except iox.SubscriberCreateError as error:
            limit = f"at most {MOST_READERS} programs can read it at once"
            raise StationError(f"{stream.topic} can't be read ({error}); {limit}.") from None
        self.has_samples = self._port.has_samples
        self._decode = msgspec.msgpack.Decoder(
            GenericAlias(tuple, (int, stream.type)), dec_hook=kernel.array_from_bytes
        ).decode

    def receive(self) -> list[Any]:
        received = self._port.receive()
        if received is None:
            return []
        timed = []
        while received is not None:
            memory = kernel.memory_at(received.payload_ptr, payload_length(received))
            timed.append(self._decode(memory))  # which copies all that it keeps
            received.delete()
            received = self._port.receive()
        if len(timed) == 1:
            return [timed[0][1]]
        timed.sort(key=_TIME_SENT)  # iceoryx2 goes port by port, and a publisher may have several
        return [sample for _, sample in timed]

    @property
    def connected(self) -> bool:
        return self._service.dynamic_config.number_of_publishers > 0

    def close(self) -> None:
        self._port.delete()


class ImageReader(Reader):
    """An image of which a half was overwritten is lost whole."""

    def __init__(self, service: Any, stream: Stream, depth: int) -> None:
        # With room for the half on its way, which would else push out the newest whole image.
        super().__init__(service, stream, min(HALVES * depth + 1, HALVES * stream.depth))
        self._partial: Any = None

    def receive(self) -> list[Any]:
        images = []
        while (received := self._port.receive()) is not None:
            memory = kernel.memory_at(received.payload_ptr, payload_length(received))
            stamp, sequence, height, width, first = _HALF.unpack_from(memory)
            if not first:
                self._begin(stamp, sequence, height, width)
            partial = self._partial
            if partial and (partial.stamp, partial.sequence) == (stamp, sequence):
                half = np.frombuffer(memory, np.uint8, offset=_HALF.size)
                self._bytes[first : first + len(half)] = half
                if first:
                    images.append(partial)
                    self._partial = None
            received.delete()
        return images

    def _begin(self, stamp: int, sequence: int, height: int, width: int) -> None:
        pixels: np.ndarray
        if self._type is Depth:
            pixels = np.empty((height, width), np.float32)
            self._partial = Depth(stamp=stamp, sequence=sequence, depth=pixels)
        else:
            pixels = np.empty((height, width, 3), np.uint8)
            self._partial = Image(stamp=stamp, sequence=sequence, image=pixels)
        self._bytes = pixels.ravel().view(np.uint8)
