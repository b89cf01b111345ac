"""Open-loop errors of position, over the samples that a fit has not seen and that had torque on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from robot_io.sim2real.logs.recordings import Recording, Track
from robot_io.sim2real.twin.replay import Twin

PURE_DELAY = "pure_delay"
WORTHWHILE = 0.95
"""The share of a rival's error under which a model is better."""
_SETBACK = 1.25  # times the last fit's error, which no gain on another device makes up for
_DELAYS = np.arange(0, 1, 0.002)


class Trace(NamedTuple):
    """One joint in one recording."""

    recording: Recording
    track: Track
    joint: int
    judged: np.ndarray
    predicted: dict[str, np.ndarray]
    """By the name of the model."""

    def errors(self, model: str) -> np.ndarray:
        return (self.predicted[model] - self.track.position[:, self.joint])[self.judged]


def judge(
    recordings: Sequence[Recording], twins: Mapping[str, Twin], fitted: Mapping[str, np.ndarray]
) -> Iterator[Trace]:
    """`fitted` says which joints of each device count."""
    for recording in recordings:
        if recording.held_out_from == np.inf:
            continue
        replays = {model: twin.replay(recording) for model, twin in twins.items()}
        for name, track in recording.tracks.items():
            if name not in fitted:
                continue
            judged = track.powered() & (track.times >= recording.held_out_from)[:, None]
            for joint in np.flatnonzero(fitted[name] & judged.any(axis=0)).tolist():
                predicted = {PURE_DELAY: _best_pure_delay(track, joint, judged[:, joint])}
                for model, readings in replays.items():
                    predicted[model] = readings[name]["position"].values[:, joint]
                yield Trace(recording, track, joint, judged[:, joint], predicted)


def _best_pure_delay(track: Track, joint: int, judged: np.ndarray) -> np.ndarray:
    """The rival is favoured: it is chosen for each joint and recording, on the judged samples."""
    stride = judged.sum() // 5000 + 1
    command = track.commanded(joint)
    times = track.times[judged][::stride]
    measured = track.position[judged, joint][::stride]
    delay = min(_DELAYS, key=lambda d: np.square(command.at(times - d) - measured).sum())
    return command.at(track.times - delay)


def no_better_than_the_model(devices: Iterable[str], traces: Sequence[Trace]) -> set[str]:
    """Also those that could not be judged. A pendulum has no model, so a delay is its rival."""
    found = set()
    for device in devices:
        errors = _of_device(device, traces)
        if not (errors and errors["fit"] < WORTHWHILE * errors.get("model", errors[PURE_DELAY])):
            found.add(device)
    return found


def is_better(devices: Iterable[str], traces: Sequence[Trace], against_the_last: bool) -> bool:
    if no_better_than_the_model(devices, traces):
        return False
    errors = pooled(traces)
    if not (against_the_last and "last_fit" in errors):
        return True
    each = (_of_device(device, traces) for device in devices)
    is_even = all(own["fit"] <= _SETBACK * own["last_fit"] for own in each)
    return is_even and errors["fit"] < errors["last_fit"]


def _of_device(device: str, traces: Sequence[Trace]) -> dict[str, float]:
    return pooled([trace for trace in traces if trace.recording.tracks.get(device) is trace.track])


def pooled(traces: Sequence[Trace]) -> dict[str, float]:
    """Each model's root mean square."""
    if not traces:
        return {}
    return {
        model: float(np.sqrt(np.mean(np.concatenate([t.errors(model) for t in traces]) ** 2)))
        for model in traces[0].predicted
    }
