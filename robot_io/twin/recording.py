"""What was sent and what was measured, at the twin's steps."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.errors import InputError
from robot_io.geometry.quaternions import xyzw
from robot_io.hal.device import Device
from robot_io.sim2real.logs.bag_reading import read_episode
from robot_io.sim2real.logs.delay import Signal
from robot_io.sim2real.logs.recordings import SETPOINT
from robot_io.sim2real.logs.recordings import Recording as Log
from robot_io.station.spec.station import Station
from robot_io.twin.inputs import Arrays, read_inputs
from robot_io.twin.simulation import Simulation

_LONGEST_GAP = 4  # periods between two samples; in a longer gap nothing was measured
_POSITION_ERROR = 0.001
_VELOCITY_ERROR = 0.01
_SETTLING_TIME = 0.2
_NEAR = 0.004  # metres. A body that settles within this, and rises no faster than the next,
_LEVEL = 0.1  # lies on something.
_SLOPE_SAMPLES = 5


@dataclass(frozen=True)
class Recording:
    """One experiment. `Twin.read` makes it of a bag."""

    measured: Mapping[str, Any]
    """For keys of a motion, (steps + 1, size). NaN is what was not measured."""
    commands: Mapping[str, Any] = field(default_factory=dict)
    start: Mapping[str, Any] = field(default_factory=dict)
    uncertain: Mapping[str, Any] = field(default_factory=dict)
    """For keys of `start` that a fit is to adjust too, about how far each value may be off."""


def read_recording(simulation: Simulation, path: Path, since: float, until: float) -> Recording:
    physics = simulation.physics
    station = physics.station
    log = read_episode(path, station=station)
    _require_same_robot(station, log, path)
    first, last = log.span
    ticks = np.arange(int((last - first) * physics.rate + 1e-6) + 1) / physics.rate
    times = first + ticks[(ticks >= since) & (ticks <= until)]
    if len(times) < 2:
        raise InputError(
            f"{path} lasts {last - first:.3g} s, with no step from {since} to {until}."
        )

    measured = {}
    commands: Arrays = {}
    start = {}
    for name, track in log.tracks.items():
        position = Signal(track.times, track.position)
        measured[f"{name}.position"] = _at(times, position)
        # Each acts from the nearest step. On a true clock, it may be stamped just after that.
        sent = track.in_force(times[:-1] + 0.5 / physics.rate)
        commands |= {f"{name}.{part}": sent[:, index] for index, part in enumerate(SETPOINT)}
        known = _interpolated(position, times[0])
        start[f"{name}.position"] = np.where(np.isnan(known), sent[0, 0], known)
        start[f"{name}.target"] = sent[0, 0]
        if velocity := log.sensors[name].get("velocity"):
            start[f"{name}.velocity"] = _interpolated(velocity, times[0])
    tracked: Arrays = {}
    for device in _trackers(station, log, path):
        signals = log.sensors[device.name]
        measured[f"{device.name}.position"] = _at(times, signals["position"])
        tracked |= _start_of_body(physics.model, device, signals, times[0])
    start |= tracked
    bodies = [key.removesuffix(".velocity") for key in tracked if key.endswith(".velocity")]
    uncertain = {}
    for body in bodies:
        axes = np.array([1, 1, 0 if _set_down(simulation, start, body) else 1])
        uncertain[f"{body}.position"] = _POSITION_ERROR * axes
        uncertain[f"{body}.velocity"] = _VELOCITY_ERROR * axes
    return Recording(measured, commands, start, uncertain)


def _require_same_robot(station: Station, log: Log, path: Path) -> None:
    for name, track in log.tracks.items():
        if name not in station.devices or station.devices[name].joints != track.joints:
            raise InputError(
                f"{path} has {name} ({', '.join(track.joints)}). The station has no such device."
            )
    for device in station.actuated:
        if device.name not in log.tracks:
            raise InputError(
                f"{path} has no joint states of {device.name}, so the twin can't move that as it "
                "moved. If it took no part, remove it from the station."
            )


def _trackers(station: Station, log: Log, path: Path) -> list[Device]:
    """The `pose` devices that both have. It names the others."""
    ours = {name: device for name, device in station.devices.items() if device.kind == "pose"}
    theirs = [name for name, signals in log.sensors.items() if "position" in signals]
    logger = logging.getLogger("robot_io")
    for name in sorted(ours.keys() - theirs):
        logger.warning(f"{path} has no positions of {name}, so what that tracks starts at home.")
    for name in sorted(theirs - ours.keys()):
        logger.warning(f"The station has no pose device {name}, so that of {path} is not used.")
    return [ours[name] for name in theirs if name in ours]


def _set_down(simulation: Simulation, start: dict[str, np.ndarray], body: str) -> bool:
    """If the body lies on something, takes its height and tilt from that, and says so.

    A tracker's noise would make it hop, and a hop changes how far it slides.
    """
    still = {key: value for key, value in start.items() if not key.endswith("velocity")}
    inputs = read_inputs(simulation.physics, simulation.names, None, still, None, _SETTLING_TIME)
    motion = simulation.roll(inputs).motion.select(0)
    first, *_, last = motion[f"{body}.position"]
    if not (np.linalg.norm(last - first) < _NEAR and abs(start[f"{body}.velocity"][2]) < _LEVEL):
        return False
    start[f"{body}.position"][2] = last[2]
    start[f"{body}.velocity"][2] = 0
    start[f"{body}.orientation"] = motion[f"{body}.orientation"][-1].copy()
    return True


def _at(times: np.ndarray, signal: Signal) -> np.ndarray:
    values = _interpolated(signal, times)
    gaps = np.diff(signal.times)
    after = np.searchsorted(signal.times, times).clip(1, len(gaps))
    is_inside = (times > signal.times[0] - 1e-6) & (times < signal.times[-1] + 1e-6)
    values[~is_inside | (gaps[after - 1] > _LONGEST_GAP * np.median(gaps))] = np.nan
    return values


def _interpolated(signal: Signal, times: np.ndarray | float) -> np.ndarray:
    return np.transpose([np.interp(times, signal.times, column) for column in signal.values.T])


def _start_of_body(
    model: mujoco.MjModel, device: Device, signals: Mapping[str, Signal], time: float
) -> dict[str, np.ndarray]:
    """Of the loose body that a `pose` device is mounted on, if it is."""
    site = model.site(device.frame)
    body = model.body(site.bodyid[0])
    is_loose = body.jntnum[0] and model.jnt_type[body.jntadr[0]] == mujoco.mjtJoint.mjJNT_FREE
    if not (is_loose and body.name):
        return {}
    mount = Rotation.from_quat(xyzw(site.quat))
    turn = Rotation.from_quat(xyzw(body.quat))
    if seen := signals.get("orientation"):
        nearest = seen.values[np.argmin(np.abs(seen.times - time))]
        turn = Rotation.from_quat(nearest) * mount.inv()
    track = signals["position"]
    if "linear_velocity" in signals:
        velocity = (turn * mount).apply(_interpolated(signals["linear_velocity"], time))
    else:
        near = np.argsort(np.abs(track.times - time))[:_SLOPE_SAMPLES]
        velocity = np.polyfit(track.times[near], track.values[near], 1)[0]
    return {
        f"{body.name}.position": _interpolated(track, time) - turn.apply(site.pos.copy()),
        f"{body.name}.orientation": turn.as_quat(),
        f"{body.name}.velocity": velocity,
    }
