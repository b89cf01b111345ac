"""Which of a bag's topics are a robot's state, its commands and its sensors."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from robot_io.errors import InputError, suggest
from robot_io.recording.format import images
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.deserializer import CONTROLLER_STATE, full_type
from robot_io.transport.ros.pixels import is_rectified

Role = Literal["state", "commands", "camera", "depth", "camera_info", "wrench", "imu", "pose"]
TopicOption = str | Iterable[str] | Mapping[str, str] | None
"""TOPIC or NAME=TOPIC, several of those, or topics by name."""

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,59}")
_OF_COMMANDS = {"command", "commands", "cmd", "target", "targets", "goal", "action", "desired"}
_OF_COMMANDS |= {"leader", "master", "setpoint"}
_NOT_POSITIONS = {"velocity", "vel", "effort", "torque", "current"}
_OF_ANY_IMAGE = {"image", "raw", "rect", "color", "rgb", "compressed", "depth", "aligned", "to"}
_OF_ANY_TOPIC = {"joint", "state", "states", "broadcaster", "wrench", "data", "odom", "pose"}
_SENSORS: dict[str, Role] = {
    "geometry_msgs/msg/WrenchStamped": "wrench",
    "sensor_msgs/msg/Imu": "imu",
    "nav_msgs/msg/Odometry": "pose",
    "geometry_msgs/msg/PoseStamped": "pose",
}
_TARGETS = (
    "trajectory_msgs/msg/JointTrajectory",
    "control_msgs/msg/FollowJointTrajectoryActionGoal",
)
_MAYBE_TARGETS = (
    "sensor_msgs/msg/JointState",
    "robot_io_msgs/msg/JointCommand",
    "std_msgs/msg/Float64MultiArray",
    "std_msgs/msg/Float32MultiArray",
    "std_msgs/msg/Float64",
)


@dataclass(frozen=True)
class Source:
    """One topic, and the part that it plays."""

    role: Role
    topic: str
    name: str = ""
    """The device's."""
    order: tuple[str, ...] = ()
    """The joints of commands that name none. Empty to find them from the motion."""
    state: str = ""
    """The topic of the joints that commands are for. Empty to find it from the names."""
    latency: float = 0.0
    rectified: bool = False
    """Of a calibration: its camera's images have been rectified."""
    is_guess: bool = False

    def as_option(self) -> str:
        value = f"{self.name}={self.topic}" if self.name else self.topic
        return f"--{self.role} {value}" + (f":{','.join(self.order)}" if self.order else "")


def parse_sources(**options: TopicOption) -> tuple[Source, ...]:
    """From the user's options, by their role."""
    sources = []
    for role, option in options.items():
        if isinstance(option, Mapping):
            option = [f"{name}={topic}" for name, topic in option.items()]
        for text in [option] if isinstance(option, str) else option or ():
            name, _, rest = text.strip().rpartition("=")
            topic, _, order = rest.partition(":")
            if name and not _NAME.fullmatch(name):
                raise InputError(f'--{role}: "{name}" is no name. Use letters, digits and _.')
            if not topic or (order and role != "commands"):
                raise InputError(f'--{role}: "{text}" is neither TOPIC nor NAME=TOPIC.')
            joints = tuple(filter(None, map(str.strip, order.split(","))))
            sources.append(Source(role, topic, name, joints))  # type: ignore[arg-type]
    return tuple(dict.fromkeys(sources))


def resolve_sources(bag: Bag, given: Iterable[Source]) -> list[Source]:
    """With the bag's own spelling of each topic, and a name for each device.

    With none given, all are proposed. With no state among them, that is proposed.
    """
    sources = list(given)
    if not any(source.role == "state" for source in sources):
        proposed = _propose(bag)
        sources += [s for s in proposed if s.role == "state"] if sources else proposed
    if not any(source.role == "state" for source in sources):
        topics = ", ".join(f"{c.topic} ({c.type})" for c in list(bag.channels.values())[:30])
        raise InputError(
            f"{bag.path}: robot_io did not record it, and no topic looks like joint states. "
            f"Name one with --state. It has {topics or 'no topics'}."
        )
    spellings = {topic.strip("/"): topic for topic in bag.channels}
    if not all(source.topic.strip("/") in spellings for source in sources):
        spellings = {topic.strip("/"): topic for topic in _topics_in_use(bag) | bag.channels.keys()}
    for source in sources:
        if source.topic.strip("/") not in spellings:
            hint = suggest(source.topic, bag.channels)
            raise InputError(f"{bag.path} has no topic {source.topic}. {hint}")
    sources = _named([replace(s, topic=spellings[s.topic.strip("/")]) for s in sources])
    return sources + _calibrations(bag, sources)


