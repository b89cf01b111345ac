"""One run of a policy, from a start to a stop: an action at each tick."""

from collections import deque
from typing import Any

import numpy as np

from robot_io.nodes.policy_runner.action_publisher import ActionPublisher
from robot_io.nodes.policy_runner.observation_reader import ObservationReader
from robot_io.policy.actions.joints import Action
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.timing import clock
from robot_io.timing.clock import NEVER, SECOND, nanoseconds


class Rollout:
    """Inference is part of the tick, which is the shortest way from a sample to a command."""

    def __init__(
        self, policy: Policy, senses: ObservationReader, outlet: ActionPublisher, lockstep: bool
    ) -> None:
        self._policy = policy
        self._senses = senses
        self._outlet = outlet
        self._lockstep = lockstep
        self._period = round(SECOND / policy.rate)
        self._latency = nanoseconds(policy.latency) if lockstep else 0
        self.memory = policy.new_memory()
        self.last_action = np.zeros(policy.needs.actions)
        self.commanding = False
        self.warning = ""
        self._thinking: deque[tuple[int, list[np.ndarray]]] = deque()
        self._dropped = False
        senses.requested = {f"{n}/requested": senses.held(n) for n in policy.needs.commanded}

    @property
    def deadline(self) -> int:
        return self._thinking[0][0] if self._thinking else NEVER

    def tick(self, situation: Observation, captured: int, now: int) -> None:
        policy = self._policy
        memory = self.memory
        situation.values["last_action"] = self.last_action
        memory.add(situation)
        self.commanding = True
        rows, memory.state = policy.infer(memory.window, memory.state)
        self.last_action = rows[0]
        # A fresh result follows at once. Two in a row are a slow model, and not a spike.
        is_late = not self._lockstep and clock.now() - now > 2 * self._period
        self._dropped = is_late and not self._dropped
        if not self._dropped:
            targets = policy.targets(rows if len(rows) == 1 else rows[:1], situation)
            if self._latency:
                self._thinking.append((now + self._latency, targets))
                self.step(now)
            else:
                self._send_first_step(now, targets)
            for action, target in zip(policy.actions, targets, strict=True):
                self._note(action, target[0])
        self._outlet.tell(now, memory.ticks - 1, situation, rows)

    def step(self, now: int) -> None:
        while self._thinking and self._thinking[0][0] <= now:
            self._send_first_step(*self._thinking.popleft())

    def _send_first_step(self, stamp: int, targets: list[np.ndarray]) -> None:
        for index, action in enumerate(self._policy.actions):
            command = action.command(targets[index][0], stamp, 1 / self._policy.rate)
            self._outlet.send(action.device.name, command)

    def _note(self, action: Action, target: Any) -> None:
        self._senses.requested[action.requested] = target
