"""Makes an episode of any bag, by the topics that the user names or else by a proposal."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from robot_io.recording.read.bag import Bag
from robot_io.recording.read.episode import Episode, RecordedEpisode
from robot_io.recording.read.foreign.episode import ForeignEpisode
from robot_io.recording.read.foreign.mapping import Source, TopicOption, parse_sources
from robot_io.recording.read.foreign.station_topics import episode_on
from robot_io.recording.read.regrouped import RegroupedEpisode
from robot_io.station.spec.station import Station


@dataclass(frozen=True)
class TopicMapping:
    """How to read a bag. One of our own is read as it was recorded, unless topics are named."""

    sources: tuple[Source, ...] = ()
    station: Station | None = None

    @classmethod
    def of(cls, station: str | os.PathLike | None = None, **topics: TopicOption) -> "TopicMapping":
        """From the user's options: a station's name or file, and topics by their role."""
        return cls(parse_sources(**topics), _on_hardware(os.fspath(station)) if station else None)

    def episode_of(self, bag: Bag) -> Episode:
        if bag.is_ours and not self.sources:
            return RecordedEpisode(bag)
        if self.station:
            return episode_on(bag, self.station, self.sources)
        return ForeignEpisode(bag, self.sources)

    @contextmanager
    def open(self, path: Path) -> Iterator[Episode]:
        with Bag(path) as bag:
            yield self.episode_of(bag)


def foreign_part(episode: Episode) -> ForeignEpisode | None:
    """That which knows how another tool's bag was read, if this is one."""
    inner = episode.source if isinstance(episode, RegroupedEpisode) else episode
    return inner if isinstance(inner, ForeignEpisode) else None


def notes_on(episode: Episode) -> list[str]:
    """What the user should know of how it was read."""
    foreign = foreign_part(episode)
    if foreign is None:
        return []
    proposed = " ".join(source.as_option() for source in foreign.sources if source.is_guess)
    return ([f"Proposed from the bag's topics: {proposed}"] if proposed else []) + foreign.notes


def _on_hardware(name: str) -> Station:
    """With the drivers that it has on hardware, since those name its topics. Nothing is opened."""
    from robot_io.station.resolve.load import load_station, load_wiring  # they bring in MuJoCo

    connections, _ = load_wiring(name)
    return msgspec.structs.replace(load_station(name), connections=tuple(connections))
