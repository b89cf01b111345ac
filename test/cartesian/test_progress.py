import numpy as np
import pytest

from robot_io.cartesian.progress import Progress


@pytest.mark.parametrize(
    ("top_speed", "speeds", "stalls"),
    [
        (0.25, [0.002, 0], False),
        (0.25, [0, 0.02], False),
        (0.25, [0.0009, 0.009], True),
        (0.25, [-0.1, 0], True),
        (0.001, [0.0009, 0], False),  # that is all that it is allowed
    ],
)
def test_a_tool_has_stalled_once_it_has_gained_nothing_for_a_second(top_speed, speeds, stalls):
    progress = Progress(top_speed, 1, 0.01)
    found = []
    for tick in range(300):
        progress.step(1 - np.array(speeds) * tick / 100)
        found.append(progress.has_stalled)
    assert not any(found[:99]) and any(found) == stalls
    progress.restart()
    assert not progress.has_stalled
