"""Finds and reads a manifest: a YAML file, or the one that a packed model carries."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from robot_io.errors import InputError
from robot_io.files.paths import expand_path, missing_file
from robot_io.files.text import MAX_BYTES
from robot_io.files.yaml_file import Document, read_yaml
from robot_io.policy.engines.onnx import read_metadata
from robot_io.station.resolve.files import config_folder

PACKED_MANIFEST = "robot_io.manifest"


def find_manifest(name: str) -> Path:
    built_in = {path.stem: path for path in config_folder().glob("policies/*.yaml")}
    path = built_in.get(name) or expand_path(name)
    if not path.is_file():
        raise InputError(f"policy: {missing_file(path)}")
    return path


def is_model(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def read_manifest(path: Path) -> Document:
    if not is_model(path):
        return read_yaml(path, sets=("providers",))
    if not (document := packed_manifest(path, read_metadata(path))):
        raise InputError(
            f"policy: {path.name} is a model that carries no manifest. Name the YAML manifest "
            "that describes it, or put that inside with: robot-io policy pack"
        )
    return document


def packed_manifest(path: Path, metadata: Mapping[str, str]) -> Document | None:
    if (text := metadata.get(PACKED_MANIFEST)) is None:
        return None
    try:
        # One that was packed with no `gripper_ends` took the lower limit for closed.
        data = {"gripper_ends": "limits", **json.loads(text[:MAX_BYTES])}
        return Document(path, {**data, "model": path.name})
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path}: the manifest inside is damaged. Pack it again.") from None


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
