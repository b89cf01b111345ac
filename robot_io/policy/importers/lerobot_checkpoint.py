"""What a LeRobot checkpoint and its dataset say of a policy's inputs and outputs."""

import json
import math
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from robot_io.errors import InputError
from robot_io.files.text import read_text
from robot_io.files.yaml_file import read_yaml
from robot_io.policy.checkpoint import processor_steps
from robot_io.policy.engines.engine import TASK
from robot_io.policy.engines.server import is_local, parse_address
from robot_io.policy.importers.job import Job
from robot_io.policy.manifest import KEY_PREFIX

STATE = "observation.state"
IMAGES = "observation.images."
ACTION = "action"
DEFAULT_SERVER = "ws://localhost:8000"
_IGNORE_OTHER_STATES = ("act", "diffusion", "groot", "pi0", "pi05", "pi0_fast", "smolvla")
"""The kinds of policy that list every feature of their dataset, but read no state beside STATE."""


class Description:
    """One checkpoint's configuration, and what is known of the dataset that it was trained on."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job = job
        self.config = read_config(folder)
        weights = ("model.safetensors", "model.safetensors.index.json", "adapter_model.safetensors")
        if not any((folder / name).is_file() for name in weights):
            raise InputError(f"{folder}: model.safetensors is missing.")
        self._recorded_as: dict[str, str] = {}
        """The dataset's name for each feature that training renamed."""
        for step in processor_steps(folder):
            renames = (step.get("config") or {}).get("rename_map") or {}
            self._recorded_as |= {new: old for old, new in renames.items()}
        self._info = _dataset(folder, "info.json")
        self._export = _dataset(folder, "robot_io.json")
        self._exported = _dataset(folder, "robot_io_policy.yaml")
        """The manifest that an export of ours suggests."""
        names = list(self.config["input_features"])
        job.require_known(names, [*names, *(name.removeprefix(IMAGES) for name in names)])

    def conventions(self) -> dict[str, Any]:
        """The manifest's `rate`, `units` and `gripper_ends`."""
        job = self._job
        rate = job.rate or self._info.get("fps")
        units = job.units or self._export.get("units")
        if not rate:
            job.ask("At how many frames a second was its dataset recorded? Add: --rate HZ")
        if not units:
            job.ask(
                "What are its joints measured in? Add --units and one of: si, lerobot (degrees), "
                "lerobot_percent (-100 to 100, LeRobot's use_degrees=False)"
            )
        return {"rate": rate, "units": units, **_gripper_ends(job, units, self._export)}

    def inputs(self) -> dict[str, list[dict[str, Any]]]:
        """A configuration also lists features that its policy ignores, or was trained without."""
        inputs = {}
        for name, feature in self.config["input_features"].items():
            is_absent = self._info and not self.recorded(name) and self.config["type"] != "act"
            if feature["type"] == "VISUAL" and (is_absent or "empty_camera" in name):
                continue
            is_given = name in self._job.terms and self.config["type"] != "act"
            if name == STATE or feature["type"] in ("VISUAL", "ENV") or is_given:
                inputs[name] = self._terms(name, feature)
        return inputs

    def outputs(self) -> dict[str, list[dict[str, Any]]]:
        if self._export.get("cartesian"):
            return {ACTION: self._exported["outputs"][ACTION]}
        entries = self._joints(ACTION, self.config["output_features"][ACTION])
        return {ACTION: [entry | {"mode": "position"} for entry in entries]}

    def chunks(self) -> dict[str, Any]:
        decay = self.config.get("temporal_ensemble_coeff")
        if decay is not None:
            return {"join": "ensemble", "decay": decay}
        played = self.config.get("n_action_steps") or self.steps
        return {"join": "blend", "every": max(min(played, self.steps // 2), 1)}

    @property
    def steps(self) -> int:
        """The length of a chunk."""
        keys = ("action_chunk_size", "chunk_size", "n_action_steps")
        return next((self.config[key] for key in keys if self.config.get(key)), 1)

    @property
    def action_size(self) -> int:
        names = self.recorded(ACTION).get("names")
        return (
            len(names)
            if isinstance(names, list)
            else self.config["output_features"][ACTION]["shape"][0]
        )

    @property
    def history(self) -> int:
        """How many ticks of observations it takes."""
        config = self.config
        if config.get("use_visual_memory") or config.get("use_proprioceptive_memory"):
            return (config["memory_frames"] - 1) * config["memory_stride"] + 1
        return config.get("n_obs_steps", 1)

    def recorded(self, name: str) -> dict[str, Any]:
        """The dataset's description of one of the policy's features. It may be empty."""
        return self._info.get("features", {}).get(self._recorded_as.get(name, name), {})

    def _terms(self, name: str, feature: dict) -> list[dict[str, Any]]:
        job = self._job
        given = job.terms.get(name, {})
        if "term" in given:
            return [given]
        if name == STATE:
            return [{"term": "joint_position", **e, **given} for e in self._joints(name, feature)]
        if feature["type"] != "VISUAL" or name.startswith("observation.depth."):
            job.ask(f"What is {name}? Give it as a term: --term '{name}={{term: ...}}'")
            return []
        own = name.removeprefix(IMAGES)
        recorded = self._recorded_as.get(name, name).removeprefix(IMAGES)
        camera = job.devices.get(name) or job.devices.get(own, recorded)
        if camera not in job.station.devices:
            job.ask(f"Which camera gives {name}? Add: --device {own}=NAME")
        return [{"term": "image", "device": camera, **given}]

    def _joints(self, name: str, feature: dict) -> list[dict[str, Any]]:
        job = self._job
        recorded = self.recorded(name).get("names")
        known = (
            [str(n).removesuffix(".pos") for n in recorded] if isinstance(recorded, list) else []
        )
        joints = list(job.joints or known)
        # A fine-tuned policy may keep its base model's sizes, and pad what it is given.
        size = len(known) or feature["shape"][0]
        if len(joints) != size or not (job.joints or set(joints) <= set(job.all_joints)):
            job.ask(
                f"Which joints are its {size} values? The station's are: "
                f"--joints {','.join(job.all_joints)}"
            )
            return []
        return [{"device": device.name, "joints": joints[run]} for device, run in job.runs(joints)]


def read_config(folder: Path) -> dict[str, Any]:
    return json.loads(read_text(folder / "config.json"))


def read(job: Job, folder: Path) -> dict[str, Any]:
    """The manifest for this checkpoint on `policy serve`, or on LeRobot's own server."""
    if job.model:
        raise InputError("--model: only ACT is converted, and only without --server. Leave it out.")
    description = Description(job, folder)
    conventions = description.conventions()
    inputs: dict[str, Any] = description.inputs()
    url = job.server or DEFAULT_SERVER
    is_lerobots = urlsplit(url).scheme == "lerobot"
    if is_lerobots:
        inputs |= _other_states(job, description.config, inputs)
    for name, terms in inputs.items():
        if terms and terms[0]["term"] == "image":
            channels_first = description.config["input_features"][name]["shape"]
            terms[0].setdefault("size", _size(description.recorded(name), channels_first))
        if description.history > 1:
            inputs[name] = {"history": description.history, "terms": terms}
    job.chunk_shape = (description.steps, description.action_size)
    chunks = description.chunks()
    if is_lerobots:
        chunks.pop("every", None)  # the deployment chooses how long its chunks are
    else:
        job.notes.append(f"Serve it with: robot-io policy serve {folder} --python PYTHON")
    return {
        "server": _server(url),
        **conventions,
        "inputs": inputs | {TASK: [{"term": "task"}]},
        "outputs": description.outputs(),
        "chunks": chunks,
    }


def _other_states(job: Job, config: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    """LeRobot's server insists on every feature that is listed, even one that is never read."""
    others = {}
    for name, feature in config["input_features"].items():
        if name in inputs or feature["type"] == "VISUAL":
            continue
        zeros = {"term": "constant", "value": 0, "size": math.prod(feature["shape"])}
        if config["type"] in _IGNORE_OTHER_STATES:
            others[name] = [zeros]
            job.notes.append(f"{name} is sent as zeros, since {config['type']} does not read it.")
        else:
            job.ask(
                f"What is {name}? Give it as a term: --term '{name}={{term: ...}}'. "
                f"If the policy does not read it: --term '{name}={json.dumps(zeros)}'"
            )
    return others


def _server(url: str) -> Any:
    try:
        address = parse_address(url)
    except InputError as error:
        raise InputError(f"--server: {error}") from None
    if address.scheme == "gr00t":
        raise InputError("--server: GR00T's server runs no LeRobot checkpoint.")
    if address.scheme == "lerobot" or is_local(address.hostname or ""):
        return url
    return {"url": url, "api_key_env": KEY_PREFIX}


def _size(recorded: dict[str, Any], channels_first: list[int]) -> list[int]:
    """The width and height of the images that it was trained on."""
    shape = recorded.get("shape", channels_first)
    height, width = shape[1:] if shape[0] in (1, 3) else shape[:2]
    return [width, height]


def _gripper_ends(job: Job, units: str | None, ours: dict[str, Any]) -> dict[str, str]:
    """LeRobot counts from closed fingers. An export of ours says so, if that is not its limit."""
    joints = (joint for device in job.station.actuated for joint in device.model_joints)
    if units == "si" or all(joint.closed_at == "lower" for joint in joints if joint.grips):
        return {}
    return {"gripper_ends": ours.get("gripper_ends", "limits") if ours else "fingers"}


def _dataset(folder: Path, name: str) -> dict[str, Any]:
    """A file of the dataset that it was trained on, if that is on this computer."""
    try:
        dataset = json.loads(read_text(folder / "train_config.json"))["dataset"]
        cache = Path(os.environ.get("HF_HOME", "~/.cache/huggingface")) / "lerobot"
        root = (
            dataset["root"] or Path(os.environ.get("HF_LEROBOT_HOME", cache)) / dataset["repo_id"]
        )
        path = Path(root).expanduser() / "meta" / name
        if path.suffix == ".yaml":
            return read_yaml(path).data
        return dict(json.loads(read_text(path, 64 << 20)))
    except (ValueError, LookupError, TypeError):
        return {}
