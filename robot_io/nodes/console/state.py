"""What every open page shares: the newest state and images, the news, and the operator's acts."""

import contextlib
import itertools
import sys
import threading
from collections import deque
from typing import Literal

import msgspec

from robot_io.errors import StationError
from robot_io.hal.samples import Image
from robot_io.ipc.episodes import NOT_RECORDING
from robot_io.ipc.operator import TELEOP, Operator
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.collection import Collection
from robot_io.nodes.console.view import describe_station
from robot_io.recording.format.images import Encoder
from robot_io.teleop.jog import LONGEST_LEASE

WIDEST_IMAGE = 640
_STARTS = ("reset", "enable", "take_over", "hand_back", "start_policy")
_BELLS = {"start": 1, "stop": 1, "discard": 1, "poor": 2, "done": 3}


class Order(msgspec.Struct, forbid_unknown_fields=True):
    """A message from a page."""

    do: Literal[
        "seen", "shown", "estop", "enable", "disable", "reset", "tare", "jog", "episode",
        "take_over", "hand_back", "start_policy", "stop_policy",
    ]  # fmt: skip
    time: float = 0.0
    """That of the newest state which the page had shown."""
    device: str = ""
    space: str = "world"
    axes: list[float] = []
    act: str = ""
    task: str | None = None
    notes: str = ""


class ConsoleState:
    """One for all clients."""

    def __init__(self, plan: Plan, operator: Operator) -> None:
        self.operator = operator
        self.hello = describe_station(plan)
        self.state: Message = {}
        self.images: dict[str, Image] = {}
        self.news: deque[Message] = deque(maxlen=16)
        self.stop_pressed = 0.0
        self._numbers = itertools.count(1)
        self.collection = Collection(plan, operator, self.tell) if plan.record else None
        self._devices = plan.station.devices
        self._encoders: dict[str, tuple[Encoder, int, bytes]] = {}
        self._encoding = threading.Lock()

    def tell(self, cue: str, text: str) -> None:
        """On the page and in the terminal, with a sound on each."""
        self.news.append({"number": next(self._numbers), "cue": cue, "text": text})
        if text:
            words = "".join(letter if letter.isprintable() else " " for letter in text)
            with contextlib.suppress(OSError):
                print("[episodes]", words + "\a" * _BELLS.get(cue, 0), file=sys.stderr, flush=True)

    def obey(self, order: Order) -> None:
        """It waits for the station, and raises what that refuses."""
        if order.do in _STARTS and order.time < max(
            self.stop_pressed, self.state.get("stopped", 0)
        ):
            raise StationError("The station has stopped since, so that was not done.")
        if order.do == "estop":
            self.operator.estop("The console's stop button was pressed.")
        elif order.do == "jog":
            jog = {
                "input": "page",
                "device": order.device,
                "space": order.space,
                "axes": order.axes,
            }
            self.operator.request(TELEOP, {"action": "jog", "lease": LONGEST_LEASE, **jog}, 0.2)
        elif order.do == "episode":
            if self.collection is None:
                raise StationError(NOT_RECORDING)
            self.collection.act(order.act, order.task, order.notes)
        elif order.do == "tare":
            for device in self._devices.values():
                if device.kind == "force_torque" and device.name == order.device:
                    self.operator.tare(device.name)
        else:
            getattr(self.operator, order.do)()

    def jpeg(self, camera: str, image: Image) -> bytes:
        """Each image is encoded once at most, and only if a page is ready for it."""
        with self._encoding:
            if camera not in self._encoders:
                width, height = self._devices[camera].size
                scale = min(WIDEST_IMAGE / width, 1)
                size = (max(round(side * scale / 2) * 2, 2) for side in (width, height))
                self._encoders[camera] = Encoder("jpeg", *size), 0, b""
            encoder, stamp, data = self._encoders[camera]
            if stamp != image.stamp:
                data = encoder.encode(image.image)
                self._encoders[camera] = encoder, image.stamp, data
            return data
