"""The metadata that mjlab puts in its ONNX files."""

from typing import Any

from robot_io.errors import InputError
from robot_io.policy.engines.onnx import read_metadata
from robot_io.policy.importers.agent_file import action_bound
from robot_io.policy.importers.job import Job
from robot_io.policy.importers.locomotion import Observed, Training

_FUNCTIONS = {"joint_pos": "joint_pos_rel", "joint_vel": "joint_vel_rel", "actions": "last_action"}


def read(job: Job) -> dict[str, Any]:
    """It gives terms only their names, which are taken to mean what they do in mjlab's tasks."""
    job.model = job.model or job.file
    lists = {key: text.split(",") for key, text in read_metadata(job.file).items()}
    if "observation_names" not in lists:
        raise InputError(
            f"{job.file}: this model has none of mjlab's metadata. Name the trainer's YAML file, "
            "and give this as --model."
        )
    if not job.rate:
        job.ask("How often did it act? That is 1 / (timestep * decimation). Add: --rate HZ")
    joints = lists["joint_names"]
    commanded = job.all_joints
    numbers = {
        key: [float(text) for text in lists[key]]
        for key in ("joint_stiffness", "joint_damping", "default_joint_pos", "action_scale")
    }
    driven = joints
    if len(numbers["joint_stiffness"]) < len(joints):  # the others have no actuator
        driven = [joint for joint in joints if joint in (job.joints or commanded)]
    if len(driven) != len(numbers["joint_stiffness"]):
        count = len(numbers["joint_stiffness"])
        job.ask(f"Which {count} of its joints have actuators? Add: --joints NAME,NAME,...")
        job.require_answers()
    default = dict(zip(joints, numbers["default_joint_pos"], strict=True))
    kp = dict(zip(driven, numbers["joint_stiffness"], strict=True))
    kd = dict(zip(driven, numbers["joint_damping"], strict=True))
    bound = action_bound(job, job.file.parent / "params/agent.yaml")
    training = Training(job, joints, default, kp, kd, bound=bound)
    functions = dict(_FUNCTIONS)
    if lists.get("command_names") in (["twist"], ["base_velocity"]):
        functions["command"] = "velocity_commands"
    observed = [Observed(name, functions.get(name, name)) for name in lists["observation_names"]]
    by_frame = _add_scaling(job, observed, lists)
    output = training.output(driven, numbers["action_scale"], [default[j] for j in driven])
    return training.manifest(job.rate or 1, observed, output, by_frame)


def _add_scaling(job: Job, observed: list[Observed], lists: dict[str, list[str]]) -> bool:
    """Older versions store none of this. Returns whether the history is by frame."""
    if "observation_terms_scale" not in lists:
        unsaid = [term.name for term in observed if term.name not in job.terms]
        if unsaid and not job.unscaled:
            job.ask(
                f"What scale, clip and history have {', '.join(unsaid)}? See your task's "
                "observations. Give each with --term 'NAME={scale: 0.25}', and if the rest have "
                "none, add: --unscaled"
            )
        return False
    keys = ("scale", "clip", "history_length", "flatten_history_dim")
    columns = (lists[f"observation_terms_{key}"] for key in keys)
    by_frame = False
    for term, scale, clip, history, is_flat in zip(observed, *columns, strict=True):
        term.scale = [float(text) for text in scale.split(";")]
        term.clip = None if clip == "-inf;inf" else [float(text) for text in clip.split(";")]
        term.history = int(float(history)) or 1
        by_frame |= term.history > 1 and not float(is_flat)
    return by_frame
