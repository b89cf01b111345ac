"""The type of each request that a node takes. A node checks a request once, as it arrives."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from robot_io.errors import StationError
from robot_io.ipc.episodes import LONGEST_TEXT
from robot_io.ipc.sockets import LONGEST_LEAD, Message
from robot_io.timing.clock import NEVER

_UNICODE = "^[^\ud800-\udfff]*$"  # JSON can spell half a character, which nothing can store

Time = Annotated[int, Meta(ge=0, le=NEVER)]
Name = Annotated[str, Meta(max_length=200, pattern=_UNICODE)]
Text = Annotated[str, Meta(max_length=LONGEST_TEXT, pattern=_UNICODE)]
Label = Annotated[str, Meta(pattern=r"^(task|outcome|notes)\Z")]
JointValues = list[float] | dict[Name, float] | None


class Request(Struct, kw_only=True):
    """One that needs nothing but its action. Times are monotonic nanoseconds."""

    asked: Time = 0
    expires: Time = 0


class Act(Request, kw_only=True):
    """An operator's change of the safety state, and when it was made."""

    at: Time


class Stop(Act, kw_only=True):
    """An e-stop or a disable. Whatever it lacked has been filled in, so it is never refused."""

    reason: str


class LetGo(Request, kw_only=True):
    """Before the torque is switched off."""

    at_rest: bool = False
    """The arms must lie in their rest poses."""


class ForDevice(Request, kw_only=True):
    """One that concerns a single device."""

    device: Name


class Tool(Struct, forbid_unknown_fields=True):
    """A target for an arm's tool."""

    position: list[float] | None = None
    orientation: list[float] | None = None
    force: list[float] | None = None
    relative_to: Name = ""
    frame: Name = ""
    compliant: bool = False


class Waypoint(Struct, array_like=True):
    """It is sent as a list, in this order."""

    time: float
    position: list[float] | None
    velocity: list[float] | None = None
    acceleration: list[float] | None = None


class Trajectory(Struct):
    """With no points, it cancels the source's motion."""

    stamp: Time
    name: list[Name]
    points: list[Waypoint]


class Command(ForDevice, kw_only=True):
    """A trajectory, a target for the tool, or one for the joints."""

    source: Name
    period: float = 0.0
    takeover: bool = False
    release: bool = False
    trajectory: Trajectory | None = None
    tool: Tool | None = None
    position: JointValues = None
    velocity: JointValues = None
    effort: JointValues = None
    kp: JointValues = None
    kd: JointValues = None


class Jog(ForDevice, kw_only=True):
    """A moment's motion, from a key or the console."""

    input: Literal["keyboard", "page"]
    space: Name
    axes: list[float]
    lease: Annotated[float, Meta(ge=0)]
    target: list[float] | None = None


class Redraw(Request, kw_only=True):
    """The simulator's imperfections for an episode."""

    episode: Annotated[int, Meta(ge=0, le=NEVER)]


class Place(Request, kw_only=True):
    """Where to put an object of the simulated scene. The orientation is xyzw."""

    name: Name
    position: list[float] | None = None
    orientation: list[float] | None = None


class ResetScene(Request, kw_only=True):
    """A new start for the simulated scene. No seed means the one after the last."""

    seed: Annotated[int, Meta(ge=0)] | None = None


class Start(Request, kw_only=True):
    """Of a policy."""

    resume: bool = False
    takeover: bool = False


class Episode(Request, kw_only=True):
    """The policy is told the `task`, and the console the operator's `act`."""

    task: Text = ""
    act: Name = ""


class Labelled(Request, kw_only=True):
    """An episode's start or end."""

    labels: dict[Label, Text]


def convert(request: Message, kind: type[Request], now: int) -> Request:
    """Raises StationError if a key is missing, or of the wrong type."""
    action = request["action"]
    try:
        converted = msgspec.convert(request, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise StationError(f"The request {action} is malformed: {error}.") from None
    # An enable from the future would outrank every stop until then.
    if isinstance(converted, Act) and converted.at > now + LONGEST_LEAD:
        raise StationError(f"The request {action} is malformed: its `at` is in the future.")
    return converted
