"""What every open page shares: the newest state and images, and the folder of episodes."""

import math
import os
import uuid
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

import msgspec

from robot_io.errors import InputError, StationError
from robot_io.hal.samples import Image
from robot_io.ipc.sockets import Message
from robot_io.nodes.console.episode_index import EpisodeIndex
from robot_io.nodes.console.previews import Previews
from robot_io.nodes.console.worker import Worker
from robot_io.timing import clock
from robot_io.timing.priority import yield_to_control

BINARY = "application/octet-stream"


class LabelChanges(msgspec.Struct, forbid_unknown_fields=True):
    """What is left out stays as it is."""

    task: str | msgspec.UnsetType = msgspec.UNSET
    outcome: str | msgspec.UnsetType = msgspec.UNSET
    notes: str | msgspec.UnsetType = msgspec.UNSET
    trim: tuple[float, float | None] | msgspec.UnsetType | None = msgspec.UNSET
    discarded: bool | msgspec.UnsetType = msgspec.UNSET


class Order(msgspec.Struct, forbid_unknown_fields=True):
    """A message from a page."""

    do: Literal[
        "seen", "shown", "estop", "enable", "disable", "reset", "tare", "jog", "episode", "label",
        "take_over", "hand_back", "start_policy", "stop_policy", "home", "reset_scene", "between",
    ]  # fmt: skip
    id: int = 0
    """If it has one, the page is told when it has arrived, and how it went."""
    time: float = 0.0
    """That of the newest state which the page had shown."""
    device: str = ""
    space: str = "world"
    axes: list[float] = []
    target: list[float] | None = None
    act: str = ""
    task: str | None = None
    between: list[Literal["home", "reset"]] = []
    episode: str = ""
    labels: LabelChanges = msgspec.field(default_factory=LabelChanges)


class ConsoleState:
    """As it is, it serves a folder of episodes. `LiveState` adds a running station."""

    page = "/index.html"

    def __init__(self, hello: Message, index: EpisodeIndex | None = None) -> None:
        self.hello = {"type": "hello", "run": uuid.uuid4().hex, **hello}
        self.index = index
        self.state: Message = {}
        self.images: dict[str, Image] = {}
        self.stop_pressed = 0.0
        self._player = Worker(niceness=10)
        self._previews = Previews()
        self._jpegs: dict[str, tuple[int, Future[bytes]]] = {}
        self._encoding = ThreadPoolExecutor(1, initializer=yield_to_control)

    def now(self) -> float:
        """In the seconds of a state's `time`."""
        return clock.now() / clock.SECOND

    def obey(self, order: Order) -> None:
        """It may wait, and raises InputError or StationError to refuse."""
        if order.do != "label":
            raise StationError("No station is running here.")
        self._episodes().label(order.episode, msgspec.to_builtins(order.labels))

    def fetch(self, path: str, query: Mapping[str, str]) -> tuple[bytes, str]:
        """A body and its media type. It may wait, and raises InputError if there is none."""
        if path == "/ping":
            return b"", "text/plain"
        if path == "/review":  # the page will soon open an episode
            self._player.start()
            return b"", "text/plain"
        if path not in ("/episode", "/episode/scene", "/episode/image"):
            raise InputError("There is no such page.")
        entry = self._episodes().entry(query.get("name", ""))
        episode = os.fsencode(entry.path), entry.samples()
        if path == "/episode":
            return self._player.call("series", *episode), "application/json"
        if path == "/episode/scene":
            return self._player.call("scene", *episode), BINARY
        time = _seconds(query.get("time", ""))
        return self._player.call("image", *episode, query.get("camera", ""), time), "image/jpeg"

    def jpeg(self, camera: str, image: Image) -> Future[bytes]:
        """Each image is encoded once at most, at low priority, and only when a page is ready."""
        stamp, jpeg = self._jpegs.get(camera, (None, None))
        if jpeg is None or stamp != image.stamp:
            jpeg = self._encoding.submit(self._previews.encode, image.image)
            self._jpegs[camera] = image.stamp, jpeg
        return jpeg

    def close(self) -> None:
        self._player.close()
        if self.index:
            self.index.close()

    def _episodes(self) -> EpisodeIndex:
        if self.index is None:
            raise InputError("There is no folder of episodes here.")
        return self.index


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise InputError("time: give seconds from the episode's start.")
    return seconds
