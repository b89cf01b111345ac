"""An episode's joints as a station's devices: by name, and in the station's units."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from robot_io.errors import InputError
from robot_io.hal.commands import JointCommand
from robot_io.hal.device import Device
from robot_io.policy.units import describe_joints
from robot_io.recording.read.episode import Episode, TimedSample, describe_devices
from robot_io.recording.read.station import devices_in
from robot_io.station.spec.station import Station

_OF_ANY_JOINT = {"pos", "position", "main", "joint"}


class Counterpart(NamedTuple):
    """A station's joint as an episode has it: `offset + scale * ours`, under this name."""

    name: str
    scale: float = 1.0
    offset: float = 0.0
    topic: str = ""
    """Of its states, where two have the same name."""


class _Link(NamedTuple):
    """From one of the episode's joints to one of the station's."""

    source: int
    target: int
    counterpart: Counterpart


def joint_key(name: str) -> tuple[str, ...]:
    """The same for `main_Elbow`, `elbow.pos` and `elbow_joint`."""
    return tuple(w for w in re.findall(r"[^\W\d_]+|\d+", name.lower()) if w not in _OF_ANY_JOINT)


class RegroupedEpisode(Episode):
    """Actuated devices that the episode has no joint of are left out. Its sensors stay."""

    def __init__(
        self, source: Episode, station: Station, counterparts: Mapping[str, Counterpart]
    ) -> None:
        self.source = source
        self.path = source.path
        self._station = station
        self._theirs = devices_in(source.metadata)
        self._links: dict[str, dict[str, list[_Link]]] = defaultdict(lambda: defaultdict(list))
        """By the episode's device, and then by the station's."""
        self._devices = {d.name: d for d in station.actuated if self._link(d, counterparts)}
        if not self._devices:
            theirs = ", ".join(j for d in self._theirs.values() if d.actuated for j in d.joints)
            ours = ", ".join(joint for device in station.actuated for joint in device.joints)
            raise InputError(
                f"{self.path} has the joints {theirs or 'of no robot'}, and {station.name} has "
                f"{ours}. Give the station that it was recorded on."
            )
        self.metadata = source.metadata | self._described()

    def samples(self, topics: Collection[str]) -> Iterator[TimedSample]:
        joint_topics = {t for t, role in self.source.roles.items() if role["device"] in self._links}
        others = {topic for topic in topics if topic.split("/")[1] not in self._devices}
        arrays: dict[tuple[str, str], np.ndarray] = {}
        for time, topic, sample in self.source.samples(joint_topics | others):
            if topic not in joint_topics:
                yield TimedSample(time, topic, sample)
                continue
            _, theirs, stream = topic.split("/", 2)
            for name, links in self._links[theirs].items():
                ours = f"/{name}/{stream}"
                changes = self._converted(sample, links, self._devices[name], ours, arrays)
                is_whole = isinstance(sample, JointCommand) or changes["position"] is not None
                if ours in topics and is_whole:
                    yield TimedSample(time, ours, msgspec.structs.replace(sample, **changes))

    def attachment(self, prefix: str) -> tuple[str, bytes] | None:
        for device, file in self._station.recording.calibrations.items():
            name = f"calibration/{device}/{Path(file).name}"
            if name.startswith(prefix) and Path(file).is_file():
                return name, Path(file).read_bytes()
        return None

    def model(self) -> Any:
        return self._station.model()

    def _link(self, device: Device, counterparts: Mapping[str, Counterpart]) -> bool:
        wanted = [counterparts.get(joint, Counterpart(joint)) for joint in device.joints]
        found = [self._find(counterpart) for counterpart in wanted]
        if not any(found):
            return False
        for index, (counterpart, place) in enumerate(zip(wanted, found, strict=True)):
            if place is None:
                raise InputError(f"{self.path} lacks {counterpart.name}, a joint of {device.name}.")
            self._links[place[0]][device.name].append(_Link(place[1], index, counterpart))
        return True

    def _find(self, counterpart: Counterpart) -> tuple[str, int] | None:
        topics = self.source.metadata.get("state_topics", {})
        places = [
            (name, index, joint)
            for name, device in self._theirs.items()
            if device.actuated
            and counterpart.topic.strip("/") in ("", topics.get(name, "").strip("/"))
            for index, joint in enumerate(device.joints)
        ]
        for key in (str, joint_key):
            same = [place[:2] for place in places if key(place[2]) == key(counterpart.name)]
            if len(same) == 1:
                return same[0]
        return None

    def _described(self) -> dict[str, Any]:
        devices = []
        uncommanded = defaultdict(list)
        rates: dict[str, float] = {}
        for theirs, targets in self._links.items():
            idle = self.source.metadata.get("uncommanded", {}).get(theirs, ())
            for name, links in targets.items():
                rates[name] = min(rates.get(name, np.inf), self._theirs[theirs].rate)
                for link in links:
                    if self._theirs[theirs].joints[link.source] in idle:
                        uncommanded[name].append(self._devices[name].joints[link.target])
        for name, device in self._devices.items():
            devices.append(msgspec.structs.replace(device, rate=rates[name], report_rate=None))
        devices += [
            d for d in self._theirs.values() if not d.joints and d.name not in self._devices
        ]
        joints = [joint for device in self._devices.values() for joint in device.joints]
        return describe_devices(devices, self.source.metadata["sync"]["rate"]) | {
            "station": self._station.name,
            "joints": describe_joints(self._station.model(), joints),
            "uncommanded": dict(uncommanded),
        }

    def _converted(
        self,
        sample: Any,
        links: list[_Link],
        device: Device,
        topic: str,
        arrays: dict[tuple[str, str], np.ndarray],
    ) -> dict[str, Any]:
        """`arrays` keeps the latest values, since a device's joints may come in several samples."""
        changes: dict[str, Any] = {"name": device.joints}
        for field in ("position", "velocity", "effort"):
            theirs = getattr(sample, field)
            ours = arrays.setdefault((topic, field), np.full(len(device.joints), np.nan))
            for source, target, (_, scale, offset, _) in links:
                if theirs is None:
                    ours[target] = np.nan
                elif field == "effort":
                    ours[target] = theirs[source] * scale
                else:
                    ours[target] = (theirs[source] - (offset if field == "position" else 0)) / scale
            is_target = field == "position" and isinstance(sample, JointCommand)
            changes[field] = ours.copy() if is_target or np.isfinite(ours).all() else None
        return changes
