"""Replays a recording's commands in the simulator's own driver, with no feedback from the log."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import mujoco
import numpy as np

from robot_io.errors import DeviceError, InputError
from robot_io.hal.commands import STARTING_SOURCE
from robot_io.hal.device import Device
from robot_io.hal.driver import Connection, Setpoint
from robot_io.hal.dynamics import Dynamics
from robot_io.hal.registry import SIMULATOR, load_driver
from robot_io.hal.samples import Image
from robot_io.recording.read.bag import Bag
from robot_io.sim.stand import empty_hands, floating_bases, hang
from robot_io.sim2real.logs import pendulum
from robot_io.sim2real.logs.bag_reading import IMAGE, fields_of, station_in, still_size
from robot_io.sim2real.logs.delay import Signal
from robot_io.sim2real.logs.recordings import Recording, Track
from robot_io.sim2real.twin.sway import Sway, SwayPlayer
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import Station

Readings = dict[str, dict[str, Signal]]
_LONGEST = 1800  # seconds
_SIMULATED = ("arm", "gripper", "hand", "legs", "force_torque", "imu", "pose")


@dataclass(frozen=True)
class Twin:
    """A robot's model and devices."""

    compiled_model: bytes
    devices: dict[str, Device]
    hung: bool = False
    """A floating base hangs, and nothing touches. So it does in any excitation."""
    station: Station | None = None
    """If it was loaded from a file. It places the joints of what robot_io did not record."""

    @classmethod
    def of_station(cls, name: str) -> "Twin":
        station = load_station(name)
        return cls(station.compiled_model, station.devices, station=station)

    @classmethod
    def of_bag(cls, path: Path) -> "Twin":
        with Bag(path) as bag:
            station = station_in(bag)
        twin = cls(station.compiled_model, station.devices)
        try:
            twin.model()
        except ValueError:
            problem = "its model is missing, or is for another MuJoCo. Give --station."
            raise InputError(f"{path}: {problem}") from None
        return twin

    def with_dynamics(self, dynamics: Mapping[str, Dynamics]) -> "Twin":
        """And with no other delay."""
        devices = {
            name: msgspec.structs.replace(d, dynamics=dynamics.get(name), simulate_latency=False)
            for name, d in self.devices.items()
        }
        return replace(self, devices=devices)

    def require_fit(self, recording: Recording) -> None:
        start, end = recording.span
        if end - start > _LONGEST:
            problem = (
                f"it lasts {end - start:.6g} s, and the limit is {_LONGEST}. Give a shorter one."
            )
            raise InputError(f"{recording.path}: {problem}")
        for name, track in recording.tracks.items():
            if name not in self.devices or self.devices[name].joints != track.joints:
                raise InputError(
                    f"{recording.path} has {name} ({', '.join(track.joints)}), and the station "
                    "has no such device. Give recordings of one robot, and its station."
                )

    def model(self, recording: Recording | None = None) -> mujoco.MjModel:
        model = mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": self.compiled_model})
        model.opt.timestep = min(model.opt.timestep, *(1 / d.rate for d in self.devices.values()))
        if recording and recording.pendulum:
            pendulum.load(model, recording.pendulum)
        if recording and recording.is_excitation:
            empty_hands(model, self.devices.values())
        if self._hangs(model, recording):
            hang(model, self.devices.values())
            model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        return model

    def sway(self, recording: Recording, model: mujoco.MjModel) -> Sway | None:
        """Without one, a base that hangs is taken to be level and still."""
        return Sway.of(recording, model, self.devices) if self._hangs(model, recording) else None

    def _hangs(self, model: mujoco.MjModel, recording: Recording | None) -> bool:
        is_hung = self.hung or bool(recording and recording.is_excitation)
        return is_hung and bool(floating_bases(model, self.devices.values()))

    def replay(self, recording: Recording, sensors: bool = False) -> Readings:
        """Each device's fields at the times at which they were recorded."""
        self.require_fit(recording)
        model = self.model(recording)
        origin = recording.span[0]
        supply = pendulum.supply(model, recording.pendulum)
        for track in recording.tracks.values():
            for joint, start in zip(track.joints, track.position[0], strict=True):
                if np.isfinite(start):
                    set_joint(model, model.key_qpos[0], joint, start)
        devices = {
            name: pendulum.supplied(device, supply)
            for name, device in self.devices.items()
            if device.kind in _SIMULATED
        }
        reads = {name: track.times for name, track in recording.tracks.items()}
        sensed = recording.sensors if sensors else {}
        for name, fields in sensed.items():
            if IMAGE in fields and name in self.devices:
                size = still_size(recording.devices[name])
                reads[name] = fields[IMAGE].times
                devices[name] = msgspec.structs.replace(
                    self.devices[name], size=size, depth=False, simulate_latency=False
                )
            elif name in devices and fields:
                reads[name] = next(iter(fields.values())).times
        sway = self.sway(recording, model)
        player = SwayPlayer(sway, model) if sway else None
        driver: Any = load_driver(SIMULATOR)(
            Connection(
                devices=tuple(devices.values()),
                options={},
                emit=lambda name, sample: None,
                model=lambda: model,
                lockstep=True,
            )
        )
        driver.open()
        # As in a tick, reading comes before writing.
        events = [(t, False, name, 0) for name, times in reads.items() for t in times.tolist()]
        for name, track in recording.tracks.items():
            events += [(t, True, name, at) for at, t in enumerate(track.sent_times.tolist())]
        samples: dict[str, list] = defaultdict(list)
        try:
            for time, writes, name, index in sorted(events):
                now = max(round((time - origin) * 1e9), 0)
                if player:
                    player.steer(driver.data, now)
                if writes:
                    source = "replay" if time >= recording.set_free else STARTING_SOURCE
                    setpoint = _setpoint(recording.tracks[name], index, source)
                    driver.write(devices[name], setpoint, now)
                else:
                    samples[name] += driver.read(devices[name], now)
        except DeviceError as error:
            raise InputError(f"{recording.path} can't be replayed: {error}.") from None
        finally:
            driver.close()
        return {
            name: _at(times, samples[name], origin, name in recording.tracks)
            for name, times in reads.items()
        }


