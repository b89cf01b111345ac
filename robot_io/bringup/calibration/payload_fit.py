"""Finds a payload's mass and centre from what a force sensor feels at rest. Private."""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from robot_io.errors import InputError
from robot_io.geometry.vector import Vector
from robot_io.station.spec.force import WrenchRules

MIN_POSES = 4  # three would do for the unknowns, but leave little to check them with
_REST = 0.5  # seconds
_SETTLING = 0.15  # seconds at the start of a rest, which are left out
_STILL = 0.005  # the most that any joint may move in a rest, in radians
_STEADY = 0.3  # the largest standard deviation of the force in a rest, in N
_ALIKE = math.cos(math.radians(10))
_MIN_SPREAD = 0.1
_WEIGHTLESS = 0.005  # kg
# Residuals up to these are normal.
_USUAL_FORCE = 0.5  # N
_USUAL_TORQUE = 0.05  # N m
_USUAL_SHARE = 0.03  # of the weight


class RestingPose(NamedTuple):
    """The mean gravity and wrench over one rest."""

    gravity: Vector
    wrench: Vector
    """In the sensor's frame, with the payload's weight and any bias."""


class Fit(NamedTuple):
    """A payload, and how well it explains the wrenches."""

    mass: float
    center: list[float]
    force_residual: float
    """The root mean square over the poses, in N."""
    torque_residual: float
    poses: list[dict]
    warning: str


class RestingPoses:
    """Keeps the last rest in each orientation: by then, a hand that moved the arm has let go."""

    def __init__(self, sensor: str, rules: WrenchRules) -> None:
        if rules.unknown_tilt or not rules.hinges:
            cause = rules.unknown_tilt or "no joint turns it. Check its `mount`."
            raise InputError(f"{sensor}: {cause}")
        self._sensor = sensor
        self._rules = rules
        self.devices = [sensor, *(carrier.name for carrier in rules.carriers)]
        self._from_frame = np.linalg.inv(rules.to_frame) if rules.to_frame else np.eye(6)
        self.poses: list[RestingPose] = []
        self._rest: list[tuple[float, Vector, RestingPose]] = []

    def add(self, time: float, frame: Mapping[str, SimpleNamespace]) -> None:
        """A frame of `Robot.observe` or `read_frames`."""
        unfit = (name not in frame or frame[name].stale for name in self.devices)
        if any(unfit) or getattr(frame[self._sensor], "saturated", False):
            self._rest = []
            return
        rules = self._rules
        felt = frame[self._sensor]
        positions = {name: frame[name].position for name in self.devices[1:]}
        gravity = rules.gravity_at(positions)
        joints = np.concatenate(list(positions.values()))
        measured = self._from_frame @ np.concatenate([felt.force, felt.torque])
        wrench = measured + rules.weight(gravity)
        if self._rest and np.abs(joints - self._rest[0][1]).max() > _STILL:
            self._rest = []
        self._rest.append((time, joints, RestingPose(gravity, wrench)))
        if time - self._rest[0][0] >= _REST:
            settled = (pose for at, _, pose in self._rest if at >= self._rest[0][0] + _SETTLING)
            gravities, wrenches = map(np.array, zip(*settled, strict=True))
            if wrenches[:, :3].std(axis=0).max() > _STEADY:
                del self._rest[0]
            else:
                self._rest = []
                self._keep(RestingPose(gravities.mean(axis=0), wrenches.mean(axis=0)))

    def shortfall(self) -> str:
        """Why these poses are not yet enough, or nothing."""
        if len(self.poses) < MIN_POSES:
            return (
                f"{self._sensor} rested in too few orientations: {len(self.poses)}, and it takes "
                f"{MIN_POSES}. Hold it still for a second in each, at least 10° apart."
            )
        downs = np.array([_direction(pose.gravity) for pose in self.poses])
        if math.sqrt(abs(np.linalg.eigvalsh(np.cov(downs.T))[1])) < _MIN_SPREAD:
            return (
                f"{self._sensor}'s orientations are too much alike to place the centre of mass. "
                "Tilt it further, and about a second axis."
            )
        return ""

    def fit(self) -> Fit:
        """By least squares, of force = m g + bias, and torque = (m c) x g + bias."""
        problem = self.shortfall()
        if problem:
            raise InputError(problem)
        gravities, wrenches = map(np.array, zip(*self.poses, strict=True))
        # Taking off the means takes off the biases.
        changes = gravities - gravities.mean(axis=0)
        felt = wrenches - wrenches.mean(axis=0)
        mass = float((changes * felt[:, :3]).sum() / (changes**2).sum())
        levers = np.vstack([np.cross(np.eye(3), change).T for change in changes])
        moment = np.linalg.lstsq(levers, felt[:, 3:].ravel(), rcond=None)[0]
        forces = np.linalg.norm(felt[:, :3] - mass * changes, axis=1)
        torques = np.linalg.norm(felt[:, 3:] - np.cross(moment, changes), axis=1)
        if mass < -_WEIGHTLESS:
            raise InputError(
                f"{self._sensor} feels gravity pull upward, as if on {mass:.3f} kg. "
                "Check the `rpy` of its mount, and the signs of the arm's joints."
            )
        center = moment / mass if mass > _WEIGHTLESS else np.zeros(3)
        mass = max(mass, 0.0)
        slack = _USUAL_SHARE * mass * float(np.linalg.norm(gravities[0]))
        warning = ""
        if forces.max() > _USUAL_FORCE + slack or torques.max() > _USUAL_TORQUE + slack / 10:
            warning = (
                "The residuals are large, so this is not to be trusted. Something touched the "
                "tool, a cable pulled, the sensor was tared midway, or its mount's `rpy` is wrong."
            )
        poses = [
            {"down": _direction(g).tolist(), "force_residual": f, "torque_residual": t}
            for g, f, t in zip(gravities, forces.tolist(), torques.tolist(), strict=True)
        ]
        return Fit(mass, center.tolist(), _rms(forces), _rms(torques), poses, warning)

    def _keep(self, pose: RestingPose) -> None:
        down = _direction(pose.gravity)
        self.poses = [*(p for p in self.poses if _direction(p.gravity) @ down < _ALIKE), pose]


def _direction(vector: Vector) -> Vector:
    return vector / (np.linalg.norm(vector) or 1)


def _rms(values: Vector) -> float:
    return math.sqrt((values**2).mean())
