"""A LeRobot ACT checkpoint. It is converted by the user's own LeRobot, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.text import read_text
from robot_io.policy.engines.engine import InferenceError
from robot_io.policy.engines.onnx import OnnxEngine
from robot_io.policy.importers.job import Job

STATE = "observation.state"
IMAGES = "observation.images."
ACTION = "action"
TOLERANCE = 1e-3
CONVERTER = Path(__file__).with_name("act_to_onnx.py")


def find_checkpoint(path: Path) -> Path | None:
    places = [path, path / "pretrained_model", path / "checkpoints/last/pretrained_model"]
    places += [path.parent] * (path.name in ("config.json", "model.safetensors"))
    return next((place for place in places if os.path.isfile(place / "config.json")), None)


def read(job: Job, folder: Path) -> dict[str, Any]:
    config = json.loads(read_text(folder / "config.json"))
    if config.get("type") != "act":
        raise InputError(f"{folder}: this policy is of type {config.get('type')}; ACT is imported.")
    if not (folder / "model.safetensors").is_file():
        raise InputError(f"{folder}: model.safetensors is missing.")
    _refuse_code(folder)
    info = _dataset(folder, "info.json")
    ours = _dataset(folder, "robot_io.json")
    rate = job.rate or info.get("fps")
    units = job.units or ours.get("units")
    if not rate:
        job.ask("At how many frames a second was its dataset recorded? Add: --rate HZ")
    if not units:
        job.ask(
            "What are its joints measured in? Add --units and one of: si, lerobot (degrees), "
            "lerobot_percent (-100 to 100, LeRobot's use_degrees=False)"
        )
    features = config["input_features"] | config["output_features"]
    names = list(config["input_features"])
    job.require_known(names, [*names, *(name.removeprefix(IMAGES) for name in names)])
    inputs = {
        name: _terms(job, name, feature, info)
        for name, feature in config["input_features"].items()
        if name == STATE or feature["type"] in ("VISUAL", "ENV")  # it lists more, and ignores them
    }
    output = [
        entry | {"mode": "position"} for entry in _joints(job, ACTION, features[ACTION], info)
    ]
    job.require_answers()
    job.model = job.model or job.out.with_suffix(".onnx")
    _convert(job, folder, job.model, list(inputs))
    chunks = {
        "join": "blend",
        "every": max(min(config["n_action_steps"], config["chunk_size"] // 2), 1),
    }
    if (decay := config.get("temporal_ensemble_coeff")) is not None:
        chunks = {"join": "ensemble", "decay": decay}
    return {
        "rate": rate,
        "units": units,
        **_gripper_ends(job, units, ours),
        "inputs": inputs,
        "outputs": {ACTION: output},
        "chunks": chunks,
    }


def _gripper_ends(job: Job, units: str | None, ours: dict[str, Any]) -> dict[str, str]:
    """LeRobot counts from closed fingers. An export of ours says so, if that is not its limit."""
    joints = (joint for device in job.station.actuated for joint in device.model_joints)
    if units == "si" or all(joint.closed_at == "lower" for joint in joints if joint.grips):
        return {}
    return {"gripper_ends": ours.get("gripper_ends", "limits") if ours else "fingers"}


def _refuse_code(folder: Path) -> None:
    """For a step that it has not registered, LeRobot calls whatever Python the file names."""
    for file in (folder / f"policy_{stage}processor.json" for stage in ("pre", "post")):
        for step in json.loads(read_text(file))["steps"] if file.exists() else ():
            if "registry_name" not in dict(step):
                raise InputError(
                    f"{file}: a step names Python to run ({str(step.get('class'))[:80]}). "
                    "Only LeRobot's registered steps are imported; convert this one yourself."
                )


def _dataset(folder: Path, name: str) -> dict[str, Any]:
    """A file of the dataset that it was trained on, if that is on this computer."""
    try:
        dataset = json.loads(read_text(folder / "train_config.json"))["dataset"]
        cache = Path(os.environ.get("HF_HOME", "~/.cache/huggingface")) / "lerobot"
        root = (
            dataset["root"] or Path(os.environ.get("HF_LEROBOT_HOME", cache)) / dataset["repo_id"]
        )
        return dict(json.loads(read_text(Path(root).expanduser() / "meta" / name, 64 << 20)))
    except (ValueError, LookupError, TypeError):
        return {}


def _terms(job: Job, name: str, feature: dict, info: dict) -> list[dict[str, Any]]:
    if name in job.terms:
        return [job.terms[name]]
    if name == STATE:
        return [{"term": "joint_position", **entry} for entry in _joints(job, name, feature, info)]
    if feature["type"] != "VISUAL":
        job.ask(f"What is {name}? Give it as a term: --term '{name}={{term: ...}}'")
        return []
    camera = name.removeprefix(IMAGES)
    camera = job.devices.get(name) or job.devices.get(camera, camera)
    if camera not in job.station.devices:
        job.ask(f"Which camera gives {name}? Add: --device {name.removeprefix(IMAGES)}=NAME")
    return [{"term": "image", "device": camera}]


def _joints(job: Job, name: str, feature: dict, info: dict) -> list[dict[str, Any]]:
    recorded = info.get("features", {}).get(name, {}).get("names")
    known = [str(n).removesuffix(".pos") for n in recorded] if isinstance(recorded, list) else []
    joints = list(job.joints or known)
    if len(joints) != feature["shape"][0] or not (job.joints or set(joints) <= set(job.all_joints)):
        job.ask(
            f"Which joints are its {feature['shape'][0]} values? The station's are: "
            f"--joints {','.join(job.all_joints)}"
        )
        return []
    return [{"device": device.name, "joints": joints[run]} for device, run in job.runs(joints)]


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
