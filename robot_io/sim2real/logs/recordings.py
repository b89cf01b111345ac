"""What was commanded and what was measured, whichever kind of file it came from."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_io.datasets.locating import place_in_dataset
from robot_io.hal.device import Device
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.finding import kind_of
from robot_io.sim2real.logs.delay import Signal
from robot_io.sim2real.logs.time_column import TimeColumn
from robot_io.station.spec.force import WrenchRules

SETPOINT = ("position", "velocity", "effort", "kp", "kd")
IMU_FIELDS = ("angular_velocity", "linear_acceleration")
EXCITATION_TASK = "Identification"


class Pendulum(NamedTuple):
    """A servo on a test bench, with a weight on an arm that hangs down at zero."""

    mass: float
    length: float
    arm_mass: float = 0.0
    volts: float = 0.0
    """Zero if it is not known."""


@dataclass
class Track:
    """One actuated device. Times are in seconds."""

    joints: tuple[str, ...]
    times: np.ndarray
    position: np.ndarray
    """(times, joints). NaN for a joint that was not logged."""
    sent_times: np.ndarray
    sent: np.ndarray
    """(sent_times, SETPOINT, joints), each in force until the next. NaN gains are the station's."""

    def measured(self, joint: int) -> Signal:
        return Signal(self.times, self.position[:, joint])

    def commanded(self, joint: int) -> Signal:
        return Signal(self.sent_times, self.sent[:, 0, joint])

    def add_goal_speeds(self, device: Device) -> None:
        """For a log of positions alone. The driver of an arm or a gripper is told these too."""
        if device.kind in ("arm", "gripper"):
            periods = np.maximum(np.diff(self.sent_times), 1e-6)
            speed = np.diff(self.sent[:, 0], axis=0) / periods[:, None]
            most = np.array(device.limits.velocity or np.inf)
            self.sent[1:, 1] = np.clip(speed, -most, most)

    def in_force(self, times: np.ndarray) -> np.ndarray:
        return self.sent[np.maximum(np.searchsorted(self.sent_times, times + 1e-9) - 1, 0)]

    def powered(self) -> np.ndarray:
        """(times, joints): whether a logged joint was being driven."""
        sent = self.in_force(self.times)
        driven = (sent[:, 3] != 0) | (sent[:, 2] != 0)
        return driven & np.isfinite(self.position) & (self.times >= self.sent_times[0])[:, None]


@dataclass
class Recording:
    """One bag, log or episode of a dataset."""

    path: Path
    tracks: dict[str, Track]
    pendulum: Pendulum | None = None
    sensors: dict[str, dict[str, Signal]] = field(default_factory=dict)
    """For each device and field, values of the shape (times, axes)."""
    devices: dict[str, Device] = field(default_factory=dict)
    wrenches: dict[str, WrenchRules] = field(default_factory=dict)
    """These two are as a bag describes its station."""
    set_free: float = -np.inf
    """When a simulated floating base stopped being pinned."""
    held_out_from: float = np.inf
    """The time from which a fit must not see it."""
    time_column: TimeColumn | None = None
    """Of a table."""
    is_excitation: bool = False
    """So its legs hung free, and its hands were empty."""
    is_real: bool | None = None
    """Whether any of its joints was neither simulated nor emulated. None if it does not say."""
    was_stopped: bool = False
    """It is an excitation that did not reach its end."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def span(self) -> tuple[float, float]:
        times = [track.times for track in self.tracks.values()]
        return max(t[0] for t in times), min(t[-1] for t in times)

    @property
    def fingerprint(self) -> str:
        """The same for a copy under another name."""
        arrays = (a for t in self.tracks.values() for a in (t.times, t.position, t.sent))
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def is_episode(path: Path) -> bool:
    """Whether it is a bag or a dataset, and so no log."""
    return path.is_dir() or bool(kind_of(path) or place_in_dataset(path))


def is_our_bag(path: Path) -> bool:
    """Whether it describes its own station."""
    if place_in_dataset(path) or not is_episode(path):
        return False
    with Bag(path) as bag:
        return bag.is_ours
