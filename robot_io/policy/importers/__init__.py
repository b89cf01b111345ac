"""Writes manifests from what trainers save. What a file leaves unsaid is asked for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.paths import missing_file
from robot_io.files.yaml_file import Document
from robot_io.policy.checkpoint import find_checkpoint
from robot_io.policy.engines.engine import Placeholder
from robot_io.policy.importers import act, isaac_lab, lerobot_checkpoint, mjlab, unitree
from robot_io.policy.importers.job import Job
from robot_io.policy.importers.python_yaml import read_python_yaml
from robot_io.policy.loading import load_policy
from robot_io.policy.policy import Policy
from robot_io.policy.source import is_model, sha256


def import_policy(job: Job) -> Policy:
    """The manifest is written only once it has been found to fit the model and the station."""
    try:
        with _as_expected(job.file):
            origin, body = _read(job)
    except InputError:
        job.require_answers()  # past an open question it reads on by a guess, which may be at fault
        raise
    job.require_answers()
    out = job.out
    data = body
    engine = None
    if "server" in body:  # it need not be running yet
        engine = Placeholder("a server", job.chunk_shape)
    else:
        model = job.model_file()
        near = model.is_relative_to(out.parent)
        name = str(model.relative_to(out.parent) if near else model)
        data = {"model": name, "sha256": sha256(model), **body}
    try:
        policy = load_policy(Document(out, data), job.station, engine=engine)
    except InputError as error:
        problem = str(error).removeprefix(f"{out}:1: ")
        raise InputError(f"{job.file}: this does not fit the model or station: {problem}") from None
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=100)
    write_whole(out, f"# Imported from {origin}.\n{text}".encode())
    return policy


class _Dumper(yaml.SafeDumper):
    """Writes a manifest that people can read."""

    def ignore_aliases(self, data: Any) -> bool:
        """A list of joints is written once, and later named."""
        return not (isinstance(data, list) and len(data) > 6 and isinstance(data[0], str))

    def generate_anchor(self, node: Any) -> str:
        self.last_anchor_id += 1
        return f"joints{self.last_anchor_id}"


def _read(job: Job) -> tuple[str, dict[str, Any]]:
    if checkpoint := find_checkpoint(job.file):
        if lerobot_checkpoint.read_config(checkpoint)["type"] == "act" and not job.server:
            return "a LeRobot ACT checkpoint", act.read(job, checkpoint)
        return "a LeRobot checkpoint", lerobot_checkpoint.read(job, checkpoint)
    if job.server:
        raise InputError("--server is for a LeRobot checkpoint. Leave it out.")
    if not os.path.isfile(job.file):
        raise InputError(missing_file(job.file))
    if is_model(job.file):
        return "mjlab's metadata", mjlab.read(job)
    data = read_python_yaml(job.file)
    if "joint_ids_map" in data:
        return "Unitree's deploy.yaml", unitree.read(job, data)
    if "decimation" in data:
        return "Isaac Lab's env.yaml", isaac_lab.read(job, data)
    raise InputError(
        f"{job.file}: this is none of Unitree's deploy.yaml, Isaac Lab's env.yaml, "
        "mjlab's .onnx, and a LeRobot checkpoint."
    )


@contextmanager
def _as_expected(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as key:
        raise InputError(f"{file}: the key {key} is missing. Is the file whole?") from None
    except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{file}: this is not as its trainer writes it: {error}.") from None
