"""Takes a station's devices to their home poses, slowly and through the safety filters."""

import math
from collections.abc import Callable

import numpy as np

from robot_io.errors import StationError
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import JointController
from robot_io.timing.clock import SECOND

_ARM_SHARE = 0.6  # of a jog's top speed, which makes it a quarter of the velocity limit
_ARRIVED = 1e-3  # rad or m
_TIMEOUT = SECOND  # without progress


class Homing:
    """Grippers and hands go first, so that an arm carries nothing away and pulls at nothing."""

    def __init__(self, publisher: CommandPublisher, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._publisher = publisher
        self.devices = tuple(publisher.devices)
        self._controllers = {name: JointController(name, publisher) for name in self.devices}
        self._waiting: list[str] = []
        self._nearest = math.inf
        self._progress_at = 0
        self.problem = ""
        """Why the last move did not get there."""

    @property
    def is_moving(self) -> bool:
        return bool(self._waiting)

    def start(self, now: int) -> None:
        if not self.devices:
            raise StationError("This station has no arm, gripper or hand to send home.")
        for name, controller in self._controllers.items():
            if not self._publisher.is_open_to(controller, name):
                raise StationError(
                    f"{name} is being driven, so it can't go home. "
                    "Let go of the clutch first, or pause the leaders."
                )
        self._waiting = list(self.devices)
        self._nearest = math.inf
        self._progress_at = now
        self.problem = ""

    def cancel(self, problem: str = "The move home was interrupted.") -> None:
        if self.is_moving:
            self.problem = problem
        self._waiting = []
        for controller in self._controllers.values():
            controller.release()

    def drive(self, seconds: float, now: int) -> None:
        if not self.is_moving:
            return
        devices = self._publisher.devices
        if not all(self._publisher.is_open_to(self._controllers[n], n) for n in self._waiting):
            self.cancel()  # an input has taken one
            return
        moving = [name for name in self._waiting if devices[name].kind != "arm"] or self._waiting
        distances = {name: self._distance(name) for name in moving}
        arrived = [name for name, distance in distances.items() if distance < _ARRIVED]
        for name in distances:
            if name in arrived:
                self._controllers[name].release()
                self._waiting.remove(name)
            else:
                share = _ARM_SHARE if devices[name].kind == "arm" else 1.0
                self._controllers[name].approach(np.array(devices[name].home), share, seconds, now)
        left = sum(distances.values())
        if arrived:
            self._nearest = math.inf
        elif left < self._nearest - _ARRIVED:
            self._nearest = left
            self._progress_at = now
        elif now - self._progress_at > _TIMEOUT:
            self.cancel(f"{moving[0]} did not get home: something is in the way. Jog it clear.")
            self._warn(self.problem)

    def _distance(self, name: str) -> float:
        home = self._publisher.devices[name].home
        return float(np.abs(self._publisher.position(name) - home).sum())
