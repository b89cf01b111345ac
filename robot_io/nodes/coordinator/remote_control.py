"""Obeys a robot's own hand-held remote: enable, start, disable, and the sticks as cmd_vel."""

import numpy as np

from robot_io.hal.commands import Twist
from robot_io.hal.driver import Remote
from robot_io.hal.samples import Joy
from robot_io.ipc.operator import Operator
from robot_io.ipc.request_queue import RequestQueue
from robot_io.safety.remote import RemoteButtons
from robot_io.station.spec.station import Station
from robot_io.teleop.rest import RestWatch
from robot_io.timing.clock import SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_NOTICE_TIME = 4 * SECOND


class RemoteControl:
    """Carries out what the remote's buttons ask for, and publishes its sticks."""

    def __init__(self, remote: Remote, station: Station, bus: Bus, operator: Operator) -> None:
        self._name = remote.device
        self._operator = operator
        self._rules = station.teleop.inputs[remote.device]
        stream = streams.measured_by(station.devices[remote.device])[0]
        self._joy = bus.subscriber(stream, wakes=True)
        self._cmd_vel = bus.publisher(streams.CMD_VEL)
        # A stop never queues behind a start.
        self._starts = RequestQueue(self._note)
        self._stops = RequestQueue(self._note)
        self._buttons = RemoteButtons(remote)
        self._rest = RestWatch(self._rules.deadzone)
        self._steering = False
        self._notice = ""
        self._notice_until = 0

    def step(self, now: int, active: bool) -> None:
        for joy in self._joy.receive():
            act = self._buttons.act(joy.buttons, active)
            if act == "disable" and self._stops.idle:
                self._stops.run(self._operator.disable)
            elif act == "enable":
                self._starts.run(self._operator.enable)
            elif act == "start_policy":
                self._steering = True  # centred sticks then mean zero, not the manifest's default
                self._starts.run(self._operator.start_policy)
            self._steer(joy, now)

    def warnings(self, now: int) -> tuple[str, ...]:
        found = [self._notice] if now < self._notice_until else []
        if not self._rest.trusted.all():
            found.append(
                f"{self._name} ignores a stick that it has not seen at rest. Let go of it."
            )
        return tuple(found)

    def _steer(self, joy: Joy, now: int) -> None:
        """With its sticks centred it says so once, and leaves cmd_vel to others."""
        rules = self._rules
        sticks = self._rest.filter(joy.axes[:3].clip(-1, 1), joy.stamp)
        beyond = np.maximum(np.abs(sticks) - rules.deadzone, 0) / (1 - rules.deadzone)
        left, forward, turn = np.copysign(beyond, sticks)
        if self._steering or beyond.any():
            linear = np.array([forward, left, 0]) * rules.speed
            angular = np.array([0, 0, turn]) * rules.turn_speed
            self._cmd_vel.publish(Twist(stamp=now, linear=linear, angular=angular))
        self._steering = bool(beyond.any())

    def _note(self, refusal: str) -> None:
        self._notice = f"{self._name}: {refusal}"
        self._notice_until = self._operator.now() + _NOTICE_TIME
