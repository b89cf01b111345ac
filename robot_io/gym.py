"""Public. A Gymnasium environment over any station and backend."""

import contextlib
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_io.api import Robot, start
from robot_io.errors import InputError, StationError, suggest
from robot_io.geometry.rotation_forms import from_form, to_form
from robot_io.hal.device import Device
from robot_io.hal.extras import require
from robot_io.runtime.sessions import InLockstep
from robot_io.sim2real.evaluation.homing import move_slowly
from robot_io.sim2real.evaluation.judge import Judge, simulator_of
from robot_io.sim2real.evaluation.task import Task
from robot_io.station.resolve.task_file import names_task_file

if not TYPE_CHECKING:
    require("gymnasium", "gymnasium", "robot_io.gym")

import gymnasium

__all__ = ["StationEnv"]

Observation = dict[str, np.ndarray]
_TOOL_MODES = ("cartesian", "pose")
_MODES = ("position", "velocity", "effort", *_TOOL_MODES)
_FIELDS = (
    *("position", "velocity", "effort", "tool_position", "tool_orientation", "image", "depth"),
    *("force", "torque", "orientation", "linear_velocity", "angular_velocity"),
    *("linear_acceleration", "axes", "intrinsics"),
)
_ONLY_BY_KEY = ("position", "orientation", "intrinsics")
"""A camera's fields that are observed only if `observe` names them."""
_HUGE = 1e6
_STEP_SPEED = (0.25, 1.0)
"""In m/s and rad/s, what the largest Cartesian step amounts to along each axis."""
_REACH = 2.0  # metres


