"""The person beside the robot: what a bring-up asks them to do, and to see."""

from abc import ABC, abstractmethod
from pathlib import Path

from robot_io.bringup.guide.drawing import Drawing
from robot_io.bringup.guide.robot_model import Joint, Pose
from robot_io.geometry.vector import Vector
from robot_io.hal import Device
from robot_io.station.spec.station import Station


class Dialogue(ABC):
    """Shows text and drawings to a person, and takes their answers."""

    @abstractmethod
    def is_live(self) -> bool:
        """Whether the answers come from someone who is there, and not from a pipe or a file."""

    @abstractmethod
    def tell(self, text: str) -> None: ...

    @abstractmethod
    def wait(self, request: str, drawing: Drawing | None = None) -> None:
        """Returns when they say that it is done."""

    @abstractmethod
    def agrees(self, question: str, drawing: Drawing | None = None) -> bool: ...


class Owner:
    """The person beside the robot. A real one needs only the text; the other arguments say the same
    to an emulated one."""

    def __init__(self, dialogue: Dialogue) -> None:
        self.dialogue = dialogue

    def enter(self, station: Station, emulation: Path | None) -> None:
        """Called when a station's devices have been connected."""

    def pose(
        self, device: Device, pose: Pose, request: str, drawing: Drawing | None = None
    ) -> None:
        self.dialogue.wait(request, drawing)

    def turn_any_way(self, device: Device, joint: Joint, distance: float, request: str) -> None:
        self.dialogue.wait(request)

    def set_down(self, devices: list[Device], request: str) -> None:
        self.dialogue.wait(request)

    def push(self, sensor: Device, force: Vector, request: str) -> None:
        """`force` is in the world's axes."""
        self.dialogue.wait(request)

    def sees_pose(self, device: Device, pose: Pose, question: str, drawing: Drawing) -> bool:
        return self.dialogue.agrees(question, drawing)

    def watch(self, device: Device) -> None:
        """A move is about to begin."""

    def saw_move(self, joint: Joint, way: int, question: str, drawing: Drawing) -> bool:
        return self.dialogue.agrees(question, drawing)
