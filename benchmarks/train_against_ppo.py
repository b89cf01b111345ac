"""Counts the steps and the CPU time that `train` and Stable-Baselines3's PPO need for a task.

    pip install stable-baselines3
    python benchmarks/train_against_ppo.py [--task so101_reach] [--seeds 0 1 2] [--only ppo]

Both get the same episodes, reward, scaled inputs, discount and size of network. Each is done when,
without noise, it succeeds from 45 of the 50 starts that `evaluate` begins with. That is tried
whenever the steps have grown by a fifth, and counts for neither the steps nor the time.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import jax
import numpy as np

from robot_io.learning import networks
from robot_io.learning.episode import Episode
from robot_io.learning.problem import Problem
from robot_io.learning.reward import BREACH, Reward
from robot_io.learning.sapo import DISCOUNT
from robot_io.learning.trainer import EPISODES, Trainer, sample_starts, training_seed
from robot_io.sim2real.evaluation.task import Task

STARTS = 50
MOST_FAILURES = 5
FIRST_TRY = 800  # steps
GROWTH = 1.2
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 64,
    "n_epochs": 10,
    "learning_rate": 1e-3,
    "gamma": DISCOUNT,
    "gae_lambda": 0.9,
}
"""Short rollouts and a high rate, since steps are what is counted."""
PPO_LOG_DEVIATION = -1.2

Policy = Callable[[np.ndarray], np.ndarray]
Learner = Iterator[tuple[int, int, Policy]]
"""After each update: the steps and the further simulations so far, and the policy."""


class TaskEnv(gymnasium.Env):
    """Training's episodes, for a learner that needs no derivatives."""

    def __init__(
        self, problem: Problem, seeds: Iterator[int], reward: Callable, scaled: Policy, inputs: int
    ) -> None:
        self._problem = problem
        self._episode = Episode(problem)
        self._seeds = seeds
        self._reward = reward
        self._scaled = scaled
        self.action_space = gymnasium.spaces.Box(-1, 1, problem.step.shape, np.float32)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (inputs,), np.float32)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        self._episode.reset(next(self._seeds), self._problem.imperfections)
        return self._scaled(self._episode.observation), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Every end is a truncation, as it is for `train`: else failing early would pay."""
        episode = self._episode
        breaches = episode.step(action.astype(float)).breaches
        reward = float(self._reward(episode.truth, action)) - BREACH * breaches
        return self._scaled(episode.observation), reward, False, episode.verdict.ended, {}


def sapo(problem: Problem, seed: int) -> Learner:
    trainer = Trainer(problem, seed, widen=False)
    act = jax.jit(networks.act)
    while True:
        trainer.advance()
        progress = trainer.progress
        yield (
            progress.steps,
            progress.simulations,
            lambda observation: np.asarray(act(trainer.state.average, observation)),
        )


def ppo(problem: Problem, seed: int) -> Learner:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    torch.set_num_threads(1)
    observations, truths = sample_starts(problem, Episode(problem))
    actor = networks.new_actor(np.random.default_rng(seed), problem, observations)
    reward = jax.jit(Reward(problem, truths).__call__)
    seeds = (training_seed(seed, number) for number in itertools.count())

    def scaled(observation: np.ndarray) -> np.ndarray:
        return np.asarray(networks.inputs(actor, observation))

    def make() -> TaskEnv:
        return TaskEnv(problem, seeds, reward, scaled, actor.projection.shape[1])

    envs = VecNormalize(DummyVecEnv([make] * EPISODES), norm_obs=False, gamma=DISCOUNT)
    network = {"net_arch": list(networks.HIDDEN), "log_std_init": PPO_LOG_DEVIATION}
    model = PPO("MlpPolicy", envs, policy_kwargs=network, seed=seed, device="cpu", **PPO_SETTINGS)
    while True:
        model.learn(1, reset_num_timesteps=False)
        yield model.num_timesteps, 0, lambda o: model.predict(scaled(o), deterministic=True)[0]


def succeeds(problem: Problem, episode: Episode, policy: Policy) -> bool:
    failures = 0
    for seed in range(STARTS):
        episode.reset(seed, problem.imperfections)
        while not episode.verdict.ended:
            episode.step(policy(episode.observation).astype(float))
        if not episode.verdict.success:
            failures += 1
        if failures > MOST_FAILURES:
            return False
    return True


def measure(problem: Problem, learner: Learner, most_steps: int) -> dict[str, Any]:
    episode = Episode(problem)
    next_try = float(FIRST_TRY)
    failed_at = 0
    seconds = 0.0
    while True:
        began = time.process_time()
        steps, simulations, policy = next(learner)
        seconds += time.process_time() - began
        if steps < min(next_try, most_steps):
            continue
        is_done = succeeds(problem, episode, policy)
        if is_done or steps >= most_steps:
            counts = {"steps": steps, "failed_at": failed_at, "simulations": simulations}
            return {"succeeded": is_done, **counts, "cpu_seconds": round(seconds, 1)}
        failed_at = steps
        next_try = steps * GROWTH


def main() -> None:
    learners = {"sapo": sapo, "ppo": ppo}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="so101_reach")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", choices=learners)
    parser.add_argument("--most-steps", type=int, default=200_000)
    arguments = parser.parse_args()
    task = Task(arguments.task)
    problem = Problem(task, task.named("station", None), rate=10)
    for seed in arguments.seeds:
        for name in [arguments.only] if arguments.only else learners:
            result = measure(problem, learners[name](problem, seed), arguments.most_steps)
            print(json.dumps({"learner": name, "seed": seed, **result}), flush=True)


if __name__ == "__main__":
    main()
