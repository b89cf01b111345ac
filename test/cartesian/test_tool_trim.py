import numpy as np
import pytest

from robot_io.cartesian.tool_trim import ToolTrim

PERIOD = 0.01
GOAL = np.zeros(1)


@pytest.mark.parametrize("start", [0.02, -0.02])
def test_a_joint_that_rings_does_not_drag_the_trim_along(start):
    """A spring at 3 Hz, with a damping ratio of 0.2, let go near its goal."""
    trim = ToolTrim(np.ones(1), PERIOD)
    position = np.array([start])
    velocity = np.zeros(1)
    largest = 0
    for _ in range(300):
        trim.step(GOAL, position, is_soft=False)
        largest = max(largest, abs(trim.offset[0]))
        for _ in range(10):
            velocity = velocity + (355 * (trim.offset - position) - 7.5 * velocity) * PERIOD / 10
            position = position + velocity * PERIOD / 10
    assert largest < 0.005
    assert position == pytest.approx(GOAL, abs=1e-4)


def test_it_does_not_wind_up_against_an_obstacle_and_its_push_is_dropped():
    trim = ToolTrim(np.ones(1), PERIOD)
    for _ in range(200):
        trim.step(GOAL, np.array([-0.1]), is_soft=True)
    assert trim.offset == pytest.approx([0.05])
    trim.restart()
    assert trim.offset == pytest.approx([0])
