"""Named arrays between our Python and another, which need share no package but numpy."""

import io
from collections.abc import Mapping
from multiprocessing.connection import Connection
from typing import Any

import numpy as np


class ArrayPipe:
    """One end of a socket pair. Each message is an .npz file, which is read without pickle."""

    def __init__(self, descriptor: int) -> None:
        self._connection = Connection(descriptor)

    def send(self, arrays: Mapping[str, Any]) -> None:
        file = io.BytesIO()
        np.savez(file, **arrays)
        self._connection.send_bytes(file.getvalue())

    def poll(self, timeout: float) -> bool:
        """Whether a message, or the end, arrives within so many seconds."""
        return self._connection.poll(timeout)

    def receive(self) -> dict[str, np.ndarray]:
        """Raises EOFError once the other end has closed."""
        return dict(np.load(io.BytesIO(self._connection.recv_bytes()), allow_pickle=False))

    def close(self) -> None:
        self._connection.close()
