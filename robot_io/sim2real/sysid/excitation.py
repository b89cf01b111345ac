"""Moves a robot through an excitation and records it, for as long as all goes as planned."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
import mujoco
import numpy as np

from robot_io.api import Robot
from robot_io.errors import InputError, StationError, suggest
from robot_io.hal.device import Device
from robot_io.hal.registry import load_driver
from robot_io.sim.edits import edited
from robot_io.sim.stand import empty_hands, floating_bases, hang, has_ropes, held_objects
from robot_io.sim2real.keys import estop_key
from robot_io.sim2real.logs.recordings import EXCITATION_TASK
from robot_io.sim2real.sysid.excitation_plan import (
    DOUBT,
    Excitation,
    plan_excitation,
    posed,
    units_of,
)
from robot_io.sim2real.sysid.hanging import ADVICE, PROBE_TICKS, SPREAD, Hanging
from robot_io.sim2real.sysid.rehearsal import COMPLIANT, PERIOD, gains_of
from robot_io.station.spec.station import Station

_STRAY = 0.25  # radians
_CAUTIONS = {
    ("arm", "legs"): "It avoids only what the station's model and scene hold.",
    ("gripper", "hand"): "Fingers open and close, and drop what they hold.",
    ("legs",): "The robot must hang with its feet clear of the floor, or it will fall.",
}


def choose_devices(station: Station, names: Sequence[str]) -> list[Device]:
    """Legs only by name, since they must hang free. They get their driver's gains, if need be."""
    actuated = {device.name: device for device in station.actuated}
    for connection in station.connections:
        for name in actuated.keys() & connection.devices & set(names):
            device = actuated[name]
            if device.kind == "legs" and device.kp is None and not connection.simulated:
                gains = load_driver(connection.driver).default_gains(device)
                if gains is None:
                    raise InputError(f"{name}: the model's gains may not suit it. Give it `gains`.")
                actuated[name] = msgspec.structs.replace(device, kp=gains[0], kd=gains[1])
    for name in names:
        if name not in actuated:
            raise InputError(f'--device: there is no actuated "{name}". {suggest(name, actuated)}')
    chosen = [d for n, d in actuated.items() if n in names or (not names and d.kind != "legs")]
    if not chosen:
        raise InputError("--device: nothing would move. Legs must be named, and hang on a stand.")
    return chosen


def set_up(station: Station, devices: Sequence[Device]) -> Station:
    """With a model of the robot as its owner is asked to set it up: hanging, and empty-handed."""
    model = station.model()
    if not (floating_bases(model, devices) or held_objects(model, devices)):
        return station
    empty_hands(model, devices)
    if not has_ropes(model, devices):
        hang(model, devices)
    return msgspec.structs.replace(station, compiled_model=edited(model, {}, {}))


def require_no_stance(station: Station, devices: Sequence[Device]) -> None:
    """For a station that already runs, whose legs hold and may be all that keeps it up.

    On straight legs no effort shows that, and any motion that would show it may topple the robot.
    A launch finds the legs limp, so whatever keeps the robot upright then is not its motors.
    """
    legs = [device for device in devices if device.kind == "legs"]
    model = station.model()
    if floating_bases(model, legs) and (station.on_hardware or not has_ropes(model, legs)):
        first = f"{ADVICE} Then end" if station.on_hardware else "End"
        raise InputError(
            f"--excite: the robot may be standing on {legs[0].name}, and would fall. {first} the "
            "station, and give its launch arguments in place of --excite."
        )


def excite(
    robot: Robot,
    model: mujoco.MjModel,
    devices: Sequence[Device],
    seconds: float,
    amplitude: float,
    seed: int,
    confirm: Callable[[str], None],
    lockstep: bool = False,
) -> Path:
    """Records an episode of it, through the station's safety. `confirm` may raise.

    In lockstep there is no e-stop key, since only one thread may touch the run.
    """

    def pose() -> dict[str, float]:
        seen = robot.observe()
        actuated = [device for device in robot.devices.values() if device.actuated]
        for device in actuated:
            if device.name not in seen or seen[device.name].stale:
                raise StationError(f"{device.name} gives no joint states. See `robot-io status`.")
        return {
            j: q for d in actuated for j, q in zip(d.joints, seen[d.name].position, strict=True)
        }

    planned_from = pose()
    model = posed(model, planned_from)
    hang(model, devices)
    hanging = None
    if any(device.kind == "legs" for device in devices):
        hanging = Hanging(model, devices, robot.devices)
        hanging.require_upright(robot.observe())
        hanging.require_no_load(robot.observe())
    lead_in = hanging.probe() if hanging else None
    plan = plan_excitation(model, devices, planned_from, seconds, amplitude, seed, lead_in)
    confirm(_in_words(plan, devices, seconds, hanging))
    if (state := robot.status()["state"]) != "active":
        raise StationError(f"The station is {state}. Run `robot-io enable` first.")
    if any(abs(position - planned_from[joint]) > 0.05 for joint, position in pose().items()):
        raise StationError("The robot has moved since the path was planned. Run this again.")
    gains = {device.name: gains_of(model, device) for device in devices}
    with contextlib.nullcontext() if lockstep else estop_key(robot):
        return _follow(robot, plan.paths, gains, _Watch(plan, devices, hanging))


