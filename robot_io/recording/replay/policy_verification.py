"""Runs a policy again on a recording, and compares its actions with the recorded ones."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robot_io.errors import InputError
from robot_io.policy.engines.engine import Context, InferenceError
from robot_io.policy.memory import Memory
from robot_io.policy.places import Untracked
from robot_io.policy.policy import Policy
from robot_io.policy.source import find_manifest
from robot_io.policy.term import MissingData
from robot_io.policy.weights import weights_checksum
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.finding import find_bags
from robot_io.recording.read.station import recorded_station
from robot_io.recording.replay.policy_compression import CompressionAllowance
from robot_io.recording.replay.policy_playback import Playback


class _Step(NamedTuple):
    """One comparison of actions."""

    time: float
    errors: dict[str, np.ndarray]
    """The largest difference of each device's values, beyond what compression explains."""
    explained: float = 0.0
    """The most that it does explain."""


def verify_policy(path: Path, name: str | None, tolerance: float) -> dict[str, Any]:
    bags = find_bags(path)
    with Bag(bags[0] if len(bags) == 1 else path) as bag, tempfile.TemporaryDirectory() as scratch:
        bag.require_ours()
        name = name or bag.metadata.get("policy")
        if not name:
            raise InputError(f"{path}: this bag names no policy. Add one: policy verify BAG POLICY")
        try:
            policy = Policy(find_manifest(name), recorded_station(bag, Path(scratch)))
        except Untracked as untracked:
            raise InputError(f"{path}: the pose of {untracked.name} was not recorded.") from None
        playback = Playback(bag, policy)
        ran = "policy_sha256" in bag.metadata and playback.has_steps
        weights = bag.metadata.get("policy_weights", bag.metadata.get("policy_sha256"))
        is_another = ran and policy.model_path and weights_checksum(policy) != weights
        # Other weights could hide in the allowance, so only those that ran have one.
        is_allowed = playback.lossy and not is_another
        allowance = CompressionAllowance(policy, playback.lossy) if is_allowed else None
        if ran:
            steps = _against_itself(playback, policy, allowance)
        else:
            steps = _against_driver(playback, policy)
        try:
            report = _summarize(steps, policy, tolerance)
        except (InferenceError, MissingData) as error:
            raise InputError(f"{path}: the policy failed on this recording: {error}") from None
        finally:
            policy.engine.close()
        if not report["steps"]:
            raise InputError(
                f"{path}: there is nothing to compare. It needs a run of a policy, from its start "
                "if it has a history or a state; or position commands for the same joints."
            )
        notes = []
        if is_another and policy.sha256() == bag.metadata["policy_sha256"]:
            notes.append("The weights beside the model file may not be those that ran.")
        elif is_another:
            notes.append("This is not the model file that ran.")
        if playback.lossy:
            lost = f"The images of {', '.join(playback.lossy)} are stored with loss"
            if ran and allowance:
                notes.append(f"{lost}, which explains differences of {report['compression']:.3g}.")
            else:
                notes.append(f"{lost}, which may be part of any difference.")
    against = "the recorded policy's" if ran else "the recorded commands"
    return {"policy": name, "against": against, **report, "notes": notes}


def _against_itself(
    playback: Playback, policy: Policy, allowance: CompressionAllowance | None
) -> Iterator[_Step]:
    """The policy is given the recorded last actions, so one difference does not spread."""
    fresh = policy.new_memory()
    remembers = bool(policy.state) or fresh.window.maxlen != 1
    memory: Memory | None = None
    windows: dict[int, list] = {}
    for time, tick, observation, output in playback.steps():
        if observation:
            if tick == 0 or not remembers:
                memory = policy.new_memory()
                if allowance:
                    allowance.restart()
            if memory:
                memory.add(observation)
                windows[tick] = [time, *memory.window]
                windows.pop(tick - math.ceil(policy.timeout * policy.rate) - 1, None)
        if output is not None and memory and tick in windows:
            observed, *window = windows[tick]
            windows = {t: w for t, w in windows.items() if t > tick}
            rows, memory.state = policy.infer(
                window, memory.state, Context(window[-1].task, tick == 0)
            )
            if output.size % rows.shape[1]:
                raise InferenceError("its outputs are not those of the policy that ran.")
            old = output.reshape(-1, rows.shape[1])[: len(rows)]
            new = rows[: len(old)]
            near = allowance.nearest(window, rows, old) if allowance else old
            explained = max(values.max() for values in _apart(policy, near, old).values())
            yield _Step(observed, _apart(policy, new, near), float(explained))


def _apart(policy: Policy, first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    """For each device, the largest difference of each of its values, in SI units."""
    pairs = zip(policy.actions, policy.slices(first), policy.slices(second), strict=True)
    return {a.device.name: np.abs(a.in_si(x) - a.in_si(y)).max(0) for a, x, y in pairs}


def _against_driver(playback: Playback, policy: Policy) -> Iterator[_Step]:
    memory = policy.new_memory()
    last = np.zeros(policy.needs.actions)
    for time, observation, commands in playback.ticks():
        observation.values["last_action"] = last
        memory.add(observation)
        context = Context(observation.task, is_first=memory.ticks == 1)
        rows, memory.state = policy.infer(memory.window, memory.state, context)
        last = rows[0]
        errors = {}
        for action, target in zip(
            policy.actions, policy.targets(rows[:1], observation), strict=True
        ):
            field = action.mode if action.mode in ("velocity", "effort") else "position"
            wanted = getattr(commands.get(action.device.name), field, None)
            if wanted is not None and (joints := getattr(action, "joints", None)) is not None:
                errors[action.device.name] = np.abs(target[0] - wanted)[joints]
        if errors:
            yield _Step(time, errors)


def _summarize(steps: Iterator[_Step], policy: Policy, tolerance: float) -> dict[str, Any]:
    names = {action.device.name: action.names for action in policy.actions}
    spans: list[dict[str, Any]] = []
    worst: dict[str, float] = {}
    count = 0
    differing = 0
    in_span = False
    most_explained = 0.0
    for time, errors, explained in steps:
        most_explained = max(most_explained, explained)
        named = {
            f"{device}/{name}": math.inf if math.isnan(error) else error
            for device, values in errors.items()
            for name, error in zip(names[device], values.tolist(), strict=True)
        }
        worst |= {name: max(error, worst.get(name, 0)) for name, error in named.items()}
        largest, where = max((error, name) for name, error in named.items())
        if largest > tolerance:
            if not in_span:
                spans.append({"from": time, "to": time, "largest": 0.0})
            spans[-1]["to"] = time
            if largest > spans[-1]["largest"]:
                spans[-1] |= {"largest": largest, "where": where}
        in_span = largest > tolerance
        count += 1
        if in_span:
            differing += 1
    largest = max(worst.values(), default=0.0)
    return {
        "steps": count,
        "differing": differing,
        "largest": largest,
        "compression": most_explained,
        "values": worst,
        "differences": spans,
    }
