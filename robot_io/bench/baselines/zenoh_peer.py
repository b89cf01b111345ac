"""A baseline: two Zenoh peers, set up as its own latency examples are.

That is the low-latency transport on a Unix socket, express messages, a callback on the receiving
thread, and shared memory for images. Nothing scouts, and nothing listens on a network.
"""

import json
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import zenoh

from robot_io.timing import clock

_KEY = "bench"
_STAMP = struct.Struct("q")
_POOL = 32 << 20


class ZenohPeer:
    """The writer listens, and the reader connects. A message is a stamp and bare values."""

    def __init__(self, folder: Path, role: str, images: bool) -> None:
        self._images = images
        socket = [f"unixsock-stream/{folder}/zenoh"]
        settings = {
            "mode": "peer",
            "scouting/multicast/enabled": False,
            "scouting/gossip/enabled": False,
            "listen/endpoints": socket if role == "writer" else [],
            "connect/endpoints": [] if role == "writer" else socket,
            "connect/retry": {"period_init_ms": 50, "period_max_ms": 50},
            "transport/unicast/lowlatency": True,
            "transport/unicast/qos/enabled": False,  # the low-latency transport has none
            "transport/shared_memory/mode": "init",
        }
        config = zenoh.Config()
        for key, value in settings.items():
            config.insert_json5(key, json.dumps(value))
        self._session = zenoh.open(config)

    def writer(self, payload: np.ndarray) -> Callable[[int], None]:
        publisher = self._session.declare_publisher(_KEY, express=True)
        if not self._images:
            values = np.tile(payload, 3)
            return lambda stamp: publisher.put(_STAMP.pack(stamp) + values.tobytes())
        provider = zenoh.shm.ShmProvider.default_backend(_POOL)
        policy = zenoh.shm.BlockOn(zenoh.shm.GarbageCollect())
        pixels = payload.tobytes()  # it takes no array; this copy is not held against it

        def write(stamp: int) -> None:
            provider.garbage_collect()  # so that it reuses memory that is already mapped
            buffer = provider.alloc(_STAMP.size + len(pixels), policy)
            buffer[: _STAMP.size] = _STAMP.pack(stamp)
            buffer[_STAMP.size :] = pixels
            publisher.put(buffer)

        return write

    def read(self, arrived: Callable[[int], None], done: Callable[[], bool]) -> None:
        dtype = np.uint8 if self._images else np.float64

        def receive(sample: Any) -> None:
            data = sample.payload.to_bytes()
            np.frombuffer(data, dtype, offset=_STAMP.size)
            arrived(_STAMP.unpack_from(data)[0])

        callback = zenoh.handlers.Callback(receive, indirect=False)
        with self._session.declare_subscriber(_KEY, callback):
            while not done():
                clock.sleep(0.1)

    def close(self) -> None:
        self._session.close()