def _in_words(
    plan: Excitation, devices: Sequence[Device], seconds: float, hanging: Hanging | None
) -> str:
    owners = np.array([device.name for device in devices for _ in device.joints])
    travel = np.abs(plan.motion - plan.motion[0]).max(axis=0)
    farthest = (f"{name} by up to {travel[owners == name].max():.2g}" for name in plan.paths)
    words = [
        f"For {seconds:g} s, this moves each joint of {', and of '.join(farthest)} (rad or m)."
    ]
    kinds = {device.kind for device in devices}
    words += [text for concerned, text in _CAUTIONS.items() if kinds & set(concerned)]
    if hanging and hanging.can_tell(plan.motion):
        words.append(f"To check that, it first spreads its limbs slowly, by {SPREAD} rad.")
    elif hanging:
        words.append("These legs can't spread, so that is not checked.")
    return " ".join(words)


class _Watch:
    """Ends an excitation that does not go as it was rehearsed. No filter does, for these kinds."""

    def __init__(
        self, plan: Excitation, devices: Sequence[Device], hanging: Hanging | None
    ) -> None:
        self._devices = devices
        self._hanging = hanging
        self.has_legs = hanging is not None
        self._joints = [joint for device in devices for joint in device.joints]
        self._path = np.hstack(list(plan.paths.values()))
        self._rehearsed = plan.motion
        self._measured = np.full(plan.motion.shape, np.nan)
        spare = np.hstack(
            [units_of(d) * (_STRAY if d.kind in COMPLIANT else np.inf) for d in devices]
        )
        self._most = (1 + DOUBT) * np.abs(plan.motion - self._path).max(axis=0) + spare

    def check(self, tick: int, seen: Mapping[str, SimpleNamespace]) -> None:
        self._measured[tick] = np.hstack([seen[device.name].position for device in self._devices])
        if self._hanging:
            self._hanging.require_upright(seen)
        errors = np.abs(self._measured[tick] - self._path[tick])
        worst = int(np.argmax(errors - self._most))
        if errors[worst] > self._most[worst]:
            advice = f" {ADVICE}" if self._hanging else ""
            raise StationError(
                f"{self._joints[worst]} is {errors[worst]:.2f} from its setpoint, far more than on "
                f"the model. Check that nothing is in its way.{advice}"
            )

    def require_free_feet(self, tick: int) -> None:
        if self._hanging and tick == PROBE_TICKS - 1:
            self._hanging.require_free_feet(self._measured, self._rehearsed)


def _follow(
    robot: Robot,
    paths: Mapping[str, np.ndarray],
    gains: Mapping[str, Mapping[str, Any]],
    watch: _Watch,
) -> Path:
    robot.start_episode(EXCITATION_TASK)
    due = robot.time
    outcome = "failure"
    try:
        for tick in range(len(next(iter(paths.values())))):
            # This comes first: it is refused if another source owns the device, such as a policy
            # that keeps the robot on its feet, and then the station is not ours to disable.
            for name, path in paths.items():
                robot.command(name, position=path[tick], period=PERIOD, **gains[name])
            try:
                watch.check(tick, robot.observe())
            except StationError:
                # Legs that only held would go on pushing. For a hand, the release is enough, and
                # a disable would drop a robot that stands on legs which are not ours.
                if watch.has_legs:
                    robot.disable()
                raise
            watch.require_free_feet(tick)  # a robot that stands is left holding, or it would fall
            # After a stall the path goes on where it was. Nothing would smooth a jump of legs.
            due = max(due + PERIOD, robot.time)
            robot.sleep(max(due - robot.time, 0))
        outcome = "success"
    except StationError as refusal:
        stopped = f"The excitation was stopped, so nothing was fitted. {refusal}"
        status = robot.status()
        if status["state"] in ("fallback", "estopped"):
            stopped += f" {status['reason']}"
        raise StationError(stopped) from None
    finally:
        for name in paths:
            with contextlib.suppress(StationError):
                robot.release(name)
        with contextlib.suppress(StationError):
            robot.sleep(0.3)
        bag = robot.stop_episode(outcome)
    return bag
