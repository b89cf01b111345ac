"""Makes recordings of CSV files, and of the JSON logs of BAM (Better Actuator Models)."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.files.text import read_text
from robot_io.hal.device import Device
from robot_io.sim2real.logs.columns import Columns, joint_of, pairs_in
from robot_io.sim2real.logs.delay import FEWEST_SAMPLES, Signal
from robot_io.sim2real.logs.recordings import SETPOINT, Pendulum, Recording, Track
from robot_io.sim2real.logs.table import MAX_BYTES, Table, read_table, words_of
from robot_io.sim2real.logs.time_column import find_times

SERVO = "servo"
SHAFT = "shaft"
"""A pendulum's device and joint."""
_ENTRY = ("timestamp", "goal_position", "position", "torque_enable")


def read_bam(path: Path) -> Recording:
    try:
        log = json.loads(read_text(path, MAX_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{path}: this is nested too deeply to be a log.") from None
    if not isinstance(log, dict) or not isinstance(log.get("entries"), list):
        raise InputError(f"{path}: a BAM log has `mass`, `length`, `kp` and a list of `entries`.")
    header = {"vin": 0, "arm_mass": log.get("arm-mass", 0)} | log
    mass, length, kp, arm, volts = (
        _number(header, key, f"{path}") for key in ("mass", "length", "kp", "arm_mass", "vin")
    )
    if min(mass + arm, length, kp) <= 0 or min(mass, arm, volts) < 0:
        raise InputError(f"{path}: `mass`, `length` and `kp` must be above zero.")
    rows = [
        [_number(entry, key, f"{path}: entries[{index}]") for key in _ENTRY]
        for index, entry in enumerate(log["entries"])
    ]
    times, goal, position, powered = np.reshape(rows, (-1, len(_ENTRY))).T
    track = _track(path, (SHAFT,), times, goal[:, None], position[:, None], kp * (powered != 0))
    return Recording(path, {SERVO: track}, Pendulum(mass, length, arm, volts))


def _number(mapping: Any, key: str, place: str) -> float:
    if not isinstance(mapping, dict) or key not in mapping:
        raise InputError(f"{place}: `{key}` is missing.")
    try:
        if math.isfinite(value := float(mapping[key])) and abs(value) < 1e12:
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{place}: `{key}` should be a number, but it is {str(mapping[key])[:40]!r}.")


def read_pendulum_csv(path: Path, columns: Columns, pendulum: Pendulum) -> Recording:
    table = read_table(path)
    pairs = pairs_in(table, columns)
    if len(pairs) > 1:
        raise InputError(f"{path}: a pendulum has one joint. Name its --commanded and --measured.")
    times, source = find_times(table, columns.time, columns.time_unit)
    goal, position = (_filled(table, name, times)[:, None] for name in pairs[0][:2])
    kp = _optional(table, "kp", times) * (_optional(table, "torque_enable", times) > 0.5)
    track = _track(path, (SHAFT,), times, goal, position, kp)
    return Recording(path, {SERVO: track}, pendulum, time_column=source)


def read_csv(path: Path, columns: Columns, devices: Mapping[str, Device]) -> Recording:
    """A pair of columns belongs to the joint whose name is in theirs."""
    table = read_table(path)
    times, source = find_times(table, columns.time, columns.time_unit)
    actuated = [device for device in devices.values() if device.actuated]
    joints = [joint for device in actuated for joint in device.joints]
    logged = {}
    pairs = pairs_in(table, columns)
    for pair in pairs:
        joint = joint_of(pair, joints)
        if joint is None and len(joints) == 1 and len(pairs) == 1:
            joint = joints[0]
        if joint:
            logged[joint] = [_filled(table, name, times) for name in pair[:2]]
        elif columns.commanded:
            raise InputError(
                f'{path}: "{pair.joint or pair.measured}" names none of the joints: '
                f"{', '.join(joints)}. Say whose it is, with --measured JOINT=COLUMN."
            )
    if not logged:
        example = f"{joints[0]}_target and {joints[0]}_position" if joints else "a joint's"
        raise InputError(f"{path}: no columns are named after the station's joints, as {example}.")
    tracks = {}
    for device in actuated:
        if logged.keys().isdisjoint(device.joints):
            continue
        idle = [np.outer((home, np.nan), np.ones_like(times)) for home in device.home]
        both = [logged.get(joint, held) for joint, held in zip(device.joints, idle, strict=True)]
        goal, position = np.transpose(both, (1, 2, 0))
        kp = np.where(_optional(table, "torque_enable", times) > 0.5, np.nan, 0.0)
        track = _track(path, device.joints, times, goal, position, kp)
        _require_si(track, device, path)
        track.add_goal_speeds(device)
        tracks[device.name] = track
    return Recording(path, tracks, time_column=source)


def _require_si(track: Track, device: Device, path: Path) -> None:
    for joint, model, values in zip(
        device.joints, device.model_joints, track.position.T, strict=True
    ):
        slack = (model.upper - model.lower) / 2
        if values.min() < model.lower - slack or values.max() > model.upper + slack:
            raise InputError(
                f"{path}: {joint} goes from {values.min():g} to {values.max():g}, and its range is "
                f"{model.lower:g} to {model.upper:g}. Convert it to radians or metres."
            )


def _filled(table: Table, name: str, times: np.ndarray) -> np.ndarray:
    known = Signal(times, table.column(name)).known()
    if not len(known.times):
        raise InputError(f"{table.path}: the column {name} is empty.")
    return known.at(times)


def _optional(table: Table, name: str, times: np.ndarray) -> np.ndarray:
    there = words_of(name) in map(words_of, table.names)
    return _filled(table, name, times) if there else np.ones_like(times)


def _track(
    path: Path,
    joints: tuple[str, ...],
    times: np.ndarray,
    goal: np.ndarray,
    position: np.ndarray,
    kp: np.ndarray,
) -> Track:
    kept = np.unique(times, return_index=True)[1]
    kept = kept[np.isfinite(times[kept])]
    if len(kept) < FEWEST_SAMPLES:
        raise InputError(f"{path}: it has {len(kept)} samples, and {FEWEST_SAMPLES} are needed.")
    sent = np.zeros((len(kept), len(SETPOINT), len(joints)))
    sent[:, 0] = goal[kept]
    sent[:, 3] = kp[kept, None]
    sent[:, 4] = 0 * kp[kept, None]
    times = times[kept] - times[kept[0]]
    return Track(joints, times, position[kept], times, sent)
