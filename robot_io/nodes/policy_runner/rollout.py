"""One run of a policy, from a start to a stop: an action at each tick."""

from collections import deque
from typing import Any

import numpy as np

from robot_io.nodes.policy_runner.action_publisher import ActionPublisher
from robot_io.nodes.policy_runner.observation_reader import ObservationReader
from robot_io.policy.actions.joints import Action
from robot_io.policy.engines.engine import Context
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.timing import clock
from robot_io.timing.clock import NEVER, SECOND, nanoseconds

_FIRST = Context(is_first=True)
_LATER = Context()


class Rollout:
    """Inference is part of the tick, which is the shortest way from a sample to a command."""

    def __init__(
        self, policy: Policy, reader: ObservationReader, publisher: ActionPublisher, lockstep: bool
    ) -> None:
        self._policy = policy
        self._reader = reader
        self._publisher = publisher
        self._lockstep = lockstep
        self._period = round(SECOND / policy.rate)
        self._latency = nanoseconds(policy.latency) if lockstep else 0
        self.memory = policy.new_memory()
        self.last_action = np.zeros(policy.needs.actions)
        self.commanding = False
        self.warning = ""
        self._delayed: deque[tuple[int, list[np.ndarray]]] = deque()
        """In lockstep, the targets that wait out the manifest's `latency`."""
        self._seconds = 1 / policy.rate
        self._dropped = False
        reader.requested = {f"{n}/requested": reader.held(n) for n in policy.needs.commanded}

    @property
    def deadline(self) -> int:
        return self._delayed[0][0] if self._delayed else NEVER

    def tick(self, observation: Observation, captured: int, now: int) -> None:
        policy = self._policy
        memory = self.memory
        observation.values["last_action"] = self.last_action
        memory.add(observation)
        self.commanding = True
        context = _FIRST if memory.ticks == 1 else _LATER
        rows, memory.state = policy.infer(memory.window, memory.state, context)
        self.last_action = rows[0]
        # A fresh result follows at once. Two in a row are a slow model, and not a spike.
        is_late = not self._lockstep and clock.now() - now > 2 * self._period
        self._dropped = is_late and not self._dropped
        if not self._dropped:
            targets = policy.targets(rows if len(rows) == 1 else rows[:1], observation)
            if self._latency:
                self._delayed.append((now + self._latency, targets))
                self.step(now)
            else:
                self._send_first_step(now, targets)
            for action, target in zip(policy.actions, targets, strict=True):
                self._note(action, target[0])
        self._publisher.record_step(now, memory.ticks - 1, observation, rows)

    def step(self, now: int) -> None:
        while self._delayed and self._delayed[0][0] <= now:
            self._send_first_step(*self._delayed.popleft())

    def _send_first_step(self, stamp: int, targets: list[np.ndarray]) -> None:
        for index, action in enumerate(self._policy.actions):
            command = action.command(targets[index][0], stamp, self._seconds)
            self._publisher.send(action.device.name, command)

    def _note(self, action: Action, target: Any) -> None:
        self._reader.requested[action.requested] = target
