"""Shows each pose and move that a bring-up asks for in the console's 3D view."""

from collections.abc import Mapping

import msgspec

from robot_io.bringup.guide.drawing import Drawing
from robot_io.errors import InputError
from robot_io.ipc.sockets import Message
from robot_io.launch_args.console_address import choose_address
from robot_io.nodes.console.scene import encode_scene
from robot_io.nodes.console.standalone import Standalone
from robot_io.nodes.console.state import BINARY, ConsoleState


class _GuideState(ConsoleState):
    """It takes no orders: every answer is given at the terminal."""

    page = "/guide.html"

    def __init__(self) -> None:
        super().__init__({"live": False})
        self.scene = b""

    def fetch(self, path: str, query: Mapping[str, str]) -> tuple[bytes, str]:
        if path != "/scene":
            return super().fetch(path, query)
        if not self.scene:
            raise InputError("Nothing has been drawn yet.")
        return self.scene, BINARY


class LiveView(Standalone):
    """A page on loopback, at a free port."""

    def __init__(self) -> None:
        address = choose_address("0", "", "")
        self.url = address.url
        self._state = _GuideState()
        self._shown: Message = {"text": "", "drawing": None}
        self._robot: object = None
        self._models = 0
        super().__init__(self._state, address, lambda: self._shown)

    def show(self, text: str, drawing: Drawing | None) -> None:
        if drawing is None:
            self._shown = {"text": text, "drawing": None}
            return
        if drawing.robot is not self._robot:  # a finding may have changed the station
            self._robot = drawing.robot
            devices = msgspec.to_builtins(drawing.robot.station.devices)
            self._state.scene = encode_scene(drawing.robot.model, devices)
            self._models += 1
        fields = {
            "model": self._models,
            "link": drawing.link,
            "joint": drawing.joint,
            "pose": {name: float(value) for name, value in drawing.pose.items()},
            "before": {name: float(value) for name, value in drawing.before.items()},
        }
        self._shown = {"text": text, "drawing": fields}
