"""rosbag2's metadata.yaml, in version 8 with numbered QoS, which Humble and later all read."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from robot_io.files.atomic import write_whole
from robot_io.recording.format.folders import sync_folder

NAME = "metadata.yaml"
ROOT = "rosbag2_bagfile_information"
QOS = "offered_qos_profiles"

_FOREVER = {"sec": 9223372036, "nsec": 854775807}
_LATCHED = {
    "history": 1,
    "depth": 1,
    "reliability": 1,
    "durability": 1,
    "deadline": dict(_FOREVER),
    "lifespan": dict(_FOREVER),
    "liveliness": 1,
    "liveliness_lease_duration": dict(_FOREVER),
    "avoid_ros_namespace_conventions": False,
}
LATCHED = yaml.safe_dump([_LATCHED], sort_keys=False)


class Channel(NamedTuple):
    """A topic in a bag, with the definition of its type."""

    topic: str
    type: str
    definition: bytes
    qos: str = ""
    schema_encoding: str = "ros2msg"
    encoding: str = "cdr"


@dataclass
class Contents:
    """Of one MCAP file."""

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    first: int = 2**64
    last: int = 0

    def add(self, topic: str, time: int) -> None:
        self.counts[topic] += 1
        self.first = min(self.first, time)
        self.last = max(self.last, time)


def write_metadata(
    folder: Path,
    channels: Iterable[Channel],
    files: list[Contents],
    compression_mode: str = "",
    storage: str = "mcap",
) -> None:
    topics = [
        {
            "topic_metadata": {
                "name": channel.topic,
                "type": channel.type,
                "serialization_format": channel.encoding,
                QOS: channel.qos,
                "type_description_hash": "",
            },
            "message_count": sum(file.counts[channel.topic] for file in files),
        }
        for channel in channels
    ]
    information = {
        "version": 8,
        "storage_identifier": storage,
        **_extent(files),
        "topics_with_message_count": topics,
        "compression_format": "zstd" if compression_mode else "",
        "compression_mode": compression_mode,
        "relative_file_paths": [file.name for file in files],
        "files": [{"path": file.name, **_extent([file])} for file in files],
        "custom_data": {},
        "ros_distro": "jazzy",
    }
    write_whole(folder / NAME, yaml.safe_dump({ROOT: information}, sort_keys=False).encode())
    sync_folder(folder)


def _extent(files: list[Contents]) -> dict[str, Any]:
    last = max(file.last for file in files)
    first = min(last, *(file.first for file in files))
    return {
        "starting_time": {"nanoseconds_since_epoch": first},
        "duration": {"nanoseconds": last - first},
        "message_count": sum(file.counts.total() for file in files),
    }
