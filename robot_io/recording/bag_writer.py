"""Writes one rosbag2 folder: an MCAP file and its metadata.yaml."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import CompressionType, Writer

FORMAT_VERSION = 1
RECORD = "robot_io"
"""The name of our metadata records. Their values are JSON, and later ones override earlier."""

_FOREVER = {"sec": 9223372036, "nsec": 854775807}
# Integers and version 8, because Humble, Jazzy and Kilted all read those.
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


class BagWriter:
    def __init__(self, folder: Path) -> None:
        self._folder, self._name = folder, f"{folder.name}_0.mcap"
        self._file = (folder / self._name).open("xb")
        self._writer = Writer(self._file, compression=CompressionType.ZSTD)
        self._writer.start("ros2", "robot_io")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, tuple[int, str, str]] = {}
        self.counts: Counter[str] = Counter()
        self._first, self._last = 2**63, 0

    def add_topic(self, topic: str, type_name: str, definition: str, latched: bool) -> None:
        if type_name not in self._schemas:
            self._schemas[type_name] = self._writer.register_schema(
                type_name, "ros2msg", definition.encode()
            )
        qos = yaml.safe_dump([_LATCHED], sort_keys=False) if latched else ""
        channel = self._writer.register_channel(
            topic, "cdr", self._schemas[type_name], {"offered_qos_profiles": qos}
        )
        self._channels[topic] = channel, type_name, qos

    def write(self, topic: str, time: int, data: bytes, sequence: int) -> None:
        self._writer.add_message(self._channels[topic][0], time, data, time, sequence % 2**32)
        self.counts[topic] += 1
        self._first, self._last = min(self._first, time), max(self._last, time)

    def describe(self, **facts: Any) -> None:
        self._writer.add_metadata(RECORD, {key: json.dumps(value) for key, value in facts.items()})

    def flush(self) -> None:
        self._writer.flush()
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
        text = yaml.safe_dump({"rosbag2_bagfile_information": self._metadata()}, sort_keys=False)
        (self._folder / "metadata.yaml").write_text(text)

    def _metadata(self) -> dict[str, Any]:
        first = min(self._first, self._last)

        def extent() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first},
                "duration": {"nanoseconds": self._last - first},
                "message_count": self.counts.total(),
            }

        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": type_name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": qos,
                    "type_description_hash": "",
                },
                "message_count": self.counts[topic],
            }
            for topic, (_, type_name, qos) in self._channels.items()
        ]
        return {
            "version": 8,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **extent()}],
            "custom_data": {"robot_io_format": str(FORMAT_VERSION)},
            "ros_distro": "jazzy",
        }
