"""Compares what each sensor read in two sets of episodes."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.datasets.locating import place_in_dataset
from robot_io.errors import InputError
from robot_io.hal.extras import require
from robot_io.reports import pages
from robot_io.reports.html import save_page
from robot_io.sim2real.logs.columns import Columns
from robot_io.sim2real.logs.recordings import is_episode
from robot_io.sim2real.twin import gap_measures as measures
from robot_io.sim2real.twin.gap_samples import Sampled, Sensor, sample_episode
from robot_io.sim2real.twin.replay import Twin
from robot_io.sim2real.twin.sources import files_in

MOST_EPISODES = 250
"""Of each set."""
_MOST_SAMPLES = 2000  # of one sensor in both sets: its kernel has the square of this
_MOST_OF_AN_EPISODE = 50
_SURELY_ENOUGH = 4  # episodes in each set


def compare_sets(first: str, second: str, twin: Twin | None, columns: Columns) -> dict[str, Any]:
    """Each name is a folder of bags or logs, or a LeRobot dataset."""
    require("sklearn", "scikit-learn", "Comparing two sets of episodes")
    notes: list[str] = []
    sets = [_episodes_in(name, notes) for name in (first, second)]
    paths = [*sets[0], *sets[1]]
    if shared := {p.resolve() for p in sets[0]} & {p.resolve() for p in sets[1]}:
        raise InputError(f"{min(shared)} is in both sets. Give two that share no episode.")
    _check_options(paths, twin, columns)
    count = min(_MOST_SAMPLES // len(paths), _MOST_OF_AN_EPISODE)
    episodes = [sample_episode(path, count, twin, columns) for path in paths]
    notes += dict.fromkeys(note for episode in episodes for note in episode.notes)
    is_second = np.arange(len(paths)) >= len(sets[0])
    shared_sensors = list(_in_common(episodes, paths, notes))
    if not shared_sensors:
        raise InputError(
            f"No sensor is in every episode: {_a_difference(episodes, paths)}. Give recordings of "
            "one robot, and its --station if robot_io did not record them."
        )
    sensors: dict[str, dict[str, Any]] = {}
    entries = []
    kernels = []
    for sensor, axes, samples in shared_sensors:
        scaled = measures.standardised(samples)
        kernel = measures.gaussian_kernel(scaled)
        kernels.append(measures.between_episodes(kernel, len(paths)))
        axis = int(np.abs(_shift(scaled, is_second)).argmax())
        shift = float(_shift(samples, is_second)[axis])
        entry: dict[str, Any] = {
            "coral": measures.coral(scaled, is_second),
            "accuracy": measures.held_out_accuracy(kernel, is_second),
            "shift": {"axis": axes[axis], "mean": shift, "unit": sensor.unit},
        }
        entries.append(entry)
        sensors.setdefault(sensor.device, {})[sensor.field] = entry
    for entry, test in zip(entries, measures.permutation_tests(kernels, is_second), strict=True):
        entry |= test._asdict() | {"differs": test.p_adjusted <= measures.LEVEL}
    smallest = measures.smallest_p(len(sets[0]), len(sets[1]))
    return {
        "a": {"path": first, "episodes": len(sets[0])},
        "b": {"path": second, "episodes": len(sets[1])},
        "samples": count,
        "smallest_p": smallest,
        "can_reject": smallest <= measures.LEVEL,
        "sensors": sensors,
        "notes": notes,
    }


def _episodes_in(name: str, notes: list[str]) -> list[Path]:
    paths = files_in([name], notes.append)
    if len(paths) < 2:
        if not (paths[0].exists() or place_in_dataset(paths[0])):
            raise InputError(f"{name}: there is no such folder. Check the path.")
        raise InputError(
            f"{name} is one episode, which can't show how episodes vary. Name a folder or a "
            f"dataset of two or more. The test needs about {_SURELY_ENOUGH} in each set."
        )
    if len(paths) > MOST_EPISODES:
        notes.append(f"Of the {len(paths)} episodes in {name}, {MOST_EPISODES} are used.")
        paths = [paths[at * len(paths) // MOST_EPISODES] for at in range(MOST_EPISODES)]
    return paths


def _check_options(paths: Sequence[Path], twin: Twin | None, columns: Columns) -> None:
    datasets = [path for path in paths if place_in_dataset(path)]
    if columns.units and not datasets:
        raise InputError("--units: neither set is a LeRobot dataset. Leave this out.")
    if datasets and twin is None and (columns.units or len(datasets) < len(paths)):
        raise InputError(
            f"{datasets[0].parent}: to convert its joints to SI units, give --station."
        )
    tables = [path for path in paths if not is_episode(path) and path.suffix.lower() != ".json"]
    if tables and twin is None:
        raise InputError(f"{tables[0]}: say whose log this is, with --station.")
    if not tables and (columns.time or columns.time_unit or columns.commanded or columns.measured):
        raise InputError("Neither set has a CSV. Leave out the options that name its columns.")


def _in_common(
    episodes: Sequence[Sampled], paths: Sequence[Path], notes: list[str]
) -> Iterator[tuple[Sensor, list[str], np.ndarray]]:
    """The sensors and axes that every episode has, and their samples. The rest get a note."""
    for sensor in dict.fromkeys(sensor for episode in episodes for sensor in episode.sensors):
        readings = [episode.sensors.get(sensor, {}) for episode in episodes]
        axes = []
        lacking: dict[str, Path] = {}
        for axis in dict.fromkeys(axis for reading in readings for axis in reading):
            is_known = [np.isfinite(reading.get(axis, np.nan)).all() for reading in readings]
            if all(is_known):
                axes.append(axis)
            else:
                lacking[axis] = paths[int(np.argmin(is_known))]
        if lacking:
            what = f"{sensor} of {', '.join(lacking)}" if axes else sensor
            notes.append(f"Left out: {what}, which {next(iter(lacking.values()))} lacks.")
        if axes:
            samples = np.array([[reading[axis] for axis in axes] for reading in readings])
            yield sensor, axes, samples.transpose(0, 2, 1)


def _a_difference(episodes: Sequence[Sampled], paths: Sequence[Path]) -> str:
    """One is enough: between two robots, every sensor has its own."""
    for sensor, axes in episodes[0].sensors.items():
        axis = next(iter(axes))
        for episode, path in zip(episodes, paths, strict=True):
            if not np.isfinite(episode.sensors.get(sensor, {}).get(axis, np.nan)).all():
                what = f"{sensor} of {axis}" if sensor in episode.sensors else sensor
                return f"for one, {path} lacks {what}"
    return f"{paths[0]} has none"


def _shift(samples: np.ndarray, is_second: np.ndarray) -> np.ndarray:
    return samples[is_second].mean(axis=(0, 1)) - samples[~is_second].mean(axis=(0, 1))


def _rows(result: Mapping[str, Any]) -> list[tuple[str, str, dict[str, Any]]]:
    return [
        (device, field, found)
        for device, fields in result["sensors"].items()
        for field, found in fields.items()
    ]


def table_of(result: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            device,
            field,
            "differs" if found["differs"] else "",
            *(pages.number(found[key]) for key in ("mmd", "p_adjusted", "coral")),
            f"{found['accuracy']:.0%}",
            "{axis}: {mean:+.3g} {unit}".format(**found["shift"]).strip(),
        ]
        for device, field, found in _rows(result)
    ]
    return ["sensor", "field", "", "MMD²", "p", "CORAL", "accuracy", "largest shift"], rows


def conclusions(result: Mapping[str, Any]) -> list[str]:
    rows = _rows(result)
    counts = f"{result['a']['episodes']} and {result['b']['episodes']} episodes"
    differing = [f"{device} {field}" for device, field, found in rows if found["differs"]]
    if not result["can_reject"]:
        verdict = (
            f"{counts} are too few: p can't fall below {result['smallest_p']:.2g}, so the test "
            f"can never find a gap. Record at least {_SURELY_ENOUGH} for each set."
        )
    elif differing:
        verdict = f"Between {counts}, these differ: {', '.join(differing)}."
    else:
        verdict = f"Between {counts}, the test finds no gap. More episodes may show a small one."
    adjusted = [f"Each p is adjusted for testing {len(rows)} at once."] if len(rows) > 1 else []
    return [verdict, *adjusted, *result["notes"]]


def write_page(path: Path, result: Mapping[str, Any]) -> None:
    title = f"Gap: {result['a']['path']} and {result['b']['path']}"
    body = f"<h1>{escape(title)}</h1>{pages.paragraphs(conclusions(result))}"
    save_page(path, title, body + pages.table(*table_of(result)))
