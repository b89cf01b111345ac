"""The floor for an image: one copy into iceoryx2, and a reader that only looks at the stamp."""

import ctypes
from collections.abc import Callable

import iceoryx2 as iox
import numpy as np

from robot_io.ipc.run_folder import RunFolder
from robot_io.transport.shm.bus import open_node, with_retries

_STAMP = ctypes.sizeof(ctypes.c_int64)


class BareIceoryx2:
    """One end of a stream, through iceoryx2's public API alone."""

    def __init__(self, run: RunFolder) -> None:
        self._node = open_node(run)

        def named() -> iox.ServiceBuilder:
            return self._node.service_builder(iox.ServiceName.new("bare"))

        payload = iox.Slice[ctypes.c_uint8]
        self._service = with_retries(lambda: named().publish_subscribe(payload).open_or_create())
        self._events = with_retries(lambda: named().event().open_or_create())

    def writer(self, payload: np.ndarray) -> Callable[[int], None]:
        size = _STAMP + payload.nbytes
        source = payload.ctypes.data
        publisher = self._service.publisher_builder().initial_max_slice_len(size).create()
        notifier = self._events.notifier_builder().create()

        def write(stamp: int) -> None:
            loan = publisher.loan_slice_uninit(size)
            ctypes.c_int64.from_address(loan.payload_ptr).value = stamp
            ctypes.memmove(loan.payload_ptr + _STAMP, source, payload.nbytes)
            loan.assume_init().send()
            notifier.notify()

        return write

    def read(self, arrived: Callable[[int], None], done: Callable[[], bool]) -> None:
        subscriber = self._service.subscriber_builder().create()
        listener = self._events.listener_builder().create()
        timeout = iox.Duration.from_secs(1)
        while not done():
            listener.timed_wait(timeout)
            while (sample := subscriber.receive()) is not None:
                arrived(ctypes.c_int64.from_address(sample.payload_ptr).value)
                sample.delete()

    def close(self) -> None:
        """Its files go with the run's folder."""
