"""A policy server that reads and writes with openpi's own encoding."""

import threading

import numpy as np
import pytest
from openpi_client import msgpack_numpy
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


class Server:
    """It asks for 0.3 rad, unless `reply` is set to something else."""

    def __init__(self):
        self.heard = []
        self.keys = []
        self.reply = None
        self._server = serve(self._handle, "127.0.0.1", 0, compression=None, max_size=None)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()

    def _handle(self, connection):
        self.keys.append(connection.request.headers.get("Authorization"))
        connection.send(msgpack_numpy.packb({"reset_pose": np.zeros(2)}))
        try:
            for request in connection:
                self.heard.append(msgpack_numpy.unpackb(request))
                if self.reply == "hang up":
                    return
                timing = {"infer_ms": np.float32(3)}
                sound = {"actions": np.full((25, 1), 0.3), "policy_timing": timing}
                if self.reply != "silence":
                    connection.send(self.reply or msgpack_numpy.packb(sound))
        except ConnectionClosed:
            pass


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()
