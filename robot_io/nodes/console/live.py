"""The pages' state while a station runs: its news, its scene, and the operator's orders."""

import contextlib
import itertools
import sys
from collections import deque
from collections.abc import Mapping
from functools import cached_property

import msgspec

from robot_io.errors import StationError
from robot_io.ipc.episodes import NOT_RECORDING
from robot_io.ipc.operator import TELEOP, Operator
from robot_io.ipc.scene import reset_scene
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.collection import Collection
from robot_io.nodes.console.state import BINARY, ConsoleState, Order
from robot_io.nodes.console.view import describe_station
from robot_io.teleop.jog import LONGEST_LEASE
from robot_io.timing.clock import SECOND

_STARTS = ("reset", "enable", "take_over", "hand_back", "start_policy", "home")
_BELLS = {"start": 1, "stop": 1, "discard": 1, "poor": 2, "done": 3}
_JOG_TIMEOUT = 0.2  # seconds


class LiveState(ConsoleState):
    """It is there also without a page, since keys and buttons run episodes too."""

    def __init__(self, plan: Plan, operator: Operator) -> None:
        self._operator = operator
        self._station = plan.station
        self.news: deque[Message] = deque(maxlen=16)
        self._numbers = itertools.count(1)
        self.collection = Collection(plan, operator, self.tell) if plan.record else None
        super().__init__(describe_station(plan), self.collection.index if self.collection else None)

    def now(self) -> float:
        return self._operator.now() / SECOND

    def tell(self, cue: str, text: str, episode: str = "") -> None:
        """On the page and in the terminal, with a sound on each."""
        number = next(self._numbers)
        self.news.append({"number": number, "cue": cue, "text": text, "episode": episode})
        if text:
            words = "".join(letter if letter.isprintable() else " " for letter in text)
            with contextlib.suppress(OSError):
                print("[episodes]", words + "\a" * _BELLS.get(cue, 0), file=sys.stderr, flush=True)

    def session(self) -> Collection:
        if self.collection is None:
            raise StationError(NOT_RECORDING)
        return self.collection

    def obey(self, order: Order) -> None:
        operator = self._operator
        stopped = max(self.stop_pressed, self.state.get("stopped", 0))
        if order.do in _STARTS and order.time < stopped:
            raise StationError("The station has stopped since, so that was not done.")
        match order.do:
            case "estop":
                operator.estop("The console's stop button was pressed.")
            case "jog":
                self._jog(order)
            case "home":
                operator.request(TELEOP, {"action": "home"})
            case "reset_scene":
                if self.collection and self.collection.is_recording:
                    raise StationError("End the episode before you reset the scene.")
                reset_scene(operator)
            case "episode":
                self.session().act(order.act, order.task, order.episode)
            case "between":
                self.session().between = list(order.between)
            case "label":
                super().obey(order)
            case "tare":
                device = self._station.devices.get(order.device)
                if device is None or device.kind != "force_torque":
                    raise StationError("Only a force sensor can be tared.")
                operator.tare(device.name)
            case _:
                getattr(operator, order.do)()

    def fetch(self, path: str, query: Mapping[str, str]) -> tuple[bytes, str]:
        return (self._scene, BINARY) if path == "/scene" else super().fetch(path, query)

    @cached_property
    def _scene(self) -> bytes:
        from robot_io.nodes.console.scene import encode_scene  # it brings in MuJoCo

        station = self._station
        workspaces = [rules.workspace for rules in station.rules.values() if rules.workspace]
        return encode_scene(station.model(), msgspec.to_builtins(station.devices), workspaces)

    def _jog(self, order: Order) -> None:
        request = {
            "action": "jog",
            "input": "page",
            "device": order.device,
            "space": order.space,
            "axes": order.axes,
            "target": order.target,
            "lease": LONGEST_LEASE,
        }
        self._operator.request(TELEOP, request, _JOG_TIMEOUT)
