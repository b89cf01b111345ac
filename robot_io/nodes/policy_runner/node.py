"""The policy runner's I/O and timing. `safety/policy_state.py` decides when it starts and stops."""

from pathlib import Path

from robot_io.hal.status import SafetyStatus
from robot_io.ipc import requests
from robot_io.ipc.operator import POLICY
from robot_io.nodes.base.component import Component, refuse_if
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.policy_runner.action_publisher import ActionPublisher
from robot_io.nodes.policy_runner.chunks import ChunkedRollout
from robot_io.nodes.policy_runner.observation_reader import ObservationReader
from robot_io.nodes.policy_runner.ramp import Ramp
from robot_io.nodes.policy_runner.rollout import Rollout
from robot_io.nodes.policy_runner.worker import Worker
from robot_io.policy.engines.engine import InferenceError
from robot_io.policy.policy import Policy
from robot_io.policy.term import MissingData
from robot_io.safety.policy_ownership import PolicyOwnership
from robot_io.safety.policy_state import Phase, PolicyState
from robot_io.timing.clock import SECOND
from robot_io.timing.priority import POLICY_PRIORITY
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus


class PolicyRunner(Component):
    """Runs one policy at its rate.

    Each enable brings the robot to the starting pose. In simulation the policy then starts. On
    hardware the operator starts it. A shadow moves nothing, and so always starts.
    """

    def __init__(self, plan: Plan, bus: Bus, now: int) -> None:
        super().__init__(POLICY, plan, bus)
        policy = Policy(Path(plan.policy), plan.station)
        ownership = PolicyOwnership(policy.needs.commanded)
        self.policy = policy
        self._rate = Rate(policy.rate)
        self._task = plan.metadata.get("task", "")
        self._reader = ObservationReader(policy, self)
        self._publisher = ActionPublisher(policy, ownership, plan, bus)
        self._worker = Worker(plan.lockstep or not policy.chunks, bus.wake)
        self._station_status = self.subscribe(streams.SAFETY_STATUS, wakes=True)
        nodes = {plan.device_nodes[name] for name in policy.needs.commanded}
        self._heartbeats = [self.subscribe(streams.heartbeat(node)) for node in nodes]
        self._cue_wait = self._rate.period // 4 if self._reader.cue else 0
        """How long a tick waits for its device's sample."""
        rehearses = plan.attended or bool(plan.remote and not plan.enable)
        self.machine = PolicyState(
            ownership,
            self._rate.period,
            now,
            waits_for_operator=plan.station.on_hardware or rehearses,
            is_shadow=plan.shadow,
            quota=plan.station.stage.refusal,
        )
        self._ramp: Ramp | None = None
        """It exists while the phase is RAMPING."""
        self.rollout: Rollout | None = None
        """It exists while the phase is RUNNING."""
        self._first_tick = 0

    @property
    def deadline(self) -> int:
        if self.rollout:
            tick = self._rate.deadline + self._cue_wait
            return min(self.beat.deadline, tick, self.rollout.deadline)
        if self._ramp:
            return min(self.beat.deadline, self._ramp.deadline)
        return self.beat.deadline

    @property
    def priority(self) -> int:
        if not self.station.on_hardware or self.policy.chunks or self.plan.shadow:
            return 0
        return POLICY_PRIORITY

    @property
    def missed_ticks(self) -> int:
        return self._rate.missed

    def step(self, now: int) -> None:
        self._reader.receive_samples()
        late = now - self._rate.deadline
        if late < 0 and self._reader.cue and self.rollout and now < self.beat.deadline:
            self._receive_station(now)  # between ticks, only a stop of the station is urgent
            if self.rollout:
                return
        if not self.plan.lockstep and 0 <= late < self._rate.period:
            self._advance(now)  # a sample is on its way to a motor, and the rest can wait
        self._receive(now)
        self._advance(now)
        self._send_heartbeat(now)

    def status(self, now: int) -> SafetyStatus:
        machine = self.machine
        warning = self.rollout.warning if self.rollout else ""
        if machine.cause == "shadow_failed":
            warning = machine.reason
        return SafetyStatus(
            stamp=now,
            state=machine.state,
            reason=machine.reason,
            cause=machine.cause,
            since=machine.since,
            warnings=tuple(filter(None, (warning, self._reader.warning(now)))),
        )

    def unready(self, now: int) -> str:
        if not (self.machine.station and self._publisher.connected):
            return "The policy has not reached the station yet."
        reader = self._reader
        return super().unready(now) or reader.freshness.problem(now) or reader.unmeasured()

    def begin_exit(self, now: int) -> None:
        super().begin_exit(now)
        self.machine.exit(now)
        self._follow_machine(now)

    def close(self, now: int) -> None:
        self.policy.engine.close()
        self._worker.close()

    def on_start(self, request: requests.Start, now: int) -> None:
        self._reader.receive_samples()
        self._receive(now)
        problem = self._reader.freshness.problem(now)
        refuse_if(self.machine.start(problem, request.resume, request.takeover))

    def on_stop(self, request: requests.Request, now: int) -> None:
        self.machine.stop(now)
        self._follow_machine(now)

    def on_episode(self, request: requests.Episode, now: int) -> None:
        self._task = request.task or self.plan.metadata.get("task", "")
        if self.rollout:
            self.rollout.memory = self.policy.new_memory()

    def _receive(self, now: int) -> None:
        self._reader.receive_topics(now)
        self._receive_station(now)
        for subscriber in self._heartbeats:
            for heartbeat in subscriber.receive():
                for device in heartbeat.devices:
                    self.machine.receive_owner(device.name, device.owner, now)
                self._follow_machine(now)

    def _receive_station(self, now: int) -> None:
        for status in self._station_status.receive():
            self.machine.receive_station(status, now)
            self._follow_machine(now)
            if status == self.machine.station:
                self._reader.freshness.receive_devices(status.devices)

    def _follow_machine(self, now: int) -> None:
        """Ends whatever the state machine has ended."""
        phase = self.machine.phase
        if phase is not Phase.RUNNING:
            self.rollout = None
        if phase is not Phase.RAMPING:
            self._ramp = None
        self._publisher.send_releases(now)

    def _advance(self, now: int) -> None:
        try:
            if self.machine.phase is Phase.WAITING:
                self._begin_moving(now)
            if self._ramp:
                self._ramp.step(now)
                if self._ramp.done:
                    self._arrive(now)
            if self.rollout and self._is_due(now):
                self._tick(self.rollout, now)
            if self.rollout:
                self.rollout.step(now)
                if self.rollout.commanding and self.machine.state != "active":
                    self.machine.begin_commanding(now)
        except (InferenceError, MissingData) as error:
            self.machine.fail("policy_error", f"The policy failed: {error}", now)
            self._follow_machine(now)

    def _begin_moving(self, now: int) -> None:
        if not self.machine.may_move():
            return
        if not all(self._reader.joints(name) for name in self.policy.needs.commanded):
            return
        ramp = Ramp(self.policy, self._reader, self._publisher, now) if self.machine.ramps else None
        if ramp and not ramp.done:
            self._ramp = ramp
            self.machine.begin_ramp(now)
        else:
            self._arrive(now)

    def _arrive(self, now: int) -> None:
        self.machine.arrive(now)
        self._follow_machine(now)
        if self.machine.phase is not Phase.RUNNING:
            return
        self._rate.restart(now)
        self._first_tick = self._rate.deadline
        parts = (self.policy, self._reader, self._publisher, self.plan.lockstep)
        if self.policy.chunks:
            self.rollout = ChunkedRollout(*parts, self._worker)
        else:
            self.rollout = Rollout(*parts)

    def _is_due(self, now: int) -> bool:
        planned = self._rate.deadline
        if now < planned:
            return False
        return now >= planned + self._cue_wait or self._reader.is_cued(planned)

    def _tick(self, rollout: Rollout, now: int) -> None:
        machine = self.machine
        missed = self._rate.missed
        self._rate.due(now)
        if machine.state != "active" and not self.policy.chunks:  # the inference may never end
            machine.begin_commanding(now)
            self._send_heartbeat(now)
        if not machine.may_tick(
            self._rate.missed - missed, self._reader.freshness.problem(now), now
        ):
            self._follow_machine(now)
            return
        elapsed = (self._rate.tick - self._first_tick) / SECOND
        observation, captured = self._reader.observation(now, elapsed, self._task)
        rollout.tick(observation, captured, now)

    def _send_heartbeat(self, now: int) -> None:
        self.send_heartbeat(now, self.machine.state, self.machine.since)
