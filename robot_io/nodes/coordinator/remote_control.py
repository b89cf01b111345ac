"""Obeys a G1's own hand-held remote: stand, start, damp, and the sticks as cmd_vel."""

import numpy as np

from robot_io.hal.commands import Twist
from robot_io.hal.samples import Joy
from robot_io.ipc.operator import Operator
from robot_io.ipc.request_queue import RequestQueue
from robot_io.nodes.base.plan import Plan
from robot_io.teleop.rest import RestWatch
from robot_io.timing.clock import SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_R1 = 0
_L2 = 5
_B = 9
_X = 10
_UP = 12
CHORDS = {"damp": (_L2, _B), "stand": (_L2, _UP), "start": (_R1, _X)}
"""Those of Unitree's own policy examples."""
_NOTICE_TIME = 4 * SECOND


class RemoteControl:
    def __init__(self, plan: Plan, bus: Bus, operator: Operator) -> None:
        self._name = plan.remote
        self._operator = operator
        self._rules = plan.station.teleop.inputs[plan.remote]
        stream = streams.measured_by(plan.station.devices[plan.remote])[0]
        self._joy = bus.subscriber(stream, True)
        self._cmd_vel = bus.publisher(streams.CMD_VEL)
        # A stop never queues behind a start.
        self._starts = RequestQueue(self._note)
        self._stops = RequestQueue(self._note)
        self._held = set(CHORDS)  # one that is held from the outset is not a press
        self._rest = RestWatch(self._rules.deadzone)
        self._steering = False
        self._notice = ("", 0)

    def step(self, now: int, active: bool) -> None:
        for joy in self._joy.receive():
            held = {act for act, keys in CHORDS.items() if all(joy.buttons[key] for key in keys)}
            pressed = held - self._held
            self._held = held
            if "damp" in held:  # for as long as it is held, whoever enables
                if (active or "damp" in pressed) and self._stops.idle:
                    self._stops.run(self._operator.disable)
            elif "stand" in pressed:
                self._starts.run(self._operator.enable)
            elif "start" in pressed:
                self._steering = True  # centred sticks then mean zero, not the manifest's default
                self._starts.run(self._operator.start_policy)
            self._steer(joy, now)

    def warnings(self, now: int) -> tuple[str, ...]:
        found = [self._notice[0]] if now < self._notice[1] else []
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
        self._notice = f"{self._name}: {refusal}", self._operator.now() + _NOTICE_TIME
