"""`train --real`: adapts a trained policy to real sensors, if held-out recordings show a gain."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.learning import adaptation_layer as layers
from robot_io.learning.adaptation_recordings import Pair, read_recordings
from robot_io.learning.export import export
from robot_io.learning.folder import POLICY, UNADAPTED
from robot_io.learning.networks import Actor, act
from robot_io.learning.problem import INPUT, Problem
from robot_io.reports import pages

_EARLIER = "adapted_earlier.onnx"
_HOLD_OUT_EVERY = 3
_MOST_LEFT = 0.5  # of the gap. The layer also fits a part of wrong dynamics, and would do harm.
_LEAST_GAP = 0.01  # of a full action
_MOST_GAIN = 2.0  # or its inverse
_MOST_JOINT_ERROR = 0.25  # radians: the safety filters go by the joints as they read


class Adaptation:
    """Making one reads the bags, so that a bad one is refused before the training."""

    def __init__(
        self, problem: Problem, bags: Sequence[Path], method: str, folder: Path, seed: int
    ) -> None:
        self._problem = problem
        self._recordings = read_recordings(bags, problem)
        self._method = method
        self._folder = folder
        self._seed = seed

    def __call__(self, actor: Actor) -> tuple[dict[str, Any], str]:
        """Writes the policies, and returns its part of the report and of the page."""
        pairs = self._recordings.pairs
        held = pairs[_HOLD_OUT_EVERY - 1 :: _HOLD_OUT_EVERY]
        fitted = [pair for at, pair in enumerate(pairs, 1) if at % _HOLD_OUT_EVERY]
        real = np.vstack([pair.real for pair in fitted])
        twin = np.vstack([pair.twin for pair in fitted])
        sensors = dict(self._sensors())
        matrix, offset = layers.fit(
            actor, real, twin, [*sensors.values()], self._method, self._seed
        )
        adapted = layers.behind(actor, matrix, offset)
        before = _action_gaps(actor, actor, held)
        after = _action_gaps(adapted, actor, held)
        is_explained = np.mean(after < _MOST_LEFT * before) > 0.5 and after.mean() < before.mean()
        changes = (real @ matrix + offset - real).mean(axis=0)
        faulty = faulty_sensors(self._problem, sensors, matrix, changes)
        is_kept = bool(is_explained and before.mean() > _LEAST_GAP and not faulty)
        if is_kept:
            export(actor, self._problem, self._folder / UNADAPTED)
            export(adapted, self._problem, self._folder / POLICY)
        else:
            if os.path.exists(self._folder / UNADAPTED) and os.path.exists(self._folder / POLICY):
                os.replace(self._folder / POLICY, self._folder / _EARLIER)
            export(actor, self._problem, self._folder / POLICY)
            (self._folder / UNADAPTED).unlink(missing_ok=True)
        report = {
            "method": self._method,
            "kept": is_kept,
            "faulty": faulty,
            "fitted": [str(pair.path) for pair in fitted],
            "held_out": [str(pair.path) for pair in held],
            "action_gap": {"before": float(before.mean()), "after": float(after.mean())},
            "corrections": {name: changes[at].tolist() for name, at in sensors.items()},
            "notes": self._recordings.notes,
        }
        return {"adaptation": report}, _page(report)

    def _sensors(self) -> Iterator[tuple[str, slice]]:
        """The parts of the input that may change: each joint, position and rotation."""
        first = 0
        for part in self._problem.policy.inputs[INPUT].parts:
            for at, joint in enumerate(part.joints, first):
                yield f"{joint} {part.name.replace('_', ' ')}", slice(at, at + 1)
            if part.name == "object_pose" and part.source not in self._recordings.unplaced:
                yield f"{part.source} position", slice(first, first + 3)
                if part.size > 3:
                    yield f"{part.source} rotation", slice(first + 3, first + part.size)
            first += part.size


def faulty_sensors(
    problem: Problem, sensors: Mapping[str, slice], matrix: np.ndarray, changes: np.ndarray
) -> list[str]:
    """Those that are too wrong to drive by. `changes` is each input's mean correction."""
    most = np.full(len(changes), np.inf)
    most[problem.joints] = _MOST_JOINT_ERROR * problem.per_radian
    faulty = []
    for name, at in sensors.items():
        gains = np.linalg.svd(matrix[at, at], compute_uv=False)
        is_scaled = gains.max() > _MOST_GAIN or gains.min() < 1 / _MOST_GAIN
        is_mirrored = np.linalg.det(matrix[at, at]) < 0
        if is_scaled or is_mirrored or (np.abs(changes[at]) > most[at]).any():
            faulty.append(name)
    return faulty


def require_unadapted(folder: Path) -> None:
    """Training writes its own policy over an adapted one."""
    if os.path.exists(folder / UNADAPTED):
        raise InputError(
            f"--out: {folder / POLICY} is adapted to real recordings. Give --real again, or to go "
            f"on without the adaptation, delete {UNADAPTED}."
        )


def _action_gaps(on_robot: Actor, in_twin: Actor, pairs: Sequence[Pair]) -> np.ndarray:
    """The RMS of each recording, as a share of a full action."""
    real = act(on_robot, np.vstack([pair.real for pair in pairs]))
    twin = act(in_twin, np.vstack([pair.twin for pair in pairs]))
    ends = np.cumsum([len(pair.real) for pair in pairs])[:-1]
    return np.array([np.sqrt(np.mean(d**2)) for d in np.split(np.asarray(real - twin), ends)])


def headline(report: Mapping[str, Any]) -> list[str]:
    gap = report["action_gap"]
    found = (
        f"On the held-out recordings ({len(report['held_out'])}), the policy's actions are "
        f"{gap['before']:.1%} of a full one from those in the twin, and {gap['after']:.1%} after "
        f"{report['method'].upper()}."
    )
    if report["kept"]:
        verdict = f"{POLICY} is adapted to these sensors. For the simulator, use {UNADAPTED}."
    elif gap["before"] <= _LEAST_GAP:
        verdict = f"There is no gap to close, so {POLICY} is not adapted."
    elif report["faulty"]:
        verdict = (
            f"{POLICY} is not adapted, since these are too wrong to drive by: "
            f"{', '.join(report['faulty'])}. Check and calibrate their sensors."
        )
    else:
        verdict = (
            f"{POLICY} is not adapted, since that must halve the gap in most of them. The cause "
            "may be noise, a delay or the dynamics: train on a station from `robot-io identify`."
        )
    return [found, verdict, *report["notes"]]


def _page(report: Mapping[str, Any]) -> str:
    rows = ([name, ", ".join(map(pages.number, by))] for name, by in report["corrections"].items())
    table = pages.table(["input", "mean correction, in SI units"], rows) if report["kept"] else ""
    return f"<h3>Adaptation</h3>{pages.paragraphs(headline(report))}{table}"