def followers_of(model: mujoco.MjModel, joint: str) -> list[tuple[int, float, float]]:
    """The joints that mimic it, each with its offset and multiplier."""
    mimics = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id == model.joint(joint).id)
    return [(model.eq_obj1id[at], *model.eq_data[at, :2]) for at in np.flatnonzero(mimics)]


def set_joint(model: mujoco.MjModel, qpos: np.ndarray, joint: str, to: float | np.ndarray) -> None:
    qpos[..., model.joint(joint).qposadr[0]] = to
    for follower, offset, multiplier in followers_of(model, joint):
        qpos[..., model.jnt_qposadr[follower]] = offset + multiplier * to


def _setpoint(track: Track, index: int, source: str) -> Setpoint:
    position, velocity, effort, kp, kd = track.sent[index]
    setpoint = Setpoint(mode="pd", position=position, velocity=velocity, source=source)
    if np.isnan(kp[0]):
        setpoint.mode = "position"
    else:
        setpoint.effort = effort
        setpoint.kp = kp
        setpoint.kd = kd
    return setpoint


def _at(times: np.ndarray, samples: list, origin: float, actuated: bool) -> dict[str, Signal]:
    """The simulator's samples fall on its steps, and may come late."""
    if images := [sample.image for sample in samples if isinstance(sample, Image)]:
        return {IMAGE: Signal(times, np.array(images))}
    stamps = origin + np.array([sample.stamp for sample in samples]) / 1e9
    fields = fields_of(samples, stamps)
    if actuated:
        fields["position"] = Signal(stamps, np.array([sample.position for sample in samples]))
    return {
        name: Signal(times, np.transpose([np.interp(times, stamps, v) for v in signal.values.T]))
        for name, signal in fields.items()
    }
