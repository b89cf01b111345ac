"""A LeRobot ACT checkpoint. It is converted by the user's own LeRobot, in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.policy.engines.engine import InferenceError
from robot_io.policy.engines.onnx import OnnxEngine
from robot_io.policy.importers.job import Job
from robot_io.policy.importers.lerobot_checkpoint import ACTION, Description

TOLERANCE = 1e-3
CONVERTER = Path(__file__).with_name("act_to_onnx.py")


def read(job: Job, folder: Path) -> dict[str, Any]:
    description = Description(job, folder)
    conventions = description.conventions()
    inputs = description.inputs()
    outputs = description.outputs()
    job.require_answers()
    job.model = job.model or job.out.with_suffix(".onnx")
    _convert(job, folder, job.model, list(inputs))
    return {**conventions, "inputs": inputs, "outputs": outputs, "chunks": description.chunks()}


def _convert(job: Job, folder: Path, model: Path, names: list[str]) -> None:
    """The model is written only if it gives what PyTorch gives."""
    python = job.python or sys.executable
    # ROS's paths mean nothing to another Python, and can break it.
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    with tempfile.TemporaryDirectory() as scratch:
        try:
            done = subprocess.run(
                [python, "-I", CONVERTER, folder, scratch, *names],
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise InputError(f"--python: {python} can't be run: {error.strerror}.") from None
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise InputError(
                f"{python} could not convert {folder}: {cause}\n"
                "It needs LeRobot and onnx. Name the Python that trained it with --python."
            )
        with np.load(Path(scratch, "sample.npz")) as sample:
            inputs = {name: sample[name] for name in sample.files}
        wanted = inputs.pop(ACTION)
        engine = OnnxEngine(Path(scratch, "model.onnx"))
        try:
            off = float(np.abs(engine.infer(inputs, [ACTION])[0] - wanted).max())
        except InferenceError as error:
            raise InputError(f"{folder}: as ONNX, it fails: {error}") from None
        if not off <= TOLERANCE:
            raise InputError(f"{folder}: as ONNX, its actions are off from PyTorch's by {off:.3g}.")
        job.notes.append(f"On a sample, its actions are within {off:.1e} of PyTorch's.")
        content = Path(scratch, "model.onnx").read_bytes()
        # The same model is what an import leaves that ended before it wrote its manifest.
        if model.exists() and not job.force and model.read_bytes() != content:
            raise InputError(f"{model} exists. Name a new file with --model, or add --force.")
        write_whole(model, content)
