"""The input and output that a packed model carries, to prove that it still computes the same."""

import base64
import json
import math
import zlib
from collections.abc import Mapping

import numpy as np

from robot_io.policy.engines.engine import Engine, InferenceError

PACKED_SAMPLE = "robot_io.sample"
TOLERANCE = 1e-3
"""Of the largest output, or of 1. A GPU's TF32 and FP16 get ten times as much."""


def make_sample(engine: Engine, blanks: Mapping[str, np.ndarray], outputs: list[str]) -> str:
    random = np.random.default_rng(0)
    inputs = {}
    for name, blank in blanks.items():
        # A short pattern, so that an image takes no room.
        levels = np.resize(random.integers(0, 256, 1021), blank.shape)
        values = {"f": levels / 256, "u": levels}.get(blank.dtype.kind, blank)
        inputs[name] = np.asarray(values, blank.dtype)
    results = dict(zip(outputs, engine.infer(inputs, outputs), strict=True))
    for name, values in results.items():
        if not np.isfinite(values).all():
            raise InferenceError(f"its output {name} is not finite.")
    return json.dumps({"inputs": _encode(inputs), "outputs": _encode(results)})


def check_sample(engine: Engine) -> float | None:
    """The largest difference, or None if there is no sample."""
    if PACKED_SAMPLE not in engine.metadata:
        return None
    try:
        sample = json.loads(engine.metadata[PACKED_SAMPLE])
        inputs = _decode(sample["inputs"])
        wanted = _decode(sample["outputs"])
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, zlib.error):
        raise InferenceError("the sample inside it is damaged. Pack it again.") from None
    worst = 0.0
    for (name, old), new in zip(wanted.items(), engine.infer(inputs, list(wanted)), strict=True):
        coarse = engine.where != "CPU" or old.dtype == np.float16
        allowed = TOLERANCE * (10 if coarse else 1) * float(np.abs(old).max(initial=1))
        same_shape = new.shape == old.shape
        error = float(np.abs(new.astype(float) - old).max(initial=0)) if same_shape else math.inf
        if not error <= allowed:
            raise InferenceError(
                f"on the sample packed with it, {name} is off by {error:.3g} on {engine.where}. "
                "It was changed after packing, or this provider computes it differently."
            )
        worst = max(worst, error)
    return worst


def _encode(arrays: Mapping[str, np.ndarray]) -> dict[str, dict]:
    return {
        name: {
            "type": array.dtype.name,
            "shape": array.shape,
            "data": base64.b64encode(
                zlib.compress(b"" if array.dtype == object else array.tobytes())
            ).decode(),
        }
        for name, array in arrays.items()
    }


def _decode(entries: Mapping[str, dict]) -> dict[str, np.ndarray]:
    arrays = {}
    for name, entry in entries.items():
        if not 0 <= math.prod(entry["shape"]) <= 1 << 26:
            raise ValueError(name)
        if entry["type"] == "object":
            arrays[name] = np.full(entry["shape"], "", object)
        else:
            most = 8 * math.prod(entry["shape"]) + 1
            data = zlib.decompressobj().decompress(base64.b64decode(entry["data"]), most)
            arrays[name] = np.frombuffer(data, entry["type"]).reshape(entry["shape"])
    return arrays
