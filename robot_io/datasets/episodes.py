"""Opens an episode wherever it is: in our bag, in another tool's, or in a LeRobot dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robot_io.datasets.locating import episodes_of, open_dataset, place_in_dataset
from robot_io.errors import InputError
from robot_io.recording.read.episode import Episode
from robot_io.recording.read.opening import TopicMapping


@contextmanager
def open_episode(path: Path, mapping: TopicMapping, units: str | None = None) -> Iterator[Episode]:
    """A whole dataset stands for its first episode. `units` are a dataset's."""
    place = place_in_dataset(episodes_of(path)[0])
    if place is None:
        if units:
            raise InputError(f"--units: {path} is no LeRobot dataset. Leave this out.")
        with mapping.open(path) as episode:
            yield episode
        return
    if mapping.sources:
        raise InputError(f"{path} is a LeRobot dataset, and has no topics to name.")
    dataset = open_dataset(place[0])
    from robot_io.datasets.lerobot.episode import DatasetEpisode  # it needs pyarrow

    stored = DatasetEpisode(dataset, place[1] or 0)
    yield stored.on(mapping.station, units) if mapping.station else stored
