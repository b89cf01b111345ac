"""A baseline: two dora nodes, with its zero-copy output for images. It stays on loopback."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import dora
import numpy as np
import pyarrow

_STAMP = np.dtype(np.int64).itemsize
_CLI = "import sys, dora_cli; sys.exit(dora_cli.py_main())"  # as its own `dora` command does


def dataflow(folder: Path, commands: Mapping[str, Sequence[str]]) -> tuple[list[str], dict]:
    """The command, and its environment, by which dora runs the `writer` and the `reader`."""
    nodes: dict[str, dict] = {
        role: {"id": role, "path": program, "args": shlex.join(arguments)}
        for role, (program, *arguments) in commands.items()
    }
    nodes["writer"]["outputs"] = ["data"]
    nodes["reader"]["inputs"] = {"data": "writer/data"}
    (folder / "dataflow.yaml").write_text(json.dumps({"nodes": list(nodes.values())}))
    overlay = folder / "zenoh.json5"
    overlay.write_text(json.dumps({"scouting": {"multicast": {"enabled": False}}}))
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("DORA_", "ZENOH_"))}
    environment["DORA_ZENOH_CONFIG_OVERLAY"] = str(overlay)
    environment["DORA_ZENOH_MULTICAST"] = "off"
    return [sys.executable, "-c", _CLI, "run", str(folder / "dataflow.yaml")], environment


class DoraNode:
    """A message is a stamp and bare values, with no metadata."""

    def __init__(self, images: bool) -> None:
        self._images = images
        pyarrow.array([0.0]).to_numpy()  # the first call takes a fifth of a second
        self._node = dora.Node()

    def writer(self, payload: np.ndarray) -> Callable[[int], None]:
        node: Any = self._node  # its type stubs lack send_output_raw
        if not self._images:
            values = np.tile(payload, 3)
            return lambda stamp: node.send_output(
                "data", stamp.to_bytes(_STAMP, sys.byteorder) + values.tobytes()
            )
        pixels = payload.data.cast("B")

        def write(stamp: int) -> None:
            sample = node.send_output_raw("data", _STAMP + len(pixels))
            with sample.as_memoryview() as memory:
                memory[:_STAMP] = stamp.to_bytes(_STAMP, sys.byteorder)
                memory[_STAMP:] = pixels
            sample.send()

        return write

    def read(self, arrived: Callable[[int], None], done: Callable[[], bool]) -> None:
        while not done():
            event = self._node.next(timeout=0.5)
            if event is None:
                return
            if event["type"] == "INPUT":
                data = event["value"].to_numpy().copy()
                arrived(int.from_bytes(data[:_STAMP].data, sys.byteorder))

    def close(self) -> None:
        del self._node
