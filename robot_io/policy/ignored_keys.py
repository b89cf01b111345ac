"""Names the keys of a manifest that its other keys leave with no effect."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from robot_io.files.yaml_file import Document, Key
from robot_io.policy.policy import Policy


def note_ignored_keys(policy: Policy) -> None:
    """Adds to the notes of the policy's document."""
    manifest = policy.manifest
    document = policy.document

    def ignore(section: BaseModel, key: Key, names: Iterable[str], why: str) -> None:
        for name in names:
            if name in section.model_fields_set:
                document.note((*key, name), f"this is ignored: {why}.")

    if manifest.server:
        ignore(manifest, (), ("sha256", "providers", "threads"), "it is for a `model`")
    if not policy.chunks:
        ignore(manifest, (), ("timeout",), "it is for a policy that predicts chunks")
    if chunks := manifest.chunks:
        if chunks.join != "ensemble":
            ignore(chunks, ("chunks",), ("decay",), "it is for `join: ensemble`")
        if chunks.join != "blend":
            ignore(chunks, ("chunks",), ("blend",), "it is for `join: blend`")
    for name, entry in manifest.normalize.items():
        key = ("normalize", name)
        if name in policy.inputs and policy.inputs[name].is_text:
            document.note(key, "this is ignored: the input is text.")
        elif entry.file:
            ignore(entry, key, ("mean", "std", "min", "max"), "the `file` has the numbers")
        else:
            ignore(entry, key, ("mode", "feature"), "it is for a `file`")
    for section in ("inputs", "outputs"):
        _note_rotations(document.data[section], document, (section,))


def _note_rotations(data: Any, document: Document, key: Key) -> None:
    if isinstance(data, dict) and data.get("part") == "position" and "rotation" in data:
        document.note((*key, "rotation"), "this is ignored: `part` is `position`.")
    elif isinstance(data, dict | list):
        for name, inner in data.items() if isinstance(data, dict) else enumerate(data):
            _note_rotations(inner, document, (*key, name))
