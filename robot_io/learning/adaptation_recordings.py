"""What a policy observes in real recordings, and in the twin's replay of their commands.

The simulator's own episodes would not do for the other side. A policy steers by what it measures,
so its recordings hide a bias; and to record other motions than training had would look like one.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from robot_io.errors import InputError
from robot_io.hal.imperfections import START, Edit, Variation
from robot_io.hal.samples import JointState, Pose
from robot_io.learning.adaptation_dynamics import with_real_dynamics
from robot_io.learning.problem import INPUT, Problem
from robot_io.policy.term import Observation
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.finding import find_bags
from robot_io.recording.replay.policy_playback import Playback
from robot_io.sim.edits import edited
from robot_io.sim2real.evaluation.folder import TRIALS
from robot_io.sim2real.evaluation.trial_setup import BAGS, Result
from robot_io.sim2real.logs.bag_reading import read_episode
from robot_io.sim2real.logs.delay import Signal
from robot_io.sim2real.logs.recordings import Recording
from robot_io.sim2real.twin.replay import Readings, Twin
from robot_io.sync.aligner import Track
from robot_io.timing.clock import NEVER, SECOND, nanoseconds

FEWEST = 3
_SETTLING = 0.3  # seconds: the twin starts where the joints were measured, which may be wrong
_PLACING = 0.005  # metres: how well a person can put an object down
_BODIES = f"{START}bodies."


class Pair(NamedTuple):
    """One recording, as [tick, value of the policy's input]."""

    path: Path
    real: np.ndarray
    twin: np.ndarray


class Recordings(NamedTuple):
    """All that the adaptation learns from."""

    pairs: list[Pair]
    unplaced: list[str]
    """Objects whose true place is not known, so that their sensors can't be corrected."""
    notes: list[str]


class _Replay(NamedTuple):
    """A recording and the twin's readings, which can be compared from `start` to `end`."""

    recording: Recording
    readings: Readings
    start: float
    end: float

    def counted(self, device: str) -> np.ndarray:
        """[time, joint]: the samples of that time at which the joint was driven."""
        track = self.recording.tracks[device]
        return track.powered() & ((self.start <= track.times) & (track.times < self.end))[:, None]


def read_recordings(folders: Sequence[Path], problem: Problem) -> Recordings:
    paths = list({path.resolve(): path for f in folders for path in find_bags(f)}.values())
    if len(paths) < FEWEST:
        raise InputError(
            f"--real: it needs {FEWEST} bags or more, since some are held out, and there are "
            f"{len(paths)}. `evaluate` keeps them all with --bags all."
        )
    recordings = [_read(path, problem) for path in paths]
    objects = [n for n, (d, _) in problem.policy.needs.samples.items() if d.kind == "pose"]
    starts = [_start_of(path, problem) for path in paths]
    notes = []
    if objects and (doubt := _doubt_about(starts, recordings, objects, problem)):
        notes.append(f"The pose of {', '.join(objects)} is not corrected: {doubt}")
    unplaced = objects if notes else []
    replays = [
        _replay(recording, problem, start or {}, objects, unplaced)
        for recording, start in zip(recordings, starts, strict=True)
    ]
    for device in problem.devices:
        _correct_dynamics(replays, device.name)
    return Recordings([_pair(replay, problem, unplaced) for replay in replays], unplaced, notes)


def _read(path: Path, problem: Problem) -> Recording:
    with Bag(path) as bag:
        bag.require_ours()
    recording = read_episode(path)
    observed = {name: device for name, (device, _) in problem.policy.needs.samples.items()}
    for name, device in observed.items():
        fields = {*recording.sensors.get(name, ())}
        if name not in recording.tracks and not (device.kind == "pose" and "position" in fields):
            raise InputError(
                f"{path}: the policy observes {name}, and this has no {device.kind} device of that "
                "name. Record on a station that has one."
            )
    recording.sensors = {n: s for n, s in recording.sensors.items() if n in observed}
    return recording


def _start_of(path: Path, problem: Problem) -> dict[str, float] | None:
    """The offsets at which `evaluate` had the objects put, if the bag is one of its trials."""
    path = path.resolve()
    folder = path.parent if path.is_file() else path
    try:
        lines = (folder.parent.parent / TRIALS).read_bytes().splitlines()
    except OSError:
        return None
    for line in lines:
        with contextlib.suppress(ValueError):  # a torn line
            result = msgspec.json.decode(line, type=Result)
            if result.bag == f"{BAGS}/{folder.name}":
                start = {n: v for n, v in result.drawn.items() if n.startswith(_BODIES)}
                return start if start.keys() <= problem.imperfections.keys() else None
    return None


def _doubt_about(
    starts: Sequence[Mapping[str, float] | None],
    recordings: Sequence[Recording],
    objects: Sequence[str],
    problem: Problem,
) -> str:
    """Why the objects can't be taken to have been at their starts. Empty if they can."""
    told = []
    measured = []
    for start, recording in zip(starts, recordings, strict=True):
        if start is None:
            return (
                f"nothing tells the true place in {recording.path}. For that, record this task "
                "with `evaluate --bags all`, and leave the bags in its folder."
            )
        told.append(
            [[start.get(_offset(n, axis, problem), 0.0) for axis in "xyz"] for n in objects]
        )
        measured.append([recording.sensors[name]["position"].values[0] for name in objects])
    spread = np.linalg.norm(np.std(told, axis=0))
    scatter = np.linalg.norm(np.std(np.subtract(measured, told), axis=0))
    if scatter > max(spread / 2, _PLACING):
        return f"it scatters by {1000 * scatter:.0f} mm around where the trials asked for it."
    return ""


def _offset(device: str, axis: str, problem: Problem) -> str:
    """The name of the start that moves a pose device along an axis."""
    model = problem.model
    body = _body_of(device, problem)
    while body and f"{_BODIES}{model.body(body).name}.{axis}" not in problem.imperfections:
        body = model.body_parentid[body]
    return f"{_BODIES}{model.body(body).name}.{axis}"


def _body_of(device: str, problem: Problem) -> int:
    return int(problem.policy.needs.model.site(problem.station.devices[device].frame).bodyid[0])


def _is_loose(device: str, problem: Problem) -> bool:
    """Whether it is on neither the robot nor the ground."""
    model = problem.model
    robots = model.body_rootid[model.dof_bodyid[problem.robot_dofs]]
    return model.body_rootid[_body_of(device, problem)] not in (0, *robots)


def _twin(problem: Problem, start: Mapping[str, float], unplaced: Sequence[str]) -> Twin:
    """Nothing touches an object that is unplaced, since it would be in the wrong way."""
    model = problem.station.model()
    changes = {name: problem.imperfections[name] for name in start}
    roots = [model.body_rootid[_body_of(n, problem)] for n in unplaced if _is_loose(n, problem)]
    is_absent = np.isin(model.body_rootid[model.geom_bodyid], roots)
    geoms = tuple(np.flatnonzero(is_absent).tolist())
    edits = (Edit("geom_contype", geoms, "set"), Edit("geom_conaffinity", geoms, "set"))
    changes["absent"] = Variation(0, 0, edits)
    return Twin(edited(model, changes, {**start, "absent": 0}), problem.station.devices)


def _replay(
    recording: Recording,
    problem: Problem,
    start: Mapping[str, float],
    objects: Sequence[str],
    unplaced: Sequence[str],
) -> _Replay:
    """It ends once an object moves: with no feedback, the twin's would soon be elsewhere."""
    readings = _twin(problem, start, unplaced).replay(recording, sensors=True)
    moves = [
        _first_move(side[name]["position"])
        for name in objects
        if name not in unplaced and _is_loose(name, problem)
        for side in (recording.sensors, readings)
    ]
    return _Replay(recording, readings, recording.span[0] + _SETTLING, min(moves, default=np.inf))


def _first_move(position: Signal) -> float:
    times, values = position
    rest = np.median(values[times < times[0] + _SETTLING], axis=0)
    noise = np.median(np.linalg.norm(np.diff(values, axis=0), axis=1))
    has_moved = np.linalg.norm(values - rest, axis=1) > _PLACING + 3 * noise
    return float(times[has_moved & (times >= times[0] + _SETTLING)].min(initial=np.inf))


def _correct_dynamics(replays: Sequence[_Replay], device: str) -> None:
    positions = with_real_dynamics(
        [replay.recording.tracks[device] for replay in replays],
        [replay.readings[device]["position"].values for replay in replays],
        [replay.counted(device) for replay in replays],
    )
    for replay, position in zip(replays, positions, strict=True):
        fields = replay.readings[device]
        fields["position"] = Signal(fields["position"].times, position)


def _pair(replay: _Replay, problem: Problem, unplaced: Sequence[str]) -> Pair:
    recording = replay.recording
    policy = problem.policy
    tracks = {n: _track(replay.readings[n]) for n in policy.needs.samples if n not in unplaced}
    counted = [(recording.tracks[d.name].times, replay.counted(d.name)) for d in problem.devices]
    real = []
    simulated = []
    for time, observation, stamps in _observations(recording.path, problem):
        if not all(marks[np.searchsorted(times[:-1], time)].all() for times, marks in counted):
            continue
        samples = dict(observation.samples)
        for name, track in tracks.items():
            if aligned := track.at(stamps[name]):
                samples[name] = aligned.value
        in_twin = replace(observation, samples=samples, read={})
        rows = [policy.inputs[INPUT].read([each]).ravel() for each in (observation, in_twin)]
        if np.isfinite(rows).all():
            real.append(rows[0])
            simulated.append(rows[1])
    if not real:
        raise InputError(
            f"{recording.path}: after its first {_SETTLING:g} s, there is no moment at which the "
            "robot is driven, its sensors are fresh and no object has moved yet. Leave it out."
        )
    return Pair(recording.path, np.array(real), np.array(simulated))


def _track(fields: Mapping[str, Signal]) -> Track:
    track = Track(stale_after=NEVER, keep=NEVER)
    still = np.zeros(3)
    for index, (time, position) in enumerate(zip(*fields["position"], strict=True)):
        stamp = nanoseconds(time)
        if "orientation" not in fields:
            track.add(JointState(stamp=stamp, name=(), position=position))
            continue
        pose = {"position": position, "orientation": fields["orientation"].values[index]}
        track.add(Pose(stamp=stamp, linear_velocity=still, angular_velocity=still, **pose))
    return track


def _observations(
    path: Path, problem: Problem
) -> Iterator[tuple[float, Observation, dict[str, int]]]:
    """Each has its time, and its samples' stamps from the episode's start."""
    needs = problem.policy.needs
    needed = {"last_action", *(f"{name}/sent" for name in needs.sent)}
    with Bag(path) as bag:
        playback = Playback(bag, problem.policy)
        start = bag.metadata["start"] - bag.metadata["time_offset"]
        has_run = False
        for time, _, seen, _ in playback.steps() if playback.has_steps else ():
            if seen is None:
                continue
            if not needed <= seen.values.keys() or len(seen.values["last_action"]) != needs.actions:
                break
            has_run = True
            yield time, seen, {name: sample.stamp - start for name, sample in seen.samples.items()}
        if not has_run:
            yield from _driven_by_another(playback, problem)


def _driven_by_another(
    playback: Playback, problem: Problem
) -> Iterator[tuple[float, Observation, dict[str, int]]]:
    """The last action is the one with which this policy would have sent the same."""
    before = None
    for time, observation, _ in playback.ticks():
        sent = [_sent(observation.samples[device.name]) for device in problem.devices]
        for device, position in zip(problem.devices, sent, strict=True):
            observation.values[f"{device.name}/sent"] = position
        now = np.concatenate(sent)
        moved = now - (now if before is None else before)
        observation.values["last_action"] = np.clip(moved / problem.step, -1, 1)
        before = now
        yield time, observation, dict.fromkeys(observation.samples, round(time * SECOND))


def _sent(device: Any) -> np.ndarray:
    position = getattr(device.sent, "position", None)
    return device.position if position is None else position
