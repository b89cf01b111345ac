"""A training's folder: what it was begun with, and the checkpoint from which it goes on."""

import contextlib
import fcntl
import json
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np

from robot_io.errors import InputError
from robot_io.files.atomic import whole_file, write_whole
from robot_io.learning.sapo import State
from robot_io.learning.trainer import Progress

POLICY = "policy.onnx"
UNADAPTED = "unadapted.onnx"
CHECKPOINT = "checkpoint.npz"
DEFINITION = "training.json"
_HASHED = ("task", "station", "model")


@contextlib.contextmanager
def claim(folder: Path, definition: dict[str, Any]) -> Iterator[None]:
    """Nobody else can train in it meanwhile."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            names = {path.name for path in folder.iterdir() if not path.name.endswith(".partial")}
        except BlockingIOError:
            raise InputError(f"--out: another training is running in {folder}.") from None
        except OSError as error:
            raise InputError(f"--out: {folder}: {error.strerror}.") from None
        if {DEFINITION, CHECKPOINT} <= names:
            _require_same(folder, definition)
        elif names - {DEFINITION} or (names and not _is_ours(folder / DEFINITION, definition)):
            raise InputError(f"--out: {folder} holds other files. Name a new folder.")
        else:
            write_whole(folder / DEFINITION, json.dumps(definition, indent=2).encode())
        yield


def trained_policy(folder: Path) -> Path:
    """Where the trained policy goes. One that is adapted stays until it is adapted anew."""
    return folder / (UNADAPTED if os.path.exists(folder / UNADAPTED) else POLICY)


def save(folder: Path, state: State, progress: Progress) -> None:
    counts = np.frombuffer(msgspec.json.encode(progress), np.uint8)
    with whole_file(folder / CHECKPOINT) as draft, draft.open("wb") as file:
        np.savez(file, *jax.device_get(jax.tree.leaves(state)), progress=counts)


def load(folder: Path, like: State) -> tuple[State, Progress] | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    blanks, structure = jax.tree.flatten(like)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            leaves = [arrays[f"arr_{index}"] for index in range(len(blanks))]
            progress = msgspec.json.decode(arrays["progress"].tobytes(), type=Progress)
        for leaf, blank in zip(leaves, blanks, strict=True):
            if (leaf.shape, leaf.dtype) != (blank.shape, blank.dtype):
                raise ValueError("an array has another shape")
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        problem = "is damaged, or is from another version. Name another --out."
        raise InputError(f"{path} {problem}") from None
    return jax.tree.unflatten(structure, leaves), progress


def _is_ours(path: Path, definition: dict[str, Any]) -> bool:
    try:
        return dict(json.loads(path.read_bytes())).keys() == definition.keys()
    except (OSError, ValueError, TypeError):
        return False


def _require_same(folder: Path, definition: dict[str, Any]) -> None:
    try:
        before = dict(json.loads((folder / DEFINITION).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{folder / DEFINITION} is damaged. Name another --out.") from None
    for key, value in definition.items():
        if before.get(key) != value:
            was = "" if key in _HASHED else f" ({before.get(key)})"
            raise InputError(
                f"--out: {folder} holds a training with another {key}{was}. Name another folder."
            )
