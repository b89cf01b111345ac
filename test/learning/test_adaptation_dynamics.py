import numpy as np
import pytest
from scipy import signal

from robot_io.learning.adaptation_dynamics import with_real_dynamics
from robot_io.sim2real.logs.recordings import Track

TIMES = np.arange(300) / 100


def servo(targets, start, stiffness):
    """A damped joint under a load that makes it sag by 0.05 at the full stiffness."""
    system = signal.StateSpace(-5.0 * stiffness, 5.0 * stiffness, 1.0, 0.0)
    return signal.lsim(system, targets - 0.05 / stiffness, TIMES, [start])[1][:, None]


@pytest.mark.parametrize(
    ("stiffness", "offset", "gain"), [(0.6, 0, 1), (1, 0.06, 1), (0.6, 0.06, 1), (1, 0, 1.2)]
)
def test_only_the_sensors_error_is_left_between_the_robot_and_the_twin(stiffness, offset, gain):
    random = np.random.default_rng(0)
    tracks = []
    replays = []
    truths = []
    for _ in range(6):
        targets = np.repeat(random.normal(0, 0.1, 10).cumsum(), 30)
        truth = servo(targets, 0, stiffness)
        measured = gain * truth + offset + random.normal(0, 0.001, truth.shape)
        sent = np.tile(targets[:, None, None], (1, 5, 1))
        tracks.append(Track(("x",), TIMES, measured, TIMES, sent))
        replays.append(servo(targets, measured[0, 0], 1))
        truths.append(truth)
    counted = TIMES[:, None] > 0.3
    corrected = with_real_dynamics(tracks, replays, [counted] * 6)
    assert np.abs(np.subtract(corrected, truths))[:, counted].mean() < 0.003
    if stiffness != 1:
        assert np.abs(np.subtract(replays, truths))[:, counted].mean() > 0.03
