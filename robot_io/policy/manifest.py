"""The keys of a policy manifest."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from robot_io.files.validation import Hertz, NotNegative, Number, Positive, Section, as_list
from robot_io.station.schema.station import Names

KEY_PREFIX = "ROBOT_IO_API_KEY"

Numbers = Annotated[list[Number], Field(min_length=1), BeforeValidator(as_list)]
Gains = Annotated[list[NotNegative], Field(min_length=1), BeforeValidator(as_list)]
Count = Annotated[int, Field(ge=1, le=1000)]
Index = Annotated[int, Field(ge=0)]
RotationForm = Literal[
    "quaternion", "quaternion_wxyz", "rotation_vector", "euler", "matrix", "6d", "6d_rows"
]
PosePart = Literal["both", "position", "rotation"]


def _home_as_none(value: object) -> object:
    """Also takes `home`."""
    if isinstance(value, str) and value != "home":
        raise ValueError("expected a number, a list or `home`")
    return None if value == "home" else value


def _as_pairs(value: Any) -> object:
    """Also takes one pair for all, or one number for ± that much."""
    if isinstance(value, int | float):
        return [[-value, value]]
    return (
        [value] if isinstance(value, list) and value and not isinstance(value[0], list) else value
    )


def _home_as_empty(value: object) -> object:
    """Also takes `home`."""
    if value is not None and value != "home" and not isinstance(value, dict):
        raise ValueError("expected `home` or {joint: value}")
    return {} if value == "home" else value


def _meant_for_servers(variable: str) -> str:
    if variable and not variable.startswith(KEY_PREFIX):
        raise ValueError(
            "this variable is sent to the server, so keep the key in one that is meant for that. "
            f"Its name should begin with {KEY_PREFIX}"
        )
    return variable


def _as_server(value: object) -> object:
    """Also takes just the `url`."""
    return {"url": value} if isinstance(value, str) else value


def _with_options(value: Any) -> object:
    return value if isinstance(value, dict) else {str(name): {} for name in as_list(value)}  # type: ignore[attr-defined]


Ranges = Annotated[list[tuple[Number, Number]], Field(min_length=1), BeforeValidator(_as_pairs)]
Entries = Annotated[list[Any], Field(min_length=1, max_length=256), BeforeValidator(as_list)]


class Scaled(Section):
    """The keys that scale values."""

    offset: Annotated[Numbers | None, BeforeValidator(_home_as_none)] = [0.0]
    """Subtracted from a term, and added to an output. `home` is for joint positions."""
    scale: Numbers = [1.0]
    """A term is `(value - offset) * scale`, and a target is `offset + scale * output`."""
    clip: Ranges | None = None
    """The lowest and highest of each value, after scaling."""


class TermEntry(Scaled):
    """The keys that every term has. Subclass it to add your own."""

    term: str
    """Its name."""
    pick: Annotated[list[Index], Field(min_length=1), BeforeValidator(as_list)] | None = None
    """The indices of the values to keep, before scaling. Default: all."""
    history: Count = 1
    """How many ticks to give, oldest first. At the start they are all the first."""


class InputEntry(Section):
    """An input with a history of whole frames."""

    terms: Entries
    """They are concatenated. Takes a list of [terms](#terms)."""
    history: Count = 1
    """How many ticks to give, by frame and not by term, oldest first."""


class Travel(Section):
    """A gripper's two ends, in the policy's own numbers."""

    closed: Number = 0
    """The policy's number for a closed gripper."""
    open: Number = 1
    """The policy's number for an open one."""


class OutputEntry(Scaled):
    """The keys that every output has."""

    device: str
    """The device that it commands."""
    mode: str = "position"
    """What the values mean."""


class JointOutput(OutputEntry):
    """An output with a value for each joint."""

    joints: Names | None = None
    """Picks and orders the joints. The others stay at the starting pose, or get zero velocity or
    effort. Default: all."""


class PositionOutput(JointOutput):
    """An output of joint positions."""

    kp: Gains | None = None
    """Stiffness to send with each position. `pd` needs it and `kd`."""
    kd: Gains | None = None
    """Damping. In the simulator it takes the place of a joint's own, where the model gives the
    motor none."""


class DeltaOutput(PositionOutput):
    """An output of steps in joint position."""

    relative_to: Literal["measured", "latest", "requested", "sent"]
    """What each step is from. `measured` is the position that the policy observed, and `latest` is
    the one measured when the step is played. They differ only in a chunk."""


class GripperOutput(PositionOutput, Travel):
    """An output of a gripper's opening."""

    binary: bool = False
    """It goes to the nearer end."""


class PoseOutput(OutputEntry):
    """An output of the tool's pose."""

    part: PosePart = "both"
    """Which of position and rotation it gives."""
    rotation: RotationForm = "quaternion"
    """A `quaternion` is xyzw, `euler` is roll, pitch and yaw, `matrix` is by rows, and `6d` is two
    columns."""
    compliant: bool = False
    """The tool [gives way](docs/teleop.md#admittance)."""


class PoseDeltaOutput(PoseOutput):
    """An output of steps of the tool."""

    relative_to: Literal["measured", "requested"]
    """What each step is from."""
    rotation: RotationForm = "rotation_vector"
    axes: Literal["world", "tool"] = "world"
    """Those of a step."""


class Statistics(Section):
    """How one input or output is normalised."""

    mean: Numbers | None = None
    """With `std`, it gives `(value - mean) / std`."""
    std: Numbers | None = None
    """The standard deviation."""
    min: Numbers | None = None
    """With `max`, it maps that range to -1 to 1."""
    max: Numbers | None = None
    """The highest value."""
    file: str | None = None
    """In place of the numbers, a LeRobot dataset's `meta/stats.json`."""
    mode: Literal["mean_std", "min_max", "quantiles"] = "mean_std"
    """Which of the file's statistics to use."""
    feature: str | None = None
    """Its name in the file. Default: the input's or output's."""


class Chunks(Section):
    """How chunks of actions are requested and joined."""

    join: Literal["blend", "ensemble", "replace"] = "blend"
    """`blend` steers onto the new chunk, from the present position and velocity. `ensemble`
    averages all that overlap, as ACT does. `replace` jumps."""
    every: Count | None = None
    """Steps between observations. It asks sooner if it would run out. Default: a third of a chunk;
    for `ensemble`, 1."""
    blend: Annotated[Positive, Field(le=5)] | None = None
    """Seconds that a join takes. Left out, a blend takes as long as it needs to accelerate no
    harder than the chunk itself does. It accelerates harder only if 1 s is not enough, or by up to
    1 rad/s² for a chunk that is smoother than that. Default: 0.3 to 1."""
    decay: Annotated[Number, Field(ge=-0.5, le=0.5)] = 0.01
    """The *i*-th oldest chunk of an ensemble weighs exp(-`decay` *i*)."""
    compensate: bool = True
    """`false` plays each chunk from its start when it arrives, to compare."""


class Server(Section):
    """Where a policy server is."""

    url: str
    """`ws://HOST:PORT` or `wss://…` for `policy serve` and openpi, `lerobot://HOST:PORT/DEPLOYMENT`
    for LeRobot's server, or `gr00t://HOST:PORT` for Isaac-GR00T's. One on another computer must
    also be listed in the environment variable `ROBOT_IO_POLICY_SERVERS`."""
    api_key_env: Annotated[str, AfterValidator(_meant_for_servers)] | None = None
    """The environment variable that holds the server's key. Its name must begin with
    `$KEY_PREFIX`, so that a manifest from someone else can't send off your other secrets."""
    real_time_chunking: bool | None = None
    """For LeRobot's server: whether each chunk is made to go on from the last. Default: if the
    deployment offers it."""


class Manifest(Section):
    """A whole manifest."""

    model: str | None = None
    """The ONNX file. Give this or `server`."""
    sha256: str | None = None
    """With this, no other model file is accepted."""
    server: Annotated[Server | None, BeforeValidator(_as_server)] = None
    """In place of a model, [a server](docs/policy_servers.md)."""
    providers: Annotated[
        dict[str, dict[str, Any] | None], Field(min_length=1), BeforeValidator(_with_options)
    ] = {"cpu": {}}
    """onnxruntime's execution providers, in order: `cuda`, `[tensorrt, cuda]`, or `{cuda:
    {device_id: 1}}`. It is an error if one is missing or does not start, or if the first runs no
    part of the model. None but `cpu` has been tried on its hardware. Takes a name, a list of names,
    or `{name: options}`. Default: `cpu`."""
    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """For inference on the CPU. They sleep between calls."""
    rate: Hertz
    """Ticks a second."""
    latency: Annotated[NotNegative, Field(le=2)] = 0
    """Seconds that inference takes in lockstep."""
    timeout: Annotated[Positive, Field(le=60)] | None = None
    """Seconds that a chunk may take, before the station falls back. Default: 10; for a server,
    2."""
    units: Literal["si", "lerobot", "lerobot_percent"] = "si"
    """Of joints: see [units](docs/policies.md#units-and-normalisation)."""
    gripper_ends: Literal["fingers", "limits"] | None = None
    """What a gripper's `closed`, or 0 percent, stands for: closed fingers, or the joint's lower
    limit. [Give it](docs/grippers.md#which-end-is-closed) if the two differ. Default: `fingers` if
    the station has a `closed_at`, and else `limits`."""
    start: Annotated[dict[str, Number] | None, BeforeValidator(_home_as_empty)] = None
    """The [starting pose](docs/policies.md#starting-and-stopping), in SI units, with the other
    joints at home. `null` for none. Default: home, for an output with `offset: home`."""
    inputs: dict[str, Any]
    """What each of the model's inputs is fed. Takes `{INPUT: …}` of a [term](#terms), a list of
    terms to concatenate, or [keys](#an-input)."""
    outputs: Annotated[dict[str, Entries], Field(min_length=1)]
    """What each output that is used commands. Takes `{OUTPUT: …}` of an [output](#outputs), or a
    list of them that share it in order."""
    state: dict[str, str] = {}
    """`{input: output}`, for [recurrent state](docs/policies.md#recurrent-state) that names do not
    pair."""
    normalize: dict[str, Statistics] = {}
    """For each input or output of a model that does not normalise it. It is an input's last step,
    and an output's first."""
    chunks: Chunks | None = None
    """How [chunks](docs/policies.md#chunks) are joined."""
