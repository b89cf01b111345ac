"""Public. A Gymnasium environment over any station and backend."""

import contextlib
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_io.api import Robot, start
from robot_io.errors import InputError, StationError, suggest
from robot_io.hal.extras import require

if not TYPE_CHECKING:
    require("gymnasium", "gymnasium", "robot_io.gym")

import gymnasium

__all__ = ["StationEnv"]

Observation = dict[str, np.ndarray]
_MODES = ("position", "velocity", "effort")
_FIELDS = (
    *("position", "velocity", "effort", "tool_position", "tool_orientation", "image", "depth"),
    *("force", "torque", "orientation", "linear_velocity", "angular_velocity"),
    *("linear_acceleration", "axes"),
)
_HUGE = 1e6
_HOMING_SPEED = 0.5  # rad/s, and never over a quarter of a joint's limit


class StationEnv(gymnasium.Env):
    """Observations are named like `arm.position`. An action is every actuated joint, in SI units.

    `judge(observation, action)` gives the reward, and whether the episode has ended; a fault or an
    e-stop ends it too. `on_reset(robot, random)` prepares each episode. Other keywords are launch
    arguments; a simulated station runs in lockstep unless `clock` says otherwise.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012 - Gymnasium's

    def __init__(
        self,
        station: str | os.PathLike,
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
        self._station = station
        self._period = 1 / rate
        self._mode = mode
        self._judge = judge
        self._on_reset = on_reset
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": rate}
        self.robot = start(station, **self._arguments)
        self._used = False
        self._next = 0.0
        try:
            self._describe(observe)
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
        self._next = self.robot.time
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, float)
        robot = self.robot
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            raise InputError(f"action: give {len(self.joints)} finite numbers.")
        try:
            self._command(self._mode, action)
        except StationError:
            if robot.status()["state"] == "active":
                raise
        self._next = max(self._next + self._period, robot.time)
        robot.sleep(max(self._next - robot.time, 0))
        observation, info = self._observe()
        reward, ended = self._judge(observation, action) if self._judge else (0.0, False)
        stopped = info["state"] != "active"
        return observation, float(reward), bool(ended or stopped), bool(info["stale"]), info

    def render(self) -> Any:
        """The first camera's image."""
        images = (d.image for d in self.robot.observe().values() if hasattr(d, "image"))
        return next(images, None) if self.render_mode else None

    def close(self) -> None:
        self.robot.close()

    def _describe(self, observe: Iterable[str] | None) -> None:
        self._actuated = [device for device in self.robot.devices.values() if device.actuated]
        self.joints = [joint for device in self._actuated for joint in device.joints]
        """In the order of an action."""

        def limit(name: str) -> np.ndarray:
            values = [value for d in self._actuated for value in getattr(d.limits, name)]
            return np.clip(values, -_HUGE, _HUGE).astype(np.float32)

        is_position = self._mode == "position"
        high = limit("upper" if is_position else self._mode)
        self.action_space = gymnasium.spaces.Box(limit("lower") if is_position else -high, high)
        frame = self.robot.observe()
        found = {
            f"{name}.{field}": value
            for name, device in frame.items()
            for field in _FIELDS
            if (value := getattr(device, field, None)) is not None
        }
        wanted = list(frame if observe is None else observe)
        for name in (name for name in wanted if name not in found and name not in frame):
            raise InputError(f'observe: there is no "{name}". {suggest(name, [*frame, *found])}')
        self._keys = [key for key in found if key in wanted or key.partition(".")[0] in wanted]
        self.observation_space = gymnasium.spaces.Dict({k: _space(found[k]) for k in self._keys})
        if self.render_mode and not (self.render_mode == "rgb_array" and self.render() is not None):
            raise InputError("render_mode: only rgb_array works, on a station with a camera.")

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        frame = self.robot.observe()
        status = self.robot.status()
        observation = {}
        for key in self._keys:
            name, _, field = key.partition(".")
            value = getattr(frame[name], field)
            is_bytes = value.dtype == np.uint8
            observation[key] = value if is_bytes else np.nan_to_num(value).astype(np.float32)
        stale = sorted({name for key in self._keys if frame[name := key.partition(".")[0]].stale})
        return observation, {"state": status["state"], "reason": status["reason"], "stale": stale}

    def _command(self, mode: str, values: np.ndarray) -> None:
        """A position is a goal, so that a pause to learn trips no watchdog."""
        period = 0 if mode == "position" else self._period
        first = 0
        for device in self._actuated:
            own = values[first : (first := first + len(device.joints))]
            self.robot.command(device.name, period=period, **{mode: own})  # type: ignore[arg-type]

    def _go_home(self) -> None:
        robot = self.robot
        if self._used and self._arguments.get("record"):
            with contextlib.suppress(StationError):
                robot.stop_episode()
        if (status := robot.status())["state"] != "active":
            fix = "When it is safe, reset and enable it: env.unwrapped.robot has both."
            raise StationError(f"The station is {status['state']}: {status['reason']} {fix}")
        frame = robot.observe()
        here = np.concatenate([frame[device.name].position for device in self._actuated])
        home = np.concatenate([device.home for device in self._actuated])
        top = np.concatenate([device.limits.velocity for device in self._actuated])
        seconds = (np.abs(home - here) / np.minimum(top / 4, _HOMING_SPEED)).max()
        for share in np.linspace(0, 1, int(seconds * 50) + 2)[1:]:
            self._command("position", here + share * (home - here))
            robot.sleep(0.02)
        robot.sleep(0.3)


def _space(value: np.ndarray) -> gymnasium.Space:
    if value.dtype == np.uint8:
        return gymnasium.spaces.Box(0, 255, value.shape, np.uint8)
    return gymnasium.spaces.Box(-_HUGE, _HUGE, value.shape, np.float32)


gymnasium.register("robot_io/Station-v0", entry_point="robot_io.gym:StationEnv")
