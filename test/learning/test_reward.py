import math

import numpy as np
import pytest

from robot_io.learning.episode import Episode
from robot_io.learning.reward import Reward, aim_for
from robot_io.sim2real.evaluation.task import Task


@pytest.mark.parametrize(
    ("bounds", "is_failure", "low", "high"),
    [
        ("above: 0.3", False, 0.3, math.inf),
        ("below: -0.3", False, -math.inf, -0.3),
        ("above: 0.2, below: 0.3", False, 0.2, 0.3),
        ("below: 0.3, not: true", False, 0.3, math.inf),
        ("above: -0.1, below: 0.3, not: true", False, -math.inf, -0.1),
        ("above: 0.3", True, -math.inf, 0.3),
        ("below: -0.3", True, -0.3, math.inf),
        ("above: -0.2, below: 0.3, not: true", True, -0.2, 0.3),
    ],
)
def test_the_aim_lies_well_within_what_the_task_allows(write, bounds, is_failure, low, high):
    path = write("task.yaml", f"time_limit: 1\nsuccess: {{check: joint, of: x, {bounds}}}")
    aim = aim_for(Task(str(path)).success[0], is_failure, start=0.0)
    assert low <= aim.low < aim.high <= high
    assert (aim.low > low or low == -math.inf) and (aim.high < high or high == math.inf)


def test_the_tool_is_drawn_to_the_side_from_which_to_push(problem_of):
    problem = problem_of("so101_push")
    episode = Episode(problem)
    episode.reset(0, problem.imperfections)
    approach = problem.approaches[0]
    behind = np.r_[episode.truth[problem.checks[approach.check]], 0]
    behind *= 0.022 / np.linalg.norm(behind)
    beside = np.cross(behind, [0, 0, 1])
    truths = np.tile(episode.truth, (4, 1))
    offsets = np.array([behind, beside, -behind, [0, 0, 0.02]])
    truths[:, approach.tool] = episode.truth[approach.centre] + offsets
    rewards = np.asarray(Reward(problem, episode.truth[None])(truths, np.zeros((4, 5))))
    assert rewards[0] > rewards[1] > rewards[2]
    assert rewards[0] > rewards[3]