class StationEnv(gymnasium.Env):
    """Observations are named like `arm.position`. An action is every actuated joint, in SI units.

    In the mode `cartesian`, an arm's joints give way to a step of its tool: a shift and a rotation
    vector. In the mode `pose`, they give way to its position and quaternion.

    A task file, as `task`, gives the starts, a reward of 1 at success, and the ending.
    `judge(observation, action)` gives a reward of your own, and whether the episode has ended. A
    fault or an e-stop ends it too. `on_reset(robot, random)` prepares each episode. Other keywords
    are launch arguments. A simulated station runs in lockstep unless `clock` says otherwise.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012 - Gymnasium's

    def __init__(
        self,
        station: str | os.PathLike | None = None,
        rate: float = 30,
        mode: str = "position",
        observe: Iterable[str] | None = None,
        judge: Callable[[Observation, np.ndarray], tuple[float, bool]] | None = None,
        on_reset: Callable[[Robot, np.random.Generator], None] | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        if mode not in _MODES:
            raise InputError(f'mode: "{mode}" is not known. {suggest(mode, _MODES)}')
        if not 0.5 <= rate <= 2000:
            raise InputError(f"rate: {rate} is not from 0.5 to 2000 Hz.")
        is_simulated = arguments.get("backend", "sim") == "sim"
        self._arguments = {"clock": "lockstep" if is_simulated else "real", **arguments}
        task = str(arguments.get("task") or "")
        self._task = Task(task) if names_task_file(task) else None
        if self._task:
            if self._arguments["clock"] != "lockstep":
                raise InputError(
                    "task: a task file's checks need the simulator in lockstep. Elsewhere, give a "
                    "task description and a `judge`."
                )
            station = self._task.named("station", os.fspath(station) if station else None)
        if station is None:
            raise InputError("station: give one, or a task file that names one.")
        self._station = station
        self._period = 1 / rate
        self._mode = mode
        self._judge = judge
        self._task_judge: Judge | None = None
        self._on_reset = on_reset
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": rate}
        self.robot = start(station, **self._arguments)
        self._used = False
        self._began = 0.0
        self._next = 0.0
        try:
            self._describe_actions()
            self._describe_observations(observe)
            if self._task:
                self._task.try_checks(self.robot._session.plan.station.model())
        except BaseException:
            self.close()
            raise

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Lockstep starts afresh. Otherwise the robot goes home, and a fault is yours to reset."""
        super().reset(seed=seed)
        if self._arguments["clock"] != "lockstep":
            self._go_home()
        elif self._used or seed is not None:
            self.robot.close()
            # Without a new seed, each episode would draw the same imperfections.
            following = int(self._arguments.get("seed", 0)) + 1
            self._arguments["seed"] = following if seed is None else seed
            self.robot = start(self._station, **self._arguments)
        self._used = True
        if self._on_reset:
            self._on_reset(self.robot, self.np_random)
        if self._arguments.get("record"):
            with contextlib.suppress(StationError):  # the one that began with the enable goes on
                self.robot.start_episode()
        session = self.robot._session
        if self._task and isinstance(session, InLockstep):
            self._task_judge = Judge(self._task, simulator_of(session.run))
        self._began = self.robot.time
        self._next = self._began
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, float)
        robot = self.robot
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            raise InputError(f"action: give {len(self.action_names)} finite numbers.")
        try:
            self._command(action)
        except StationError:
            if robot.status()["state"] == "active":
                raise
        self._next = max(self._next + self._period, robot.time)
        robot.sleep(max(self._next - robot.time, 0))
        observation, info = self._observe()
        reward = 0.0
        terminated = info["state"] != "active"
        truncated = bool(info["stale"])
        if self._task_judge:
            stop = info["reason"] if terminated else None
            verdict = self._task_judge.judge(round(robot.time - self._began, 6), stop)
            info |= {"is_success": verdict.success, "measures": verdict.measures}
            info["verdict"] = verdict.reason
            reward = 1.0 if verdict.success else 0.0
            terminated = verdict.ended and not verdict.timed_out
            truncated = truncated or verdict.timed_out
        if self._judge:
            reward, ended = self._judge(observation, action)
            terminated = terminated or ended
        return observation, float(reward), bool(terminated), truncated, info

    def render(self) -> Any:
        """The first camera's image."""
        images = (d.image for d in self.robot.observe().values() if hasattr(d, "image"))
        return next(images, None) if self.render_mode else None

    def close(self) -> None:
        self.robot.close()

    def _describe_actions(self) -> None:
        self._actuated = [device for device in self.robot.devices.values() if device.actuated]
        if self._mode in _TOOL_MODES and not any(map(self._moves_tool, self._actuated)):
            raise InputError(f"mode: {self._mode} needs a station with an arm.")
        self.joints = [joint for device in self._actuated for joint in device.joints]
        """Every actuated joint, in order."""
        self._bounds = {device.name: self._bounds_of(device) for device in self._actuated}
        self.action_names = [name for bounds in self._bounds.values() for name in bounds]
        """What each value of an action is."""
        pairs = [pair for bounds in self._bounds.values() for pair in bounds.values()]
        low, high = np.clip(pairs, -_HUGE, _HUGE).astype(np.float32).T
        self.action_space = gymnasium.spaces.Box(low, high)

    def _bounds_of(self, device: Device) -> dict[str, tuple[float, float]]:
        """The name and the range of each of its values in an action."""
        if self._moves_tool(device):
            if self._mode == "cartesian":
                shift, turn = (speed * self._period for speed in _STEP_SPEED)
                most = dict.fromkeys(("dx", "dy", "dz"), shift)
                most |= dict.fromkeys(("rx", "ry", "rz"), turn)
            else:
                most = dict.fromkeys("xyz", _REACH) | dict.fromkeys(("qx", "qy", "qz", "qw"), 1.0)
            return {f"{device.name}.{axis}": (-limit, limit) for axis, limit in most.items()}
        if self._mode in ("velocity", "effort"):
            limits = getattr(device.limits, self._mode)
            return {j: (-limit, limit) for j, limit in zip(device.joints, limits, strict=True)}
        ranges = zip(device.limits.lower, device.limits.upper, strict=True)
        return dict(zip(device.joints, ranges, strict=True))

    def _moves_tool(self, device: Device) -> bool:
        return self._mode in _TOOL_MODES and device.kind == "arm"

    def _describe_observations(self, observe: Iterable[str] | None) -> None:
        frame = self.robot.observe()
        wanted = list(frame if observe is None else observe)
        found = {}
        self._keys = []
        for name, device in frame.items():
            for field in _FIELDS:
                value = getattr(device, field, None)
                if value is None:
                    continue
                key = f"{name}.{field}"
                found[key] = value
                is_usual = not (hasattr(device, "image") and field in _ONLY_BY_KEY)
                if key in wanted or (name in wanted and is_usual):
                    self._keys.append(key)
        for name in wanted:
            if name not in found and name not in frame:
                hint = suggest(name, [*frame, *found])
                raise InputError(f'observe: there is no "{name}". {hint}')
        self.observation_space = gymnasium.spaces.Dict({k: _space(found[k]) for k in self._keys})
        if self.render_mode and not (self.render_mode == "rgb_array" and self.render() is not None):
            raise InputError("render_mode: only rgb_array works, on a station with a camera.")

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        frame = self.robot.observe()
        status = self.robot.status()
        observation = {}
        stale = set()
        for key in self._keys:
            name, _, field = key.partition(".")
            value = getattr(frame[name], field)
            if frame[name].stale or value is None:
                stale.add(name)
            if value is None:  # a camera's pose, while the joints that move it are stale
                value = np.zeros(self.observation_space[key].shape)  # type: ignore[index]
            is_bytes = value.dtype == np.uint8
            observation[key] = value if is_bytes else np.nan_to_num(value).astype(np.float32)
        info = {"state": status["state"], "reason": status["reason"], "stale": sorted(stale)}
        return observation, info

    def _command(self, action: np.ndarray) -> None:
        """Positions and poses are goals, so that a pause to learn trips no watchdog."""
        robot = self.robot
        first = 0
        for device in self._actuated:
            name = device.name
            own = action[first : first + len(self._bounds[name])]
            first += len(own)
            if self._mode == "velocity":
                robot.command(name, velocity=own, period=self._period)
            elif self._mode == "effort":
                robot.command(name, effort=own, period=self._period)
            elif not self._moves_tool(device):
                robot.command(name, position=own)
            elif self._mode == "pose":
                robot.command_tool(name, position=own[:3], orientation=own[3:])
            else:
                turn = to_form(from_form(own[3:], "rotation_vector"), "quaternion")
                robot.command_tool(name, position=own[:3], orientation=turn, relative_to="target")

    def _go_home(self) -> None:
        robot = self.robot
        if self._used and self._arguments.get("record"):
            with contextlib.suppress(StationError):
                robot.stop_episode()
        status = robot.status()
        if status["state"] != "active":
            fix = "When it is safe, reset and enable it: env.unwrapped.robot has both."
            raise StationError(f"The station is {status['state']}: {status['reason']} {fix}")
        goals = {device.name: np.array(device.home) for device in self._actuated}
        move_slowly(robot, robot._session.plan.station, goals)


def _space(value: np.ndarray) -> gymnasium.Space:
    if value.dtype == np.uint8:
        return gymnasium.spaces.Box(0, 255, value.shape, np.uint8)
    return gymnasium.spaces.Box(-_HUGE, _HUGE, value.shape, np.float32)


gymnasium.register("robot_io/Station-v0", entry_point="robot_io.gym:StationEnv")
