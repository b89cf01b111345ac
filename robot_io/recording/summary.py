"""What is in a bag: counts, rates, drops, skew, latency and safety events."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from mcap.exceptions import McapError
from mcap.reader import make_reader

from robot_io.errors import InputError
from robot_io.recording.bag_writer import RECORD
from robot_io.transport import cdr


def summarize(bag: Path) -> dict[str, Any]:
    files = sorted(bag.glob("*.mcap")) if bag.is_dir() else [bag]
    if not files or not files[0].is_file():
        raise InputError(f"{bag}: this is not a bag. Name an episode's folder or an .mcap file.")
    times: dict[str, list[int]] = defaultdict(list)
    types: dict[str, str] = {}
    facts: dict[str, Any] = {}
    events: list[dict[str, Any]] = []
    skews: dict[str, list[float]] = defaultdict(list)
    interventions: Counter[str] = Counter()
    for path in files:
        try:
            with path.open("rb") as file:
                reader = make_reader(file)
                for record in reader.iter_metadata():
                    if record.name == RECORD:
                        facts |= {key: json.loads(value) for key, value in record.metadata.items()}
                for schema, channel, message in reader.iter_messages(log_time_order=False):
                    types[channel.topic] = name = schema.name if schema else ""
                    times[channel.topic].append(message.log_time)
                    if name == "robot_io_msgs/msg/SafetyStatus":
                        status = cdr.deserialize(message.data, cdr.message_class(name))
                        if not events or events[-1]["state"] != status.state:
                            events.append(
                                {
                                    "time": message.log_time,
                                    "state": status.state,
                                    "reason": status.reason,
                                }
                            )
                        for item in status.interventions:
                            interventions[f"{item.device}: {item.filter}"] += item.count
                    elif name == "robot_io_msgs/msg/SyncedFrame":
                        for part in cdr.deserialize(message.data, cdr.message_class(name)).streams:
                            skews[f"/{part.topic}"].append(abs(part.skew))
        except (McapError, OSError, ValueError) as error:
            raise InputError(f"{path}: this can't be read as MCAP: {error}") from None
    start = min((min(stamps) for stamps in times.values()), default=0)
    topics: dict[str, dict[str, Any]] = {}
    for topic, stamps in sorted(times.items()):
        span = (max(stamps) - min(stamps)) / 1e9
        topics[topic] = {
            "type": types[topic],
            "count": len(stamps),
            "rate": (len(stamps) - 1) / span if span else None,
        }
        if topic in skews:
            topics[topic]["skew"] = float(np.median(skews[topic]))
    for topic, dropped in facts.pop("dropped", {}).items():
        topics.setdefault(topic, {"count": 0})["dropped"] = dropped
    for event in events:
        event["time"] = (event["time"] - start) / 1e9
    duration = max((max(stamps) - start for stamps in times.values()), default=0) / 1e9
    return {
        "path": str(bag),
        "duration": duration,
        "topics": topics,
        "events": events,
        "interventions": dict(interventions),
        **facts,
    }
