"""The process in which `Worker` has bags read. Paths travel as bytes: they may not be UTF-8."""

import contextlib
import os
import sys
from collections.abc import Callable
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import msgspec

from robot_io.errors import InputError
from robot_io.nodes.console.judge import judge
from robot_io.nodes.console.playback import Playback
from robot_io.recording.write.provenance import storable


@lru_cache(maxsize=3)
def _opened(path: bytes, version: int) -> Playback:
    return Playback(Path(os.fsdecode(path)))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "judge": lambda path, earlier: judge(Path(os.fsdecode(path)), earlier),
    "series": lambda path, version: _opened(path, version).series,
    "scene": lambda path, version: _opened(path, version).scene(),
    "image": lambda path, version, camera, time: _opened(path, version).image(camera, time),
}


def main() -> None:
    connection = Connection(sys.stdin.fileno())
    with contextlib.suppress(EOFError, ConnectionError):  # the console has ended
        while True:
            function, arguments = msgspec.msgpack.decode(connection.recv_bytes())
            try:
                reply = _FUNCTIONS[function](*arguments), ""
            except (InputError, OSError) as error:
                reply = None, storable(str(error))
            connection.send_bytes(msgspec.msgpack.encode(reply))


if __name__ == "__main__":
    main()
