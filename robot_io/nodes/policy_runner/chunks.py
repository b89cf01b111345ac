"""A run of a policy that predicts chunks: inference goes on beside control."""

import math
from collections import deque
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from robot_io.nodes.policy_runner.action_publisher import ActionPublisher
from robot_io.nodes.policy_runner.observation_reader import ObservationReader
from robot_io.nodes.policy_runner.rollout import Rollout
from robot_io.nodes.policy_runner.worker import Worker
from robot_io.policy.actions.joints import Action
from robot_io.policy.actions.timeline import Blend, Ensemble, Played
from robot_io.policy.engines.engine import Context, InferenceError
from robot_io.policy.manifest import Chunks
from robot_io.policy.memory import Memory
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.safety.policy_checks import check_chunk, check_wait
from robot_io.timing.clock import NEVER, SECOND, nanoseconds
from robot_io.timing.rate import Rate

FASTEST_SENDING = 250.0
RAN_OUT = "The policy ran out of actions, and held: inference is too slow for its chunks."


class _Request(NamedTuple):
    """An inference that is under way, and the observation that it is for."""

    reply: Future
    memory: Memory
    tick: int
    observation: Observation
    start: int
    """When the chunk's first step takes effect, if the actions do not run out meanwhile."""
    made: int


class ChunkedRollout(Rollout):
    """Targets are sent at the devices' rate, a tick ahead, so that none misses its tick."""

    def __init__(
        self,
        policy: Policy,
        reader: ObservationReader,
        publisher: ActionPublisher,
        lockstep: bool,
        worker: Worker,
    ) -> None:
        super().__init__(policy, reader, publisher, lockstep)
        self._worker = worker
        settings = policy.chunks or Chunks()
        self._settings = settings
        devices = [action.device for action in policy.actions]
        usual = 1 if settings.join == "ensemble" else max(policy.horizon // 3, 1)
        self._every = settings.every or usual
        self._sending = Rate(min(max(device.rate for device in devices), FASTEST_SENDING))
        self._early = [
            nanoseconds(device.actuation_latency) if settings.compensate else 0
            for device in devices
        ]
        join = Ensemble if settings.join == "ensemble" else Blend
        self._timelines = [join(settings, self._period) for _ in devices]
        self._sent: list[Any] = [None] * len(devices)
        self._played = [Played() for _ in devices]
        self._holding: dict[str, np.ndarray] = {}
        self._origins: list[np.ndarray | None] = [None] * len(devices)
        """For steps that follow the device, what they are added to until the next tick."""
        self._request: _Request | None = None
        self._ticks_since = NEVER
        self._rows = np.array([self.last_action])
        self._start = 0
        """When the first step of the newest chunk takes effect."""
        self._end = 0
        """When the actions run out."""
        self._took = 0
        """How long the last inference took."""
        self._recent: deque[int] = deque(maxlen=10)
        """How long the last few took."""
        self._asked_with: Memory | None = None
        self._ran_out = 0

    @property
    def deadline(self) -> int:
        sending = self._sending.deadline if self.commanding else NEVER
        if self._lockstep and self._request and self._request.reply.done():
            return min(sending, self._request.made + self._latency)
        return sending

    def tick(self, observation: Observation, captured: int, now: int) -> None:
        memory = self.memory
        step = (self._effect(now) - self._start) // self._period
        observation.values["last_action"] = self._rows[min(max(step, 0), len(self._rows) - 1)]
        for action, played in zip(self._policy.actions, self._played, strict=True):
            # Later targets are sent already, but the next chunk has their steps again.
            target = played.at(captured - self._period)
            if target is not None and self._runs_on(now):
                observation.values[action.requested] = target
        self._origins = [self._origin(action) for action in self._policy.actions]
        memory.add(observation)
        self._publisher.record_step(now, memory.ticks - 1, observation, None)
        self._ticks_since += 1
        self.step(now)
        needed = self._took * 5 // 4 + 3 * self._period + max(self._early) - min(self._early)
        left = self._end - self._effect(now)
        is_due = self._ticks_since >= self._every or left <= needed
        if self._took >= len(self._rows) * self._period:  # asked now, it would all be past
            is_due = left <= 0
        if is_due and not self._request:
            self._ask(observation, captured, now)

    def step(self, now: int) -> None:
        if request := self._request:
            if request.reply.done() and now >= request.made + self._latency:
                self._request = None
                self._join(request, now)
            elif problem := check_wait(now - request.made, self._policy.timeout):
                raise InferenceError(problem)
        if self.commanding and self._sending.due(now):
            self._send(self._sending.deadline, now)

    def _ask(self, observation: Observation, captured: int, now: int) -> None:
        memory = self.memory
        context = Context(observation.task, is_first=memory is not self._asked_with)
        start = captured
        if self._policy.engine.continues_chunks and self._runs_on(now) and not context.is_first:
            # The new chunk repeats steps of the last, so it must fall on the same times.
            played = max(round((captured - self._start) / self._period), 0)
            start = self._start + played * self._period
            arrival = self._effect(now + max(self._recent))
            delay = max(math.ceil((arrival - start) / self._period), 0)
            context = context._replace(played=played, delay=delay)
        job = partial(self._policy.infer, [*memory.window], memory.state, context)
        reply = self._worker.submit(job)
        self._request = _Request(reply, memory, memory.ticks - 1, observation, start, now)
        self._asked_with = memory
        self._ticks_since = 0

    def _origin(self, action: Action) -> np.ndarray | None:
        state = self._reader.joints(action.device.name)
        return None if state is None else action.origin(state.position)

    def _effect(self, now: int) -> int:
        """When a target that is chosen now will take effect, at the earliest."""
        return now + self._sending.period + min(self._early)

    def _runs_on(self, asked: int) -> bool:
        """Whether a chunk that is asked for then keeps the time of its observation."""
        return self._settings.compensate and self._end > self._effect(asked)

    def _join(self, request: _Request, now: int) -> None:
        rows, request.memory.state = request.reply.result()
        if request.memory is self.memory:
            self._publisher.record_step(now, request.tick, None, rows)
        targets = self._policy.targets(rows, request.observation)
        for values in targets:
            if problem := check_chunk(values):
                raise InferenceError(problem)
        # Only actions that were played are skipped. While the robot held, the world waited for it.
        effect = self._effect(now)
        if self._runs_on(request.made):
            start = request.start + max(effect - self._end, 0)
        else:
            start = effect
        self._rows = rows
        self._start = start
        self._took = now - request.made
        self._recent.append(self._took)
        self._end = max(self._end, start + len(rows) * self._period)
        for index, action in enumerate(self._policy.actions):
            self._publisher.show_plan(action, targets[index], start, self._seconds)
            rest = self._sent[index]
            if not self.commanding:
                rest = action.at_rest(self._reader.held(action.device.name), request.observation)
            origin = self._origins[index]
            if origin is not None:  # the timeline holds the steps alone
                observed = request.observation.samples[action.device.name].position
                targets[index] = targets[index] - action.origin(observed)
                rest = rest if self.commanding else rest - origin
            self._timelines[index].add(targets[index], start, effect + self._lead(index), rest)
            self._sent[index] = rest
        self.commanding = True

    def _lead(self, index: int) -> int:
        return self._early[index] - min(self._early)

    def _send(self, stamp: int, now: int) -> None:
        period = self._sending.period / SECOND
        for index, action in enumerate(self._policy.actions):
            target = self._timelines[index].at(stamp + self._early[index])
            if target is None:
                self._ran_out = now
                last = self._sent[index]
                target = None if last is None else action.stopping(last)
            self._sent[index] = target
            if target is not None:
                origin = self._origins[index]
                target = target if origin is None else origin + target
                self._played[index].add(stamp + self._early[index], target)
            self._publisher.send(action.device.name, self._command(action, target, stamp, period))
        self.warning = RAN_OUT if self._ran_out and now - self._ran_out < 2 * SECOND else ""

    def _command(self, action: Action, target: Any, stamp: int, period: float) -> Any:
        name = action.device.name
        if target is not None:
            self._holding.pop(name, None)
            self._note(action, target)
            return action.command(target, stamp, period)
        if name not in self._holding:
            self._holding[name] = self._reader.held(name)
        return action.to_joints(self._holding[name], stamp, period)
