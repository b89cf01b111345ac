"""An episode as samples of named devices, whether it is our bag, another's bag or a dataset."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import zstandard

from robot_io.hal.device import Device
from robot_io.recording.format.layout import Role
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.safety.health import stale_after
from robot_io.timing.clock import NEVER, SECOND
from robot_io.transport import streams

if TYPE_CHECKING:
    import mujoco

_MODEL = "model.mjb.zst"


class TimedSample(NamedTuple):
    """A sample of a topic, and when it became known."""

    time: int
    topic: str
    sample: Any


class Episode(ABC):
    """`metadata` has the keys of our own bags: `devices`, `sync`, `start` and so on.

    Topics are named as in our bags, such as /arm/joint_states. An Image holds an `av.VideoFrame`.
    """

    path: Path
    metadata: dict[str, Any]
    is_cut = False
    """Its end was torn off, so its streams end at different times."""

    @abstractmethod
    def samples(self, topics: Collection[str]) -> Iterator[TimedSample]:
        """In order of time."""

    def attachment(self, prefix: str) -> tuple[str, bytes] | None:
        """The name and content of the first attached file whose name starts so."""
        return None

    def model(self) -> "mujoco.MjModel | None":
        """The robot's. None if it is not known, or was compiled by another version of MuJoCo."""
        attached = self.attachment(_MODEL)
        if attached is None:
            return None
        import mujoco

        from robot_io.station.model.robot import quiet_mujoco

        try:
            with quiet_mujoco():
                return mujoco.MjModel.from_binary_path(
                    "m", {"m": zstandard.decompress(attached[1])}
                )
        except (ValueError, zstandard.ZstdError):
            return None

    def keeps(self, time: int) -> bool:
        """Whether a sample of that time is not trimmed off."""
        return not self.metadata.get("trim") or self.start <= time <= self.end

    @property
    def start(self) -> int:
        """On the samples' clock, as is `end`."""
        return self.metadata["start"] - self.metadata["time_offset"]

    @property
    def end(self) -> int:
        if "end" not in self.metadata:
            return NEVER
        return self.metadata["end"] - self.metadata["time_offset"]

    @property
    def roles(self) -> dict[str, dict[str, Any]]:
        """The `Role` of each topic that is part of a frame."""
        return self.metadata["sync"]["topics"]


class RecordedEpisode(Episode):
    """A bag that robot_io recorded."""

    def __init__(self, bag: Bag) -> None:
        bag.require_ours()
        self.bag = bag
        self.path = bag.path
        self.metadata = bag.metadata
        self.is_cut = bag.torn or "recovered" in bag.metadata

    def samples(self, topics: Collection[str]) -> Iterator[TimedSample]:
        decoding = Decoding(self.bag)
        for message in self.bag.messages():
            if message.topic in topics and (sample := decoding.sample(message)):
                yield TimedSample(message.time - decoding.offset, message.topic, sample)

    def attachment(self, prefix: str) -> tuple[str, bytes] | None:
        items = self.bag.attachments()
        return next(((a.name, a.data) for a in items if a.name.startswith(prefix)), None)


def as_episode(source: Bag | Episode) -> Episode:
    return RecordedEpisode(source) if isinstance(source, Bag) else source


def describe_devices(devices: Iterable[Device], frame_rate: float) -> dict[str, Any]:
    """The `devices` and `sync` of an episode that robot_io did not record."""
    by_name = {device.name: device for device in devices}
    roles = {}
    for name, device in by_name.items():
        measured = Role(name, False, stale_after(device) / SECOND)
        for stream in streams.measured_by(device):
            if not stream.topic.endswith("/camera_info"):
                roles[f"/{stream.topic}"] = measured
        if device.actuated:
            roles[f"/{name}/command"] = Role(name, True, 0.0)
    timeout = max(role.tolerance for role in roles.values())
    sync = {"rate": frame_rate, "camera": "", "patience": timeout, "topics": roles}
    return msgspec.to_builtins({"devices": by_name, "sync": sync})


def main_topic(device: Device) -> str:
    """That of a device's samples: joint states, images, wrenches and so on."""
    return f"/{streams.measured_by(device)[0].topic}"
