"""The params/deploy.yaml of unitree_rl_lab and of unitree_rl_mjlab."""

from typing import Any

from robot_io.errors import InputError
from robot_io.policy.importers.job import Job
from robot_io.policy.importers.locomotion import Observed, Training
from robot_io.policy.importers.python_yaml import ALL

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = (
    *("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow"),
    *("wrist_roll", "wrist_pitch", "wrist_yaw"),
)
_G1 = [
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _LEG),
    *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _ARM),
]
_QUADRUPED = [
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
]


def read(job: Job, data: dict[str, Any]) -> dict[str, Any]:
    """It names no joint: it counts motors as the maker's SDK does, which a model need not."""
    known = next((names for names in (_G1, _QUADRUPED) if set(names) <= set(job.all_joints)), [])
    motors = list(job.joints or known)
    numbers = data["joint_ids_map"]
    if len(motors) != len(data["stiffness"]) or not set(numbers) <= set(range(len(motors))):
        job.ask(
            f"Which joints are its {len(data['stiffness'])} motors? "
            "Add them, in the order of Unitree's SDK: --joints NAME,NAME,..."
        )
        job.require_answers()
    joints = [motors[number] for number in numbers]
    training = Training(
        job,
        joints,
        default=dict(zip(joints, data["default_joint_pos"], strict=True)),
        kp=dict(zip(motors, data["stiffness"], strict=True)),
        kd=dict(zip(motors, data["damping"], strict=True)),
        ranges=(data.get("commands") or {}).get("base_velocity", {}).get("ranges"),
    )

    def chosen(indices: Any) -> list[str]:
        return joints if indices in (None, ALL) else [joints[index] for index in indices]

    output = []
    for name, action in data["actions"].items():
        if name not in ("JointPositionAction", "joint_pos"):
            raise InputError(f"{job.file}: actions.{name}: only JointPositionAction is imported.")
        keys = (action[key] for key in ("scale", "offset", "clip"))
        output += training.output(chosen(action.get("joint_ids")), *keys)
    terms = dict(data["observations"])
    by_frame = bool(terms.pop("use_gym_history", False))
    observed = []
    for name, term in terms.items():
        params = term.get("params") or {}
        own = chosen((params.get("asset_cfg") or {}).get("joint_ids"))
        history = term["history_length"] or 1
        observed.append(Observed(name, name, term["scale"], term["clip"], history, own, params))
    return training.manifest(1 / data["step_dt"], observed, output, by_frame)