def _topics_in_use(bag: Bag) -> set[str]:
    return {message.topic for message in bag.messages()}


def _words(topic: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", topic.lower())


def _propose(bag: Bag) -> list[Source]:
    types = {topic: full_type(bag.channels[topic].type) for topic in sorted(_topics_in_use(bag))}
    roles = {topic: role for topic, kind in types.items() if (role := _role_of(topic, kind))}
    for topic in list(roles):
        parent = topic.rpartition("/")[0]
        beside = [other for other in roles if other.startswith(f"{parent}/") and other != topic]
        is_echo = types[topic] == CONTROLLER_STATE and "commands" in map(roles.get, beside)
        is_copy = types[topic] in images.TYPES and parent in types  # as in image_raw/compressed
        if is_echo or is_copy:
            del roles[topic]
    if roles.get("/joint_states") == "state":  # by custom, it gathers all the others
        roles = {t: role for t, role in roles.items() if role != "state" or t == "/joint_states"}
    cameras = {_stem(topic) for topic, role in roles.items() if role == "camera"}
    return [
        Source(role, topic, is_guess=True)
        for topic, role in roles.items()
        if role != "depth" or _stem(topic) in cameras
    ]


def _role_of(topic: str, kind: str) -> Role | None:
    words = set(_words(topic))
    if kind in images.TYPES:
        if words & {"depth", "compresseddepth"}:
            return "depth" if kind == images.RAW and "aligned" in words else None
        return "camera"
    if kind in _SENSORS:
        return None if words & _OF_COMMANDS else _SENSORS[kind]
    if kind in _TARGETS or kind == CONTROLLER_STATE:
        return "commands"
    if kind in _MAYBE_TARGETS and words & _OF_COMMANDS:
        return None if words & _NOT_POSITIONS else "commands"
    return "state" if kind == "sensor_msgs/msg/JointState" else None


def _stem(topic: str) -> str:
    """Of /wrist/color/image_raw, wrist."""
    words = (word for word in _words(topic) if word not in _OF_ANY_IMAGE | _OF_ANY_TOPIC)
    return "_".join(dict.fromkeys(words))[:60]


def _named(sources: list[Source]) -> list[Source]:
    devices = [s for s in sources if s.role not in ("commands", "depth", "camera_info")]
    taken = [source.name for source in devices if source.name]
    for name in taken:
        if taken.count(name) > 1:
            raise InputError(f'Two topics are both named "{name}". Give each a name of its own.')
    named = []
    for source in sources:
        if source in devices and not source.name:
            stem = _stem(source.topic) or ("arm" if source.role == "state" else source.role)
            source = replace(source, name=free_name(stem, taken))
            taken.append(source.name)
        named.append(source)
    cameras = {source.name: source.topic for source in named if source.role == "camera"}
    for index, source in enumerate(named):
        if source.role != "depth":
            continue
        name = source.name or nearest_topic(source.topic, cameras)
        if name not in cameras:
            raise InputError(f"--depth: {source.topic} needs a --camera of the same name.")
        named[index] = replace(source, name=name)
    return named


def free_name(stem: str, taken: Iterable[str]) -> str:
    """`stem`, or else `stem_2` and so on."""
    used = set(taken)
    candidates = (stem, *(f"{stem}_{number}" for number in range(2, len(used) + 2)))
    return next(name for name in candidates if name not in used)


def shared_start(topic: str, other: str) -> int:
    """How many letters two topics begin with alike."""
    pairs = zip(topic, other, strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def nearest_topic(topic: str, topics: Mapping[str, str]) -> str:
    """The key of the one whose name begins most like it."""
    return max(topics, key=lambda key: shared_start(topic, topics[key]), default="")


def _calibrations(bag: Bag, sources: list[Source]) -> list[Source]:
    """image_transport publishes each camera's beside its images."""
    calibrated = {source.name for source in sources if source.role == "camera_info"}
    found = []
    for source in sources:
        topic = source.topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
        if source.role == "camera" and source.name not in calibrated and topic in bag.channels:
            rectified = is_rectified(source.topic)
            found.append(Source("camera_info", topic, source.name, rectified=rectified))
    return found
