"""Runs episodes side by side, learns from them, and keeps count."""

from collections import deque
from typing import Any, NamedTuple

import jax
import numpy as np
from msgspec import Struct, field

from robot_io.hal.imperfections import bits
from robot_io.learning.episode import Episode
from robot_io.learning.linearisation import Linearisation
from robot_io.learning.networks import Actor, new_actor
from robot_io.learning.problem import Problem
from robot_io.learning.randomisation import Edge, Ranges
from robot_io.learning.reward import Reward
from robot_io.learning.sapo import Sapo, Window

EPISODES = 8
HORIZON = 10
RECENT = 100
"""The success rate is that of at most this many trials."""
_KEPT = 512  # windows
_BATCH = 32  # windows
_UPDATES = 16
_CUT_SHORT = 0.2
"""The chance after each window of an exploring episode. Else all would keep in step."""
_SAMPLED_STARTS = 16
_SOLVED = 0.97
_READY = 0.8, 20
"""Edges are tested while this share of that many trials succeeds."""


class Progress(Struct):
    """The counts of a training, over all of its runs."""

    steps: int = 0
    """Of the policy, in all episodes."""
    episodes: int = 0
    simulations: int = 0
    """Of one step each, for the derivatives."""
    seconds: float = 0.0
    """Of CPU."""
    reward: float = 0.0
    trials: list[bool] = field(default_factory=list)
    """The latest episodes without noise, each from a new start and within the ranges."""
    edges: list[Edge] = field(default_factory=list)
    curve: list[tuple[int, float, float, float | None]] = field(default_factory=list)
    """The steps, the seconds, the mean reward and the success rate."""

    @property
    def recent(self) -> list[bool]:
        """The later half of the trials. The first ones say nothing of the policy as it is now."""
        return self.trials[len(self.trials) // 2 :]

    def rate(self, last: int) -> float | None:
        trials = self.trials[-last:]
        return sum(trials) / len(trials) if trials else None

    def is_solved(self, threshold: float) -> bool:
        """`threshold` is the task's own, which may ask for more than is usual."""
        rate = sum(self.trials[-RECENT:]) / RECENT
        succeeds = len(self.trials) >= RECENT and rate >= max(_SOLVED, threshold)
        return succeeds and all(edge.is_settled for edge in self.edges)


class _Purpose(NamedTuple):
    """An episode explores, tests an edge as it was at its start, or else is a trial."""

    explores: bool
    edge: Edge | None = None
    steps: int = 0
    lingers: bool = False
    """It goes on after it has succeeded, as a launched policy does. Else that would drift away."""


def training_seed(seed: int, episode: int) -> int:
    """It is past those that `evaluate` takes, whose starts are therefore unseen."""
    return bits(seed, episode, "training") | 1 << 63


def sample_starts(problem: Problem, episode: Episode) -> tuple[np.ndarray, np.ndarray]:
    """The observations and the quantities at the beginnings of some episodes."""
    observations = []
    truths = []
    for number in range(_SAMPLED_STARTS):
        episode.reset(training_seed(0, -1 - number), problem.imperfections)
        observations.append(episode.observation)
        truths.append(episode.truth)
    return np.array(observations), np.array(truths)


class Trainer:
    """`state` and `progress` are all that a training needs to go on."""

    def __init__(self, problem: Problem, seed: int, widen: bool) -> None:
        self.problem = problem
        self._seed = seed
        self.ranges = Ranges(problem.imperfections, problem.policy.needs.samples, widen)
        self.progress = Progress(edges=self.ranges.edges)
        highest = {name: variation.high for name, variation in self.ranges.widest().items()}
        self._episodes = [Episode(problem) for _ in range(EPISODES)]
        self._models = [Linearisation(problem, highest) for _ in range(EPISODES)]
        self._purposes: list[_Purpose | None] = [None] * EPISODES
        self._windows: deque[Window] = deque(maxlen=_KEPT)
        observations, truths = sample_starts(problem, self._episodes[0])
        random = np.random.default_rng(seed)
        self._sapo = Sapo(Reward(problem, truths))
        self.state = self._sapo.start(new_actor(random, problem, observations), random)

    @property
    def actor(self) -> Actor:
        return jax.device_get(self.state.average)

    def resume(self, state: Any, progress: Progress) -> None:
        self.state = jax.device_put(state)
        self.progress = progress
        self.ranges.edges = progress.edges

    def advance(self) -> None:
        """One window of every episode, and the updates that follow."""
        progress = self.progress
        random = np.random.default_rng([self._seed, progress.steps])
        simulated = sum(model.simulations for model in self._models)
        for index, purpose in enumerate(self._purposes):
            if purpose is None:
                self._begin(index, random)
        self._windows.extend(self._collect(random))
        for index, episode in enumerate(self._episodes):
            verdict = episode.verdict
            if verdict.ended and not (verdict.success and self._lingers(index)):
                self._end(index, verdict.success)
            elif self._is_exploring(index) and random.random() < _CUT_SHORT:
                self._purposes[index] = None
        rewards = []
        for _ in range(_UPDATES):
            # Newer windows are drawn more often, since the policy is nearer to them.
            ages = (random.random(_BATCH) ** 2 * len(self._windows)).astype(int)
            chosen = [self._windows[-1 - age] for age in ages]
            batch = Window(*map(np.stack, zip(*chosen, strict=True)))
            self.state, reward = self._sapo.update(self.state, batch)
            rewards.append(reward)
        progress.reward = float(np.mean(rewards))
        progress.steps += EPISODES * HORIZON
        progress.simulations += sum(model.simulations for model in self._models) - simulated

    def _begin(self, index: int, random: np.random.Generator) -> None:
        progress = self.progress
        number = progress.episodes
        progress.episodes += 1
        share, count = _READY
        is_ready = len(progress.trials) >= count and sum(progress.trials[-count:]) >= share * count
        purpose = _Purpose(explores=number % 2 == 0, lingers=number % 4 == 0)
        if is_ready and progress.edges and number % 4 > 1:
            edges = [edge for edge in progress.edges if not edge.is_settled] or progress.edges
            edge = edges[random.integers(len(edges))]
            purpose = _Purpose(False, edge, edge.steps)
        self._purposes[index] = purpose
        episode = self._episodes[index]
        episode.reset(training_seed(self._seed, number), self.ranges.current(purpose.edge))
        self._models[index].reset(episode, random)

    def _is_exploring(self, index: int) -> bool:
        purpose = self._purposes[index]
        return purpose is not None and purpose.explores

    def _lingers(self, index: int) -> bool:
        purpose = self._purposes[index]
        return purpose is not None and purpose.lingers

    def _end(self, index: int, success: bool) -> None:
        purpose = self._purposes[index]
        self._purposes[index] = None
        if purpose is None or purpose.explores:
            return
        if purpose.edge is None:
            self.progress.trials = [*self.progress.trials, success][-2 * RECENT :]
        elif purpose.edge.steps == purpose.steps:
            purpose.edge.count(success)

    def _collect(self, random: np.random.Generator) -> list[Window]:
        explores = np.array([self._is_exploring(index) for index in range(EPISODES)])
        noise = random.normal(size=(HORIZON, EPISODES, len(self.problem.step))) * explores[:, None]
        pairs = list(zip(self._episodes, self._models, strict=True))
        ticks = [[(e.observation, e.truth, *model.outputs())] for e, model in pairs]
        steps: list[list[tuple[Any, ...]]] = [[] for _ in pairs]
        for noises in noise.astype(np.float32):
            observations = np.stack([episode.observation for episode in self._episodes])
            actions = np.asarray(self._sapo.actions(self.state, observations, noises), float)
            for index, (episode, model) in enumerate(pairs):
                step = episode.step(actions[index])
                ticks[index].append((episode.observation, episode.truth, *model.outputs()))
                transition = model.transition(step)
                steps[index].append((transition, actions[index], noises[index], step.breaches))
        windows = []
        for own_ticks, own_steps in zip(ticks, steps, strict=True):
            columns = (*zip(*own_ticks, strict=True), *zip(*own_steps, strict=True))
            windows.append(Window(*(np.array(column, np.float32) for column in columns)))
        return windows
