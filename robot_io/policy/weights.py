"""Tells one trained network from another, however its weights are stored."""

import hashlib
import mmap
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from robot_io.policy.policy import Policy

PACKED_WEIGHTS = "robot_io.weights"
"""In a packed model, the checksum of what it was packed from. Its sample catches later changes."""
# How ONNX's protobuf names a file of weights. The package that would parse it is only an extra.
_EXTERNAL_DATA = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")


def external_files(model: Path) -> list[Path]:
    """The weights that the model keeps beside it."""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        spans = [(found.end(), found[1]) for found in _EXTERNAL_DATA.finditer(data)]
        names = {data[at : at + (size[0] & 127) + 128 * sum(size[1:])] for at, size in spans}
    return list(filter(os.path.isfile, (model.parent / os.fsdecode(n) for n in sorted(names))))


def weights_checksum(policy: "Policy") -> str:
    """Packing keeps it. Of a plain model that is one file, it is that file's SHA-256."""
    from robot_io.policy.source import sha256  # it brings in onnxruntime

    if not (model := policy.model_path):
        return ""
    if files := external_files(model):
        return hashlib.sha256("".join(map(sha256, [model, *files])).encode()).hexdigest()
    return policy.engine.metadata.get(PACKED_WEIGHTS) or sha256(model)
