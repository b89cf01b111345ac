"""A recording and its twin, ready to be compared."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from robot_io.datasets.locating import place_in_dataset
from robot_io.errors import InputError, suggest
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.opening import TopicMapping
from robot_io.sim2real.align.cameras import TOLERANCE, Gap
from robot_io.sim2real.align.meshes import makers_meshes
from robot_io.sim2real.align.posed import PosedTwin
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.views import View, read_footage
from robot_io.sim2real.logs.bag_reading import station_in
from robot_io.sim2real.twin.replay import Twin
from robot_io.sim2real.twin.sources import station_of
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import Station


@dataclass(frozen=True)
class Options:
    """Those of the command."""

    station: str | None = None
    cameras: Sequence[str] = ()
    meshes: str | None = None
    tolerance: Gap = TOLERANCE
    units: str | None = None


class Session(NamedTuple):
    """`views` are by camera."""

    renderer: Renderer
    views: dict[str, list[View]]
    notes: list[str]


def station_for(path: Path, options: Options, needs_file: bool) -> Station:
    """The one that was named, or else the one that the bag was recorded on."""
    if named := TopicMapping.of(options.station).station:
        return named
    if place_in_dataset(path):
        raise InputError(f"{path} does not describe its station. Give --station.")
    with Bag(path) as bag:
        if not bag.is_ours:
            raise InputError(f"{path} does not describe its station. Give --station.")
        if not needs_file:
            Twin.of_bag(path)  # it refuses a model of another MuJoCo
            return station_in(bag)
    file = station_of(path)
    if file is None:
        raise InputError(f"the station file of {path} has changed, or is not near. Give --station.")
    return load_station(str(file))


@contextlib.contextmanager
def open_session(path: Path, station: Station, options: Options) -> Iterator[Session]:
    cameras = [name for name, device in station.devices.items() if device.kind == "camera"]
    if not cameras:
        raise InputError(f"the station {station.name} has no camera.")
    for name in options.cameras:
        if name not in cameras:
            raise InputError(
                f'--camera: the station has no camera "{name}". {suggest(name, cameras)}'
            )
    footage = read_footage(
        path, station, list(dict.fromkeys(options.cameras)) or cameras, options.units
    )
    twin = PosedTwin(station, footage.joints)
    meshes, notes = makers_meshes(twin, options.meshes, footage.is_rendered)
    with contextlib.closing(Renderer(twin, meshes)) as renderer:
        yield Session(renderer, footage.views, footage.notes + notes)
