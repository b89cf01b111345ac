"""The delays in a bag or a log, and the station keys that they belong in."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_io.datasets.locating import episodes_of
from robot_io.errors import InputError, suggest
from robot_io.sim2real.logs.columns import Columns, pairs_in
from robot_io.sim2real.logs.delay import Delay, Signal, combine, delay_behind_joints, delay_between
from robot_io.sim2real.logs.files import read_bam
from robot_io.sim2real.logs.recordings import Recording, is_episode, is_our_bag
from robot_io.sim2real.logs.table import read_table
from robot_io.sim2real.logs.time_column import TimeColumn, find_times

_LONGEST_IN_A_STATION = 0.9
_MOST_EPISODES = 10


class Pair(NamedTuple):
    """Two signals, and the delay between them."""

    first: str
    second: str
    """What follows the first, by the delay."""
    found: Delay
    device: str = ""
    key: str = "actuation_latency"
    corrected: float = 0.0
    """What the recording's stamps already had taken off."""
    time_column: TimeColumn | None = None
    """Of a table."""


def measure(path: Path, columns: Columns, longest: float) -> list[Pair]:
    if is_episode(path) or path.suffix.lower() == ".json":
        if any(columns):
            raise InputError(
                f"{path}: --time, --time-unit, --commanded and --measured are only for a CSV."
            )
        if is_episode(path):
            episodes = episodes_of(path)[:_MOST_EPISODES]
            return _combined([_in_episode(episode, longest) for episode in episodes])
        return [pair._replace(device="") for pair in _of_joints(read_bam(path), longest)]
    table = read_table(path)
    names = pairs_in(table, columns)
    times, source = find_times(table, columns.time, columns.time_unit)
    pairs = []
    for first, second, _ in names:
        commanded, measured = (Signal(times, table.column(name)) for name in (first, second))
        found = delay_between(commanded, measured, longest)
        pairs.append(Pair(first, second, found, time_column=source))
    return pairs


def _of_joints(recording: Recording, longest: float) -> Iterator[Pair]:
    for name, track in recording.tracks.items():
        position = np.where(track.powered(), track.position, np.nan)
        for index, joint in enumerate(track.joints):
            measured = Signal(track.times, position[:, index])
            found = delay_between(track.commanded(index), measured, longest)
            yield Pair(f"{name}/sent", joint, found, name)


def _in_episode(path: Path, longest: float) -> list[Pair]:
    from robot_io.sim2real.logs.bag_reading import BLUR, read_episode

    recording = read_episode(path, images=True)
    pairs = list(_of_joints(recording, longest))
    tracks = recording.tracks.values()
    joints = [track.measured(index) for track in tracks for index in range(len(track.joints))]
    for name, fields in recording.sensors.items():
        if sensor := fields.get(BLUR) or _unflipped(fields.get("orientation")):
            found = delay_behind_joints(sensor, joints, longest)
            corrected = recording.devices[name].latency
            pairs.append(Pair("joints", name, found, name, "latency", corrected))
    if is_our_bag(path):
        return pairs
    # Other tools' names are not a station's, so --write needs --device, as it does for a log.
    return [pair._replace(device="") for pair in pairs]


def _combined(episodes: list[list[Pair]]) -> list[Pair]:
    """Each pair's delay over a dataset's episodes."""
    if len(episodes) == 1:
        return episodes[0]
    alike = defaultdict(list)
    for pair in itertools.chain(*episodes):
        alike[pair.first, pair.second].append(pair)
    return [
        same[0]._replace(found=combine([pair.found for pair in same])) for same in alike.values()
    ]


def _unflipped(orientation: Signal | None) -> Signal | None:
    """A quaternion and its negative are one orientation."""
    if orientation is None:
        return None
    times, quaternions = orientation
    flips = np.cumsum((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0)
    return Signal(times, quaternions * np.r_[1, (-1) ** flips][:, None])


def overall(pairs: list[Pair]) -> Delay:
    """From command to motion."""
    return combine([pair.found for pair in pairs if pair.key == "actuation_latency"])


def write_into(name: str, pairs: list[Pair], only: str | None) -> dict[str, dict[str, float]]:
    """Returns the keys that it set in the station file, by device."""
    from robot_io.files.editing import set_numbers
    from robot_io.station.resolve.files import config_folder, find_station
    from robot_io.station.resolve.load import load_station

    if (path := find_station(name)).is_relative_to(config_folder()):
        raise InputError(
            f"--write: {name} is built in. Name your own file, with `extends: {name}`."
        )
    devices = load_station(str(path)).devices
    if only is not None and only not in devices:
        raise InputError(f'--device: {path} has no device "{only}". {suggest(only, devices)}')
    if not pairs[0].device:  # a log does not say whose it is
        actuated = [name for name, device in devices.items() if device.actuated]
        if only is None and len(actuated) != 1:
            raise InputError(f"--device: say whose delay this is. {suggest('', actuated)}")
        only = only or actuated[0]
        key = "actuation_latency" if only in actuated else "latency"
        if any(pair.key == "latency" for pair in pairs):  # a dataset has both kinds of pair
            pairs = [p for p in pairs if p.key == key and (only in actuated or p.second == only)]
        pairs = [pair._replace(device=only, key=key) for pair in pairs]
    values: dict[tuple[str, ...], float] = {}
    for device in devices if only is None else [only]:
        own = [pair for pair in pairs if pair.device == device]
        delay, uncertainty, _ = combine([pair.found for pair in own])
        if delay is not None and uncertainty is not None:
            total = round(max(delay + own[0].corrected, 0.0), 3)
            if total > _LONGEST_IN_A_STATION:
                raise InputError(
                    f"{path}: {device}'s {total:g} s is past the limit of {_LONGEST_IN_A_STATION} "
                    "s, so nothing was written."
                )
            # Within the uncertainty, the station's own value is as good.
            if abs(total - getattr(devices[device], own[0].key)) > uncertainty:
                values["devices", device, own[0].key] = total
    if values:
        set_numbers(path, values)
    return {device: {key: value} for (_, device, key), value in values.items()}
