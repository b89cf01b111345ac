"""What the reinforcement-learning trainers share: their terms, and PD targets about a pose."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.policy.importers.gains import gains_of
from robot_io.policy.importers.job import Job

_SENSED = {
    "base_lin_vel": ("linear_velocity", "pose"),
    "base_ang_vel": ("angular_velocity", "imu", "pose"),
    "projected_gravity": ("gravity", "imu", "pose"),
}
_JOINTS = {
    "joint_pos_rel": "joint_position",
    "joint_pos": "joint_position",
    "joint_vel_rel": "joint_velocity",
    "joint_vel": "joint_velocity",
    "joint_effort": "joint_effort",
}
_EXAMPLE = "{term: constant, value: 0, size: 3}"
_PHASE_EXAMPLE = "{term: phase, frequency: HZ, pick: [1, 0], zero_below: SPEED}"
_NO_BOUND = 1e9  # a manifest takes no larger number
ByJoint = Mapping[str, float]


@dataclass
class Observed:
    """One of the trainer's observation terms."""

    name: str
    function: str
    """Isaac Lab's name for what it computes."""
    scale: Any = None
    clip: Sequence[float] | None = None
    """Applied before the scale."""
    history: int = 1
    joints: Sequence[str] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Training:
    """The robot as it was trained, from which a manifest's entries are made."""

    job: Job
    joints: list[str]
    """In the policy's order."""
    default: ByJoint
    kp: ByJoint
    kd: ByJoint
    ranges: Mapping[str, Any] | None = None
    """Of the velocity command."""
    bound: float = math.inf
    """On the raw actions, before they are scaled or observed."""

    def manifest(
        self, rate: float, observed: Sequence[Observed], output: list[dict], by_frame: bool = False
    ) -> dict[str, Any]:
        from robot_io.policy.engines.onnx import OnnxEngine

        names = [term.name for term in observed]
        self.job.require_known(names, names)
        terms: Any = [entry for term in observed for entry in self._entries(term)]
        if by_frame:
            lengths = {entry.pop("history", 1) for entry in terms}
            if len(lengths) > 1:
                raise InputError(f"{self.job.file}: a history by frame needs one length.")
            terms = {"history": lengths.pop(), "terms": terms}
        self.job.require_answers()
        engine = OnnxEngine(self.job.model_file())
        inputs = {"obs" if "obs" in engine.inputs else next(iter(engine.inputs)): terms}
        if "time_step" in engine.inputs:  # of a reference motion
            inputs["time_step"] = [{"term": "time", "scale": rate}]
        commanded = [self.job.station.devices[entry["device"]] for entry in output]
        own = [joint for device in commanded for joint in device.joints if joint in self.default]
        return {
            "rate": round(rate, 6),
            "start": {joint: self.default[joint] for joint in own},
            "inputs": inputs,
            "outputs": {
                "actions" if "actions" in engine.outputs else next(iter(engine.outputs)): output
            },
        }

    def output(self, joints: list[str], scale: Any, offset: Any, clip: Any = None) -> list[dict]:
        """`scale` and `offset` are one number, or one for each joint."""
        entries = []
        if self.bound < _NO_BOUND:
            size = len(joints)
            reach = np.outer(np.abs(self._sized("scale", scale, size)), [-self.bound, self.bound])
            middle = self._sized("offset", offset, size)[:, None]
            clip = _within(
                middle + reach, None if clip is None else self._sized("clip", clip, size)
            )
        columns = {"offset": offset, "scale": scale, "clip": clip}
        columns |= gains_of(self.job, joints, self.kp, self.kd)
        for device, run in self.job.runs(joints):
            entry = {"device": device.name, "mode": "pd", "joints": self._shared(joints[run])}
            for name, values in columns.items():
                if values is not None:
                    entry[name] = _short(self._sized(name, values, len(joints))[run])
            entries.append(entry)
        return entries

    def _entries(self, term: Observed) -> list[dict[str, Any]]:
        job = self.job
        function = term.function
        given = self.job.terms.get(term.name, {})
        joints: list[str] = []
        entry: dict[str, Any]
        if "term" in given:
            entry = {}
        elif function in _SENSED:
            name, *kinds = _SENSED[function]
            entry = {"term": name, "device": job.sensor(term.name, *kinds)}
        elif function in _JOINTS:
            entry = {"term": _JOINTS[function]}
            joints = list(term.joints or self.joints)
        elif function == "last_action":
            entry = {"term": "last_action"}
            if self.bound < _NO_BOUND:
                term = replace(term, clip=_within([-self.bound, self.bound], term.clip).tolist())
        elif function == "velocity_commands":
            entry = {"term": "command", "default": list(job.command or (0, 0, 0))}
            if self.ranges:
                axes = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
                entry["ranges"] = [list(self.ranges[axis]) for axis in axes]
        elif function == "gait_phase" and "period" in term.params:  # its sine comes first
            entry = {"term": "phase", "frequency": 1 / term.params["period"], "pick": [1, 0]}
            if "zero_below" not in given:
                job.ask(
                    f"Is {term.name} zero while the robot is told to stand? In unitree_rl_mjlab it "
                    f"is, so add: --term '{term.name}={{zero_below: 0.1}}'. In unitree_rl_lab it "
                    f"runs on, so add: --term '{term.name}={{zero_below: 0}}'"
                )
        else:
            keys = _PHASE_EXAMPLE if function.endswith("phase") else _EXAMPLE
            example = f"--term '{term.name}={keys}'"
            job.ask(f"What is {term.name} ({function})? Give it as a term, such as: {example}")
            return []
        scale = np.atleast_1d(np.array(1 if term.scale is None else term.scale, float))
        if not joints:
            return [entry | _finishing(term, scale) | given]
        runs = job.runs(joints)
        entries = []
        if len(runs) > 1 and term.history > 1:
            raise InputError(
                f"{job.file}: {term.name} has a history over joints of several devices. "
                "Make them one device in the station."
            )
        for device, run in runs:
            own = entry | {"device": device.name, "joints": self._shared(joints[run])}
            if function == "joint_pos_rel":
                own["offset"] = _short(np.array([self.default[joint] for joint in joints[run]]))
            entries.append(
                own | _finishing(term, self._sized("scale", scale, len(joints))[run]) | given
            )
        return entries

    def _shared(self, joints: list[str]) -> list[str]:
        return self.joints if joints == self.joints else joints

    def _sized(self, name: str, values: Any, size: int) -> np.ndarray:
        array = np.atleast_1d(np.array(values, float))
        if len(array) not in (1, size):
            raise InputError(f"{self.job.file}: {name} has {len(array)} values for {size} joints.")
        return np.broadcast_to(array, (size, *array.shape[1:]))


def _finishing(term: Observed, scale: np.ndarray) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if (scale != 1).any():
        keys["scale"] = _short(scale)
    if term.clip:  # a manifest clips after it scales
        keys["clip"] = _short(np.sort(np.clip(np.outer(scale, term.clip), -_NO_BOUND, _NO_BOUND)))
    return keys | ({"history": term.history} if term.history > 1 else {})


def _within(first: Any, then: Any) -> np.ndarray:
    """The [low, high] pairs that do what clipping to `first` and then to `then` does."""
    if then is None:
        return np.array(first)
    return np.clip(first, np.array(then)[..., :1], np.array(then)[..., 1:])


def _short(values: np.ndarray) -> Any:
    return (values[0] if (values == values[0]).all() else values).tolist()
