"""Lets the operator's inputs drive, and passes control between them and a policy."""

from functools import partial

from robot_io.errors import StationError
from robot_io.hal.status import Cause, SafetyStatus
from robot_io.ipc import requests
from robot_io.ipc.operator import CONSOLE, POLICY, TELEOP, Operator
from robot_io.ipc.request_queue import RequestQueue
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component
from robot_io.nodes.base.plan import Plan
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.inputs import Inputs
from robot_io.teleop.stop_buttons import moves_hardware
from robot_io.timing.clock import NEVER, SECOND
from robot_io.timing.priority import SOURCE_PRIORITY
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_NOTICE_TIME = 4 * SECOND
_DISCOVERY = 5 * SECOND


class TeleopNode(Component):
    """While it is engaged, every input drives. While it is not, the leaders are paused, and the
    other inputs too if a policy is there to drive."""

    def __init__(self, plan: Plan, bus: Bus, operator: Operator, restarted: bool) -> None:
        super().__init__(TELEOP, plan, bus)
        self._operator = operator
        now = operator.now()
        self._publisher = CommandPublisher(plan.station, bus)
        self._inputs = Inputs(plan.station, self._publisher, bus, self._note)
        self._safety = self.subscribe(streams.SAFETY_STATUS, wakes=True)
        self._shares = bool(plan.policy) and not plan.shadow
        self._policy = self.subscribe(streams.heartbeat(POLICY)) if self._shares else None
        self._request_queue = RequestQueue(self._note, plan.lockstep)
        self._stops = RequestQueue(self._note, plan.lockstep)
        self._station: SafetyStatus | None = None
        self._engaged = not (self._shares or restarted)
        self._since = now
        self._now = now
        self._policy_runs = False
        self._interrupted = False
        self._notice = ""
        self._notice_ends = 0
        # A simulation may well be run without the robot's stop button at hand.
        self._stops_due = now + _DISCOVERY if moves_hardware(plan.station) else NEVER

    @property
    def deadline(self) -> int:
        return min(super().deadline, self._inputs.rate.deadline)

    @property
    def priority(self) -> int:
        return SOURCE_PRIORITY if self.station.on_hardware else 0

    @property
    def missed_ticks(self) -> int:
        return self._inputs.rate.missed

    def step(self, now: int) -> None:
        self._receive(now)
        for name, button in self._inputs.receive(now):
            self._press(name, button, now)
        if self._active and not self.exiting_since:
            for name in self._inputs.lost_stop_buttons(now, self._stops_due):
                self._stop(f"{name} has a stop button, and has fallen silent.")
        may_drive = self._active and not self.exiting_since
        others = may_drive and (self._engaged or not self._shares)
        self._inputs.drive(may_drive and self._engaged, others, now)
        self.send_heartbeat(now, since=self._since)

    def status(self, now: int) -> SafetyStatus:
        cause: Cause
        if self._engaged:
            cause = "operator"
            reason = "The operator has control."
        elif self._shares:
            cause = "policy"
            reason = "The policy has control."
        else:
            cause = "paused"
            reason = "The leaders are paused."
        notice = [self._notice] if now < self._notice_ends else []
        return SafetyStatus(
            stamp=now,
            state="idle",
            reason=reason,
            cause="exit" if self.exiting_since else cause,
            since=self._since,
            warnings=(*self._inputs.warnings(now), *notice),
        )

    def unready(self, now: int) -> str:
        if not (self._station and self._publisher.connected):
            return "Teleoperation has not reached the station yet."
        return super().unready(now)

    def begin_exit(self, now: int) -> None:
        super().begin_exit(now)
        self._publisher.forget()  # a release would be refused, and count against the episode

    def on_jog(self, request: requests.Jog, now: int) -> None:
        self._receive(now)
        device = request.device
        if any(request.axes):
            self._require_control()
            switch = self._inputs.switch_blocking_jog(device, request.space, now)
            if switch:
                raise StationError(f"{switch} does not let {device} move; hold its dead-man.")
            self._inputs.homing.cancel()
        jog = self._inputs.jogs[request.input]
        jog.request(device, request.space, request.axes, request.target, request.lease, now)

    def on_home(self, request: requests.Request, now: int) -> None:
        self._receive(now)
        self._require_control()
        switch = self._inputs.switch_blocking_home(now)
        if switch:
            raise StationError(f"{switch} does not let the robot move; hold its dead-man.")
        self._inputs.go_home(now)

    def on_homing(self, request: requests.Request, now: int) -> Message:
        return {"moving": self._inputs.homing.is_moving, "problem": self._inputs.homing.problem}

    def on_take_over(self, request: requests.Request, now: int) -> None:
        self._receive(now)
        self._require_active()
        if self._shares and any(device.kind == "legs" for device in self.station.actuated):
            raise StationError(
                "A robot with legs would fall without its policy, so it is not taken over."
            )
        if not self._engaged:
            self._engaged = True
            self._since = now
            self._interrupted = self._policy_runs
            self._publisher.take_all()
            if self._shares:
                self._request_queue.run(self._operator.stop_policy)

    def on_hand_back(self, request: requests.Request, now: int) -> None:
        self._receive(now)
        resume = self._engaged and self._interrupted
        if self._engaged and self._active:
            self._publisher.hand_back()
        self._engaged = False
        self._since = now
        if self._shares:
            start = {"action": "start", "resume": resume}
            self._request_queue.run(partial(self._operator.request, POLICY, start))

    def on_toggle(self, request: requests.Request, now: int) -> None:
        if self._engaged:
            self.on_hand_back(request, now)
        else:
            self.on_take_over(request, now)

    @property
    def _active(self) -> bool:
        return self._station is not None and self._station.state == "active"

    def _require_active(self) -> None:
        if not self._active:
            raise StationError("The station is not active; enable it first.")

    def _require_control(self) -> None:
        self._require_active()
        if self._shares and not self._engaged:
            raise StationError("The policy has control; take over first.")

    def _receive(self, now: int) -> None:
        self._now = now
        for status in self._safety.receive():
            before = self._station
            self._station = status
            if before and (before.state, before.since) != (status.state, status.since):
                self._publisher.forget()
                self._inputs.homing.cancel()
                if self._shares:  # an enable starts from the policy's side
                    self._engaged = False
                    self._since = now
        heartbeats = self._policy.receive() if self._policy else []
        for policy in heartbeats:
            self._policy_runs = policy.state == "active"
            if self._engaged and self._policy_runs and policy.since > self._since + SECOND // 4:
                self._engaged = False  # someone else has started it
                self._since = now
        lost = self._publisher.receive()
        if lost:
            self._note(f"Another source has taken {lost[0]} over from teleoperation.")
            self._engaged = False
            self._since = now

    def _press(self, name: str, button: str, now: int) -> None:
        if button == "estop":
            self._stop(f"The stop button of {name} was pressed.")
        elif button == "take_over":
            refusal = self.handle({"action": "toggle"}, now).get("error")
            if refusal:
                self._note(refusal)
        else:
            request = {"action": "episode", "act": button}
            self._request_queue.run(partial(self._operator.request, CONSOLE, request))

    def _stop(self, reason: str) -> None:
        if self._stops.idle and not (self._station and self._station.state == "estopped"):
            self._stops.run(partial(self._operator.estop, reason))

    def _note(self, text: str) -> None:
        self._notice = text
        self._notice_ends = self._now + _NOTICE_TIME
