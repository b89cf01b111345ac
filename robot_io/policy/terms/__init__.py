"""The observation terms, by name. Others register in the entry-point group `robot_io.terms`."""

from importlib.metadata import entry_points

from robot_io.errors import suggest
from robot_io.policy.term import Binding, Term
from robot_io.policy.terms import images, joints, poses, program, sensors, topic

GROUP = "robot_io.terms"
TERMS: dict[str, type[Term]] = {
    **dict.fromkeys(("joint_position", "joint_velocity", "joint_effort"), joints.Joints),
    "gripper": joints.Gripper,
    "tracking_error": joints.TrackingError,
    **dict.fromkeys(sensors.BodyVector.KINDS, sensors.BodyVector),
    "wrench": sensors.Wrench,
    "image": images.Image,
    "depth": images.Depth,
    "tool_pose": poses.ToolPose,
    "object_pose": poses.ObjectPose,
    "last_action": program.LastAction,
    "command": program.Command,
    "phase": program.Phase,
    "time": program.Time,
    "constant": program.Constant,
    "task": program.Task,
    "topic": topic.TopicField,
}


def find_term(name: str, binding: Binding) -> type[Term]:
    if name in TERMS:
        return TERMS[name]
    installed = entry_points(group=GROUP)
    if name not in installed.names:
        hint = suggest(name, [*TERMS, *installed.names])
        raise binding.error("term", f'there is no term "{name}". {hint}')
    try:
        term = installed[name].load()
    except Exception as error:
        raise binding.error("term", f"{name} can't be imported: {error}") from error
    if not (isinstance(term, type) and issubclass(term, Term)):
        raise binding.error("term", f"{name} is not a subclass of robot_io.policy.term.Term.")
    return term
