"""Runs a load while recording, and notes what it uses once a second."""

import contextlib
import json
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import usage
from load_station import Load, wave

import robot_io
from robot_io.timing import clock

LOG = "run.jsonl"
"""The load first, and then a line for each second. It outlives a run that is killed."""
_PROGRESS_PERIOD = 60


def run(load: Load, folder: Path, seconds: float, **keys: Any) -> None:
    """`keys` go into the station file."""
    with (folder / LOG).open("w", buffering=1) as log:

        def note(**entry: Any) -> None:
            log.write(json.dumps(entry) + "\n")

        note(load=asdict(load), keys=keys, seconds=seconds)
        station = load.write(folder, **keys)
        began = clock.now()
        try:
            with robot_io.start(station, backend="hardware", record=folder, enable=False) as robot:
                note(ready=(clock.now() - began) / clock.SECOND)
                _keep_moving(robot, seconds, note)
        except (robot_io.StationError, robot_io.InputError, OSError, KeyboardInterrupt) as error:
            note(failure=f"The run ended early: {str(error) or 'it was interrupted.'}")


def read_log(folder: Path) -> dict[str, Any]:
    """Its keys, with the `moments` and `failures` gathered in lists."""
    log: dict[str, Any] = {"moments": [], "failures": []}
    for line in (folder / LOG).read_text().split("\n")[:-1]:  # the last may be torn
        for key, value in json.loads(line).items():
            if f"{key}s" in log:
                log[f"{key}s"].append(value)
            else:
                log[key] = value
    return log


def _keep_moving(robot: robot_io.Robot, seconds: float, note: Callable[..., None]) -> None:
    """The notes are taken on a thread, since a write to a busy disk could hold up the commands."""
    robot.enable()
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(robot, seconds, note, done))
    watcher.start()
    try:
        wave(robot, seconds)
    finally:
        done.set()
        watcher.join()
    robot.disable()
    robot.stop_episode()
    note(finished=True)


def _watch(
    robot: robot_io.Robot, seconds: float, note: Callable[..., None], done: threading.Event
) -> None:
    began = robot.time
    pids = usage.processes()
    is_last = False
    told = 0
    while not is_last:
        is_last = done.wait(1)
        with contextlib.suppress(robot_io.StationError):  # the bag shows what became of it
            moment = _moment(robot, pids)
            note(moment=moment)
            if moment["state"] in ("fallback", "idle") and not is_last:  # for the other figures
                robot.reset()
                robot.enable()
        periods = int(robot.time - began) // _PROGRESS_PERIOD
        if periods > told:
            told = periods
            print(f"{robot.time - began:.0f} s of {seconds:.0f}", file=sys.stderr)


def _moment(robot: robot_io.Robot, pids: dict[str, int]) -> dict[str, Any]:
    status = robot.status()
    used = {}
    for name, pid in pids.items():
        with contextlib.suppress(OSError):  # it has died
            used[name] = usage.usage_of(pid)._asdict()
    return {
        "time": robot.time,
        "state": status["state"],
        "missed": {name: device["missed_ticks"] for name, device in status["devices"].items()},
        "processes": used,
        "shared": usage.shared_memory(),
        "stolen": usage.stolen(),
    }
