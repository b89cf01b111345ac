"""Puts a manifest, and a sample input and output, inside its model."""

import copy
import json
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.hal.extras import require
from robot_io.policy.engines.engine import InferenceError
from robot_io.policy.normalization import inline
from robot_io.policy.policy import Policy
from robot_io.policy.sample import PACKED_SAMPLE, make_sample
from robot_io.policy.source import PACKED_MANIFEST
from robot_io.policy.weights import PACKED_WEIGHTS, weights_checksum


def pack(policy: Policy, out: Path) -> None:
    require("onnx", "onnx", "policy pack")
    import onnx

    document = policy.document
    if policy.model_path is None:
        raise document.error(("server",), "there is no model to pack this into.")
    data: dict[str, Any] = copy.deepcopy(document.data)
    for key in ("model", "sha256"):
        data.pop(key, None)
    data["gripper_ends"] = policy.manifest.gripper_ends or policy.needs.assumed_ends or "fingers"
    for name, entry in policy.manifest.normalize.items():
        data["normalize"][name] = inline(name, entry, document).model_dump(exclude_defaults=True)
    try:
        sample = make_sample(policy.engine, policy.blank_inputs(), policy.fetched)
    except InferenceError as error:
        raise document.error(("model",), f"it fails on the sample input: {error}") from None
    model = onnx.load(policy.model_path)  # with any weights that lie beside it
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    metadata[PACKED_MANIFEST] = json.dumps(data)
    metadata[PACKED_SAMPLE] = sample
    metadata[PACKED_WEIGHTS] = weights_checksum(policy)
    onnx.helper.set_model_props(model, metadata)
    try:
        content = model.SerializeToString()
    except Exception:  # protobuf's errors differ by version
        raise InputError(
            "One ONNX file holds at most 2 GB. Deploy this with its manifest."
        ) from None
    write_whole(out, content)
