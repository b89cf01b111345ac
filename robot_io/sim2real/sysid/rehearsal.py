"""Tries an excitation on the model, before the robot moves. Arrays are (ticks, joints)."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np

from robot_io.hal.device import Device
from robot_io.sim.edits import edited
from robot_io.sim2real.logs.recordings import SETPOINT, Recording, Track
from robot_io.sim2real.twin.motion import Motors
from robot_io.sim2real.twin.replay import Twin

PERIOD = 0.02
COMPLIANT = ("hand", "legs")
"""The kinds whose PD setpoints pass no collision filter, and whose joints lag, sag and swing."""


def gains_of(model: mujoco.MjModel, device: Device) -> dict[str, np.ndarray]:
    """Those to send. With them, legs are bounded in effort, and are as stiff as was rehearsed."""
    if device.kind != "legs":
        return {}
    motors = Motors(model, device)
    return {"kp": motors.kp, "kd": np.where(motors.kd == 0, motors.damping, motors.kd)}


class Rehearsal:
    """`model` has the starting pose as its first keyframe."""

    def __init__(self, model: mujoco.MjModel, devices: Sequence[Device]) -> None:
        self._devices = devices
        self._model = model
        compliant = {device.name: device for device in devices if device.kind in COMPLIANT}
        self._twin = None
        if compliant:
            untouched = copy.copy(model)
            untouched.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
            self._twin = Twin(edited(untouched, {}, {}), compliant).with_dynamics({})

    def motion(self, paths: Mapping[str, np.ndarray]) -> np.ndarray:
        """Where the joints go. Arms and grippers are taken to follow their paths."""
        motions = dict(paths)
        if self._twin:
            tracks = {n: self._track(d, paths[n]) for n, d in self._twin.devices.items()}
            readings = self._twin.replay(Recording(Path("The excitation"), tracks))
            motions |= {name: readings[name]["position"].values for name in tracks}
        return np.hstack([motions[device.name] for device in self._devices])

    def _track(self, device: Device, path: np.ndarray) -> Track:
        times = PERIOD * np.arange(len(path))
        sent = np.zeros((len(path), len(SETPOINT), len(device.joints)))
        sent[:, 0] = path
        gains = gains_of(self._model, device)
        for name in ("kp", "kd"):
            sent[:, SETPOINT.index(name)] = gains.get(name, np.nan)
        start = self._model.key_qpos[0, [self._model.joint(j).qposadr[0] for j in device.joints]]
        return Track(device.joints, times, start[None], times, sent)
