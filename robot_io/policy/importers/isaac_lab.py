"""Isaac Lab's params/env.yaml, of a manager-based task."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from robot_io.errors import InputError
from robot_io.policy.importers.agent_file import action_bound
from robot_io.policy.importers.job import Job
from robot_io.policy.importers.locomotion import Observed, Training

_OWN = re.compile(r"(isaaclab|omni\.isaac\.lab)\.envs\.mdp\.")


def read(job: Job, data: dict[str, Any]) -> dict[str, Any]:
    """The simulator chose the order of the joints when it loaded the robot, and saved none."""
    if not job.joints:
        job.ask(
            "In which order did the simulator have the joints? There, print "
            "env.unwrapped.scene['robot'].joint_names, and add: --joints NAME,NAME,..."
        )
    joints = list(job.joints or job.all_joints)
    robot = data["scene"]["robot"]
    job.runs(joints)
    gains: dict[str, dict[str, float]] = {"stiffness": {}, "damping": {}}
    for actuator in robot["actuators"].values():
        driven = _matching(actuator["joint_names_expr"], joints)
        for name, found in gains.items():
            if actuator.get(name) is not None:
                found |= _by_joint(actuator[name], driven, 0)
    commands = data.get("commands") or {}
    group = data["observations"]["policy"]
    observed = [
        _observed(name, term, group, joints, commands)
        for name, term in group.items()
        if isinstance(term, dict) and "func" in term
    ]
    default = _by_joint(robot["init_state"]["joint_pos"], joints, 0)
    kp = gains["stiffness"]
    kd = gains["damping"]
    bound = action_bound(job, job.file.with_name("agent.yaml"))
    training = Training(job, joints, default, kp, kd, _ranges(observed, commands), bound)
    output = []
    for name, action in data["actions"].items():
        if action and job.joints:  # without them, it would ask for the gains of the wrong joints
            output += _output(training, name, action)
    return training.manifest(1 / (data["sim"]["dt"] * data["decimation"]), observed, output)


def _ranges(observed: Sequence[Observed], commands: dict[str, Any]) -> dict[str, Any] | None:
    """Under a curriculum, `ranges` are only its first stage, which grows to `limit_ranges`."""
    for term in observed:
        if term.function == "velocity_commands":
            command = commands[term.params["command_name"]]
            return command.get("limit_ranges") or command["ranges"]
    return None


def _output(training: Training, name: str, action: dict[str, Any]) -> list[dict]:
    job = training.job
    kind = str(action["class_type"])
    if not (_OWN.match(kind) and kind.endswith(":JointPositionAction")):
        raise InputError(f"{job.file}: actions.{name} is {kind}; JointPositionAction is imported.")
    joints = _matching(action["joint_names"], training.joints, action.get("preserve_order"))
    offset = training.default if action["use_default_offset"] else action["offset"]
    clip = action.get("clip") and [*_by_joint(action["clip"], joints, [-1e9, 1e9]).values()]
    offsets = [offset[j] for j in joints] if offset is training.default else _row(offset, joints, 0)
    return training.output(joints, _row(action["scale"], joints, 1), offsets, clip)


def _observed(
    name: str, term: dict, group: dict, joints: list[str], commands: dict[str, Any]
) -> Observed:
    params = term.get("params") or {}
    function = str(term["func"])
    if _OWN.match(function) and not term.get("modifiers") and not params.get("action_name"):
        function = function.rpartition(":")[2]  # one of the user's own may only share the name
    ranges = (commands.get(params.get("command_name", "")) or {}).get("ranges", {})
    if function == "generated_commands" and "lin_vel_x" in ranges:
        function = "velocity_commands"
    asset = params.get("asset_cfg") or {}
    if asset.get("joint_names"):
        joints = _matching(asset["joint_names"], joints, asset.get("preserve_order"))
    history = group.get("history_length")
    history = (term.get("history_length") if history is None else history) or 1
    return Observed(name, function, term.get("scale"), term.get("clip"), history, joints, params)


def _matching(patterns: Any, joints: Sequence[str], in_their_order: Any = False) -> list[str]:
    patterns = [patterns] if isinstance(patterns, str) else patterns
    try:
        found = [j for pattern in patterns for j in joints if re.fullmatch(pattern, j)]
    except re.error as error:
        raise ValueError(f"a pattern is wrong: {error}") from None
    if not found:
        raise ValueError(f"no joint here is named like {', '.join(patterns)}")
    return list(dict.fromkeys(found)) if in_their_order else [j for j in joints if j in found]


def _by_joint(values: Any, joints: Sequence[str], otherwise: Any) -> dict[str, Any]:
    """From one number, or {pattern: value}."""
    if not isinstance(values, Mapping):
        return dict.fromkeys(joints, values)
    given = {j: value for pattern, value in values.items() for j in _matching(pattern, joints)}
    return {joint: given.get(joint, otherwise) for joint in joints}


def _row(values: Any, joints: Sequence[str], otherwise: float) -> list[float]:
    return list(_by_joint(values, joints, otherwise).values())
