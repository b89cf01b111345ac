"""A push for an SO-101, and the check of a gradient against whole rollouts."""

import numpy as np
import pytest

BESIDE = np.array([0.2, -0.29, 0.58, 1.05, 0])
PAST = np.array([0.0, -0.29, 0.58, 1.05, 0])
AT_THE_CUBE = {"arm.position": BESIDE, "gripper.position": [0.0]}


def sweep(steps):
    share = (1 - np.cos(np.linspace(0, np.pi, steps)))[:, None] / 2
    return {"arm.position": BESIDE + share * (PAST - BESIDE)}


def assert_true_gradient(twin, loss, rel=1e-3, step=1e-7, **case):
    """Along a random direction in each input, it is what central differences give."""
    gradient = twin.gradient(loss, **case)
    random = np.random.default_rng(0)
    for part in ("commands", "start", "parameters"):
        for key, value in case.get(part, {}).items():
            direction = random.uniform(0.5, 1, np.shape(value)) * random.choice(
                [-1, 1], np.shape(value)
            )
            both = [value + step * direction, value - step * direction]
            motion = twin.rollout(**case | {part: case[part] | {key: both}})
            expected = (loss(motion.select(0)) - loss(motion.select(1))) / (2 * step)
            assert abs(expected) > 1e-6, key
            ours = np.sum(getattr(gradient, part)[key] * direction)
            assert ours == pytest.approx(expected, rel=rel), key
    return gradient
