"""Runs a policy at its rate, on the newest samples."""

from collections import deque
from pathlib import Path

import numpy as np

from robot_io.components.component import Component, refuse_if
from robot_io.components.plan import Plan
from robot_io.control.operator import POLICY
from robot_io.control.sockets import Message
from robot_io.hal.commands import POLICY_SOURCE, JointCommand
from robot_io.hal.samples import Vector
from robot_io.hal.status import SafetyStatus, State
from robot_io.policy.engine import InferenceError
from robot_io.policy.policy import Policy
from robot_io.policy.terms import MissingData
from robot_io.safety.deadlines import Deadlines
from robot_io.safety.health import stale_after
from robot_io.sync.aligner import Track
from robot_io.timing.clock import NEVER, SECOND, nanoseconds
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus

CMD_VEL_TIMEOUT = SECOND // 2


class PolicyRunner(Component):
    """In simulation it starts with each enable. On hardware, starting is the operator's own act."""

    def __init__(self, plan: Plan, bus: Bus, now: int) -> None:
        super().__init__(POLICY, plan, bus)
        self.policy = policy = Policy(Path(plan.policy), plan.station)
        self._rate = Rate(policy.rate)
        # Where a device ticks together with the policy, its sample is the cue: it is then fresh.
        commanded = [action.device for action in policy.actions]
        cues = [
            d.name for d in commanded if d.name in policy.observed and d.rate % policy.rate == 0
        ]
        self._cue = cues[-1] if cues and not plan.lockstep else None
        self._sensors = {
            name: self.listen(streams.measured_by(device)[0], wakes=name == self._cue, depth=2)
            for name, device in policy.observed.items()
        }
        self._tracks = {name: Track(stale_after(d), keep=0) for name, d in policy.observed.items()}
        self._commands = [bus.publisher(streams.command(device)) for device in commanded]
        self._safety = self.listen(streams.SAFETY_STATUS, wakes=True)
        self._cmd_vel = bus.subscriber(streams.CMD_VEL)
        self._twist: tuple[Vector, int] | None = None
        self._station: SafetyStatus | None = None
        self._enabled_at, self._first_tick, self._running = now, 0, False
        self._deadlines = Deadlines(self._rate.period)
        self._thinking: deque[tuple[int, list[JointCommand]]] = deque()
        self._report("idle", "start", "The policy is waiting to be started.", now)

    @property
    def deadline(self) -> int:
        tick = self._rate.deadline + (self._rate.period // 4 if self._cue else 0)
        return min(
            super().deadline,
            tick if self._running else NEVER,
            self._thinking[0][0] if self._thinking else NEVER,
        )

    def step(self, now: int) -> None:
        self._listen(now)
        if self._running and self._is_due(now):
            self._infer(now)
        while self._thinking and self._thinking[0][0] <= now:
            for publisher, command in zip(self._commands, self._thinking.popleft()[1], strict=True):
                publisher.publish(command)
        self.send_heartbeat(now, self._state, self._since)

    def status(self, now: int) -> SafetyStatus:
        return SafetyStatus(
            stamp=now, state=self._state, reason=self._reason, cause=self._cause, since=self._since
        )

    def unready(self, now: int) -> str:
        if not (self._station and all(publisher.readers for publisher in self._commands)):
            return "The policy has not reached the station yet."
        return super().unready(now) or self._unusable(now)

    def begin_exit(self, now: int) -> None:
        super().begin_exit(now)
        self._stop("exit", "The station is shutting down.", now)

    def on_start(self, request: Message, now: int) -> None:
        self._listen(now)
        active = self._station and self._station.state == "active"
        refuse_if(self._unusable(now) if active else "The station is not active; enable it first.")
        if not self._running:
            self._start(now)

    def on_stop(self, request: Message, now: int) -> None:
        self._stop("stop", "The policy was stopped.", now)

    def _listen(self, now: int) -> None:
        for name, subscriber in self._sensors.items():
            for sample in subscriber.receive():
                self._tracks[name].add(sample)
        for twist in self._cmd_vel.receive():
            command = np.array([twist.linear[0], twist.linear[1], twist.angular[2]])
            self._twist = command if np.isfinite(command).all() else np.zeros(3), now
        for status in self._safety.receive():
            self._station = status
            if status.state != "active":
                self._stop("station", "The policy is waiting for the station to be enabled.", now)
            elif status.since >= self._enabled_at and not self.exiting_since:
                self._enabled_at = status.since + 1
                if not self.station.on_hardware:
                    self._start(now)

    def _start(self, now: int) -> None:
        self.policy.reset()
        self._rate.restart(now)
        self._first_tick, self._running = self._rate.deadline, True

    def _stop(self, cause: str, reason: str, now: int) -> None:
        if self._running and cause == "stop":
            for publisher in self._commands:
                publisher.publish(JointCommand(stamp=now, source=POLICY_SOURCE, release=True))
        if self._running or cause == "exit":
            self._report("idle", cause, reason, now)
        self._running = False
        self._thinking.clear()

    def _fail(self, cause: str, reason: str, now: int) -> None:
        self._stop(cause, reason, now)
        self._report("fallback", cause, reason, now + 1)  # after an enable of this very instant

    def _report(self, state: State, cause: str, reason: str, since: int) -> None:
        self._state, self._cause, self._reason, self._since = state, cause, reason, since

    def _is_due(self, now: int) -> bool:
        planned = self._rate.deadline
        cued = not self._cue or self._tracks[self._cue].covers(planned)
        return now >= planned and (cued or now >= planned + self._rate.period // 4)

    def _unusable(self, now: int) -> str:
        problems = (
            {device.name: device.problem for device in self._station.devices}
            if self._station
            else {}
        )
        for name, track in self._tracks.items():
            newest = track.newest(now)
            if newest is None or newest.stale:
                return f"The policy has no fresh data from {name}."
            if "frozen" in problems.get(name, ""):
                return problems[name]
        return ""

    def _infer(self, now: int) -> None:
        missed = self._rate.missed
        self._rate.due(now)
        if self._state != "active":
            self._report("active", "start", "The policy is running.", now)
            self.send_heartbeat(now, self._state, self._since)
        if lateness := self._deadlines.note(self._rate.missed - missed, now):
            return self._fail("missed_deadlines", f"The policy {lateness}.", now)
        if problem := self._unusable(now):
            return self._fail("stale_sensor", problem, now)
        command = None
        if self._twist:
            command = self._twist[0] if now - self._twist[1] <= CMD_VEL_TIMEOUT else np.zeros(3)
        samples = {name: track.samples[-1] for name, track in self._tracks.items()}
        ready = now + (nanoseconds(self.policy.latency) if self.plan.lockstep else 0)
        try:
            elapsed = (self._rate.tick - self._first_tick) / SECOND
            self._thinking.append((ready, self.policy.step(samples, elapsed, command, ready)))
        except (InferenceError, MissingData) as error:
            self._fail("policy_error", f"The policy failed: {error}", now)
