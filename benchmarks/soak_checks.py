"""Judges a soak by its log and its bag."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from load_station import COMMAND_RATE
from soak_run import read_log

from robot_io.recording.format.layout import SAFETY
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.safety.peers import PEER_TIMEOUT
from robot_io.timing.clock import SECOND

MOST_GROWTH = 0.1
_LEAST_COMMANDED = 0.9
WARM_UP = 60
"""Seconds, or a third of a short run, before CPU and memory count."""
_MAIN_STREAM = {"arm": "joint_states", "force_torque": "wrench", "camera": "image_raw"}
Figures = dict[str, Any]


def check(folder: Path) -> Figures:
    """`failures` is empty if all is well. A part that can't be judged does not stop the others."""
    log = read_log(folder)
    figures: Figures = {k: log.get(k) for k in ("load", "keys", "seconds", "ready", "failures")}
    if not log.get("finished"):
        figures["failures"].append("The run did not finish.")
    parts: tuple[Callable[[Figures, Figures, Path], None], ...] = (_check_usage, _check_bag)
    for part in parts:
        try:
            part(figures, log, folder)
        except Exception as error:
            figures["failures"].append(f"{part.__name__[1:]} could not be done: {error!r}")
    return figures


def _check_usage(figures: Figures, log: Figures, folder: Path) -> None:
    if log["moments"][-1]["time"] - log["moments"][0]["time"] < log["seconds"] - 5:
        figures["failures"].append("Its use of memory was not noted throughout.")
    warm = log["moments"][0]["time"] + min(WARM_UP, log["seconds"] / 3)
    warm = min(warm, log["moments"][-2]["time"])
    moments = [moment for moment in log["moments"] if moment["time"] >= warm]
    first = moments[0]
    last = moments[-1]
    tenth = max(len(moments) // 10, 1)
    percent = 100 / (last["time"] - first["time"])
    figures["stolen"] = (last["stolen"] - first["stolen"]) * percent

    def ends(series: list[float]) -> Figures:
        start = median(series[:tenth])
        end = median(series[-tenth:])
        return {"start": start, "end": end, "peak": max(series), "growth": end / start - 1}

    figures["shared"] = ends([moment["shared"] for moment in moments])
    figures["total"] = ends(
        [m["shared"] + sum(used["private"] for used in m["processes"].values()) for m in moments]
    )
    nodes: Figures = {}
    figures["processes"] = nodes
    for name, began in log["moments"][0]["processes"].items():
        series = [moment["processes"].get(name, {}) for moment in moments]
        if any(used.get("pid") != began["pid"] for used in series):
            figures["failures"].append(f"{name} died.")
            continue
        nodes[name] = ends([used["private"] for used in series])
        nodes[name]["resident"] = series[-1]["resident"]
        nodes[name]["cpu"] = (series[-1]["cpu"] - series[0]["cpu"]) * percent
    figures["total"]["cpu"] = sum(node["cpu"] for node in nodes.values())
    for name, memory in {**nodes, "the whole station": figures["total"]}.items():
        if memory["growth"] > MOST_GROWTH:
            figures["failures"].append(f"The memory of {name} grew by {memory['growth']:.0%}.")


def _check_bag(figures: Figures, log: Figures, folder: Path) -> None:
    with Bag(folder / "episode_000000") as bag:
        reading = _Reading(bag)
        metadata = bag.metadata
        failures = figures["failures"]
        figures["bag"] = {"bytes": bag.files[0].size, "messages": reading.counts.total()}
        if bag.torn:
            failures.append("The bag was not closed.")
    figures["warnings"] = list(reading.warnings)
    figures["interventions"] = reading.interventions
    figures["stops"] = list(reading.stops.values())
    failures += [f"The station stopped: {reason}" for reason in figures["stops"]]
    figures["lost"] = {}
    for topic in reading.counts | Counter(metadata.get("sent", {})):
        unwritten = metadata.get("sent", {}).get(topic, 0) - reading.counts[topic]
        count = max(reading.gaps[topic], unwritten, metadata.get("dropped", {}).get(topic, 0))
        if count:
            figures["lost"][topic] = count
            failures.append(f"{topic} lost {count} samples.")
    figures["devices"] = {}
    times = [moment["time"] for moment in log["moments"]]
    for name, device in metadata["devices"].items():
        stamps = reading.seconds(f"/{name}/{_MAIN_STREAM[device['kind']]}")
        counted = log["moments"][-1]["missed"][name] - log["moments"][0]["missed"][name]
        figures["devices"][name] = {
            "samples": len(stamps),
            "missed_ticks": counted,
            "missed_share": counted / device["rate"] / (times[-1] - times[0]),
            "longest_interval": np.diff(stamps).max(),
        }
        age = PEER_TIMEOUT / SECOND  # at most, of the heartbeat that a status is made from
        least = _absent(stamps, device["rate"], times[0], times[-1] - age) - 1
        most = _absent(stamps, device["rate"], times[0] - 2 * age, times[-1] + age) + 1
        if not least <= counted <= most:
            failures.append(f"{name} counted {counted} missed ticks; the bag has {least}-{most}.")
        if stamps[0] > times[0] or stamps[-1] < times[-1] - age:
            failures.append(f"{name}'s samples do not span the run.")
        if device["kind"] == "arm":
            figures["devices"][name]["commands"] = commands = reading.obeyed[f"/{name}/command"]
            if commands < _LEAST_COMMANDED * COMMAND_RATE * log["seconds"]:
                failures.append(f"{name} took only {commands} commands.")


def _absent(stamps: np.ndarray, rate: float, start: float, end: float) -> int:
    """The ticks that have no sample."""
    inside = stamps[(start <= stamps) & (stamps <= end)]
    return round((inside[-1] - inside[0]) * rate) - (len(inside) - 1)


class _Reading:
    """One pass through a bag, in the order of its file."""

    def __init__(self, bag: Bag) -> None:
        self.counts: Counter[str] = Counter()
        self.obeyed: Counter[str] = Counter()
        self.gaps: Counter[str] = Counter()
        self.interventions: Counter[str] = Counter()
        self.warnings: dict[str, None] = {}
        self.stops: dict[int, str] = {}
        self._stamps: dict[str, array] = defaultdict(lambda: array("q"))
        self._decoding = Decoding(bag)
        sequences: dict[str, int] = {}
        for batch, _ in bag.files[0].batches():
            for message in batch or ():
                topic = message.topic
                sequence = message.sequence
                self.counts[topic] += 1
                self._stamps[topic].append(message.stamp)
                if topic.endswith("/command") and self._decoding.sample(message).mode != "dropped":
                    self.obeyed[topic] += 1
                if topic == SAFETY:  # its publishers each count for themselves
                    self._add_status(self._decoding.sample(message))
                else:
                    self.gaps[topic] += abs(sequence - sequences.get(topic, sequence - 1) - 1)
                    sequences[topic] = sequence

    def seconds(self, topic: str) -> np.ndarray:
        """Its stamps, on the station's clock."""
        return (np.array(self._stamps[topic]) - self._decoding.offset) / SECOND

    def _add_status(self, status: Any) -> None:
        self.warnings |= dict.fromkeys(status.warnings)
        for item in status.interventions:
            self.interventions[item.filter] += item.count
        if status.state in ("fallback", "estopped"):
            self.stops.setdefault(status.since, status.reason)
