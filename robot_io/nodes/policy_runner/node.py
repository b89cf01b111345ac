"""Starts and stops a policy, and keeps its rate."""

from pathlib import Path

from robot_io.hal.commands import POLICY_SOURCE, STARTING_SOURCE
from robot_io.hal.status import SafetyStatus, State
from robot_io.ipc.operator import POLICY
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import Component, refuse_if
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.policy_runner.action_publisher import ActionPublisher
from robot_io.nodes.policy_runner.chunks import ChunkedRollout, Worker
from robot_io.nodes.policy_runner.observation_reader import ObservationReader
from robot_io.nodes.policy_runner.ramp import Ramp
from robot_io.nodes.policy_runner.rollout import Rollout
from robot_io.policy.engines.engine import InferenceError
from robot_io.policy.policy import Policy
from robot_io.policy.term import MissingData
from robot_io.safety.deadlines import Deadlines
from robot_io.timing.clock import NEVER, SECOND
from robot_io.timing.priority import POLICY_PRIORITY
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_OURS = ("", POLICY_SOURCE, STARTING_SOURCE)


class PolicyRunner(Component):
    """Each enable brings the robot to the starting pose. In simulation the policy then starts;
    on hardware that is the operator's own act. A shadow moves nothing, and so always starts."""

    def __init__(self, plan: Plan, bus: Bus, now: int) -> None:
        super().__init__(POLICY, plan, bus)
        self.policy = policy = Policy(Path(plan.policy), plan.station)
        self._rate = Rate(policy.rate)
        self._task = plan.facts.get("task", "")
        self._senses = ObservationReader(policy, self)
        self._outlet = ActionPublisher(policy, plan, bus)
        self._worker = Worker(plan.lockstep or not policy.chunks, bus.wake)
        self._safety = self.listen(streams.SAFETY_STATUS, wakes=True)
        hosts = {plan.device_nodes[name] for name in policy.needs.commanded}
        self._hosts = [self.listen(streams.heartbeat(node)) for node in hosts]
        self._station: SafetyStatus | None = None
        self._problems: dict[str, str] = {}
        self._strangers: dict[str, str] = {}
        """Other sources that own its devices."""
        self._lost: set[str] = set()
        """Devices that may have been taken from it. Even when free, those must be taken back."""
        self._wanted: set[str] = set()
        """What is yet to begin: `ramp`, `run`."""
        self._ramp: Ramp | None = None
        self.rollout: Rollout | None = None
        self._enabled_at = now
        self._first_tick = 0
        self._trials = 0
        self._resuming = False
        self._interrupted = False
        """Whether a run was taken over since the enable. Only such a one goes on unasked."""
        self._deadlines = Deadlines(self._rate.period)
        self._report("idle", "start", "The policy is waiting to be started.", now)

    @property
    def deadline(self) -> int:
        if self.rollout:
            tick = self._rate.deadline + (self._rate.period // 4 if self._senses.cue else 0)
            return min(super().deadline, tick, self.rollout.deadline)
        return min(super().deadline, self._ramp.deadline if self._ramp else NEVER)

    @property
    def priority(self) -> int:
        inline = self.station.on_hardware and not (self.policy.chunks or self.plan.shadow)
        return POLICY_PRIORITY * inline

    @property
    def missed_ticks(self) -> int:
        return self._rate.missed

    def step(self, now: int) -> None:
        self._senses.hear_devices()
        if not self.plan.lockstep and now - self._rate.deadline < self._rate.period:
            self._advance(now)  # a sample is on its way to a motor, and the news can wait
        self._listen(now)
        self._advance(now)
        self.send_heartbeat(now, self._state, self._since)

    def status(self, now: int) -> SafetyStatus:
        warning = self.rollout.warning if self.rollout else ""
        if self.plan.shadow and self._cause == "shadow_failed":
            warning = self._reason
        return SafetyStatus(
            stamp=now,
            state=self._state,
            reason=self._reason,
            cause=self._cause,
            since=self._since,
            warnings=(warning,) if warning else (),
        )

    def unready(self, now: int) -> str:
        if not (self._station and self._outlet.connected):
            return "The policy has not reached the station yet."
        return super().unready(now) or self._unusable(now) or self._senses.unmeasured()

    def begin_exit(self, now: int) -> None:
        super().begin_exit(now)
        self._stop("exit", "The station is shutting down.", now)

    def close(self, now: int) -> None:
        self.policy.engine.close()
        self._worker.close()

    def on_start(self, request: Message, now: int) -> None:
        """`resume` goes on from where the robot is; `takeover` also takes it from its owner."""
        self._senses.hear_devices()
        self._listen(now)
        active = self._station and self._station.state == "active" and not self.exiting_since
        refuse_if(self._unusable(now) if active else "The station is not active; enable it first.")
        if self.rollout:
            return
        resuming = request.get("resume") or request.get("takeover") or self._interrupted
        self._resuming = bool(resuming and self._trials)  # the same trial goes on
        refuse_if("" if self._resuming else self.station.stage.refusal(self._trials))
        if resuming:
            self._lost |= self.policy.needs.commanded.keys()
        self._wanted = {"run"} if resuming or self._ramp else {"ramp", "run"}
        if request.get("takeover"):
            self._outlet.claiming |= self.policy.needs.commanded.keys()

    def on_stop(self, request: Message, now: int) -> None:
        self._stop("stop", "The policy was stopped.", now)

    def on_episode(self, request: Message, now: int) -> None:
        self._task = request.get("task") or self.plan.facts.get("task", "")
        if self.rollout:
            self.rollout.memory = self.policy.new_memory()

    def _listen(self, now: int) -> None:
        self._senses.hear_topics(now)
        for status in self._safety.receive():
            if status.state == "idle" and self._station and status.stamp < self._station.stamp:
                continue  # several guards may publish it, and this one was overtaken
            self._station = status
            self._problems = {device.name: device.problem for device in status.devices}
            if status.state != "active":
                self._stop("station", "The policy is waiting for the station to be enabled.", now)
                self._lost.clear()
                self._interrupted = False
            elif status.since >= self._enabled_at and not self.exiting_since:
                self._enabled_at = status.since + 1
                self._interrupted = False
                rehearses = self.plan.attended or (self.plan.remote and not self.plan.enable)
                waits = (self.station.on_hardware or rehearses) and not self.plan.shadow
                self._stop("station", "The policy is waiting to be started.", now)
                self._wanted = {"ramp"} if waits else {"ramp", "run"}
                self._resuming = False
                if refusal := self.station.stage.refusal(self._trials):
                    self._stop("quota", refusal, now)
        for subscriber in self._hosts:
            for device in (d for beat in subscriber.receive() for d in beat.devices):
                if device.name in self.policy.needs.commanded and not self.plan.shadow:
                    self._hear_owner(device.name, device.owner, now)

    def _hear_owner(self, device: str, owner: str, now: int) -> None:
        before = self._strangers.pop(device, None)
        if owner in _OURS:
            return
        self._strangers[device] = owner
        self._lost.add(device)
        # Just after taking a device back, it still hears of the owner that it took it from.
        is_news = owner != before or self._outlet.held_for(device, now) > SECOND // 4
        if is_news and (self.rollout or self._ramp):
            self._lost |= self.policy.needs.commanded.keys()  # the others may follow unheard
            self._interrupted = self.rollout is not None
            self._stop("taken_over", f"{owner} took {device} over from the policy.", now)

    def _advance(self, now: int) -> None:
        try:
            if self._wanted or self._ramp:
                self._prepare(now)
            if rollout := self.rollout:
                if self._is_due(now):
                    self._tick(rollout, now)
                if self.rollout:
                    rollout.step(now)
                    if rollout.commanding and self._state != "active":
                        self._report("active", "start", "The policy is running.", now)
        except (InferenceError, MissingData) as error:
            self._fail("policy_error", f"The policy failed: {error}", now)

    def _prepare(self, now: int) -> None:
        policy = self.policy
        parts = (self.policy, self._senses, self._outlet)
        if self._wanted and not self._ramp:
            for device in self._strangers.keys() - self._outlet.claiming:
                reason = f"The policy is waiting for {self._strangers[device]} to release {device}."
                return self._report("idle", "waiting", reason, self._since)
            if not all(map(self._senses.joints, policy.needs.commanded)):
                return None
        if "ramp" in self._wanted:
            self._wanted.remove("ramp")
            if not (self.plan.shadow or (ramp := Ramp(*parts, now)).done):
                self._ramp = ramp
                self._outlet.claiming |= self._lost
                self._report("idle", "ramp", "The robot is moving to the starting pose.", now)
        if self._ramp:
            self._ramp.step(now)
            if not self._ramp.done:
                return None
            self._ramp = None
            self._outlet.release(now)
            self._report("idle", "start", "The policy is waiting to be started.", now)
        if "run" in self._wanted:
            self._trials += not self._resuming
            self._interrupted = False
            self._wanted.clear()
            self._outlet.claiming |= self._lost
            self._rate.restart(now)
            self._first_tick, lockstep = self._rate.deadline, self.plan.lockstep
            self.rollout = (
                ChunkedRollout(*parts, lockstep, self._worker)
                if policy.chunks
                else Rollout(*parts, lockstep)
            )
        return None

    def _stop(self, cause: str, reason: str, now: int) -> None:
        if cause in ("stop", "taken_over"):
            self._outlet.forget(self._strangers)
            self._outlet.release(now)
        if self.rollout or self._ramp or self._wanted or cause == "exit":
            self._report("idle", cause, reason, now)
        self.rollout = None
        self._ramp = None
        self._wanted.clear()
        self._outlet.forget(self.policy.needs.commanded)
        self._outlet.claiming.clear()

    def _fail(self, cause: str, reason: str, now: int) -> None:
        self._stop(cause, reason, now)
        if self.plan.shadow:  # whoever drives does not depend on it
            self._report("idle", "shadow_failed", reason, now)
        else:
            self._report("fallback", cause, reason, now + 1)  # after an enable of this very instant

    def _report(self, state: State, cause: str, reason: str, since: int) -> None:
        self._state = state
        self._cause = cause
        self._reason = reason
        self._since = since

    def _is_due(self, now: int) -> bool:
        planned = self._rate.deadline
        return now >= planned and (
            self._senses.is_cued(planned) or now >= planned + self._rate.period // 4
        )

    def _unusable(self, now: int) -> str:
        return self._senses.unusable(now, self._problems)

    def _tick(self, rollout: Rollout, now: int) -> None:
        missed = self._rate.missed
        self._rate.due(now)
        if self._state != "active" and not self.policy.chunks:  # the inference may never end
            self._report("active", "start", "The policy is running.", now)
            self.send_heartbeat(now, self._state, self._since)
        if lateness := self._deadlines.note(self._rate.missed - missed, now):
            return self._fail("missed_deadlines", f"The policy {lateness}.", now)
        if problem := self._unusable(now):
            return self._fail("stale_sensor", problem, now)
        elapsed = (self._rate.tick - self._first_tick) / SECOND
        return rollout.tick(*self._senses.situation(now, elapsed, self._task), now)
