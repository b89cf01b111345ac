import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from policies import roughness

from robot_io.policy.actions.timeline import Blend, Ensemble
from robot_io.policy.manifest import Chunks


def test_ensembling_at_every_step_is_acts_own():
    chunks = np.random.default_rng(0).normal(size=(12, 5, 2))
    timeline = Ensemble(Chunks(join="ensemble", decay=0.3), 10)
    for step, chunk in enumerate(chunks):
        timeline.add(chunk, 10 * step, 10 * step, None)
        covering = [chunks[first, step - first] for first in range(max(step - 4, 0), step + 1)]
        weights = np.exp(-0.3 * np.arange(len(covering)))
        assert timeline.at(10 * step) == pytest.approx(np.average(covering, 0, weights))


@given(st.integers(0, 10**6))
def test_a_blend_is_no_rougher_than_its_chunks_and_ends_on_the_last(seed):
    """Chunks of one swing, each shifted by up to 0.03 rad, and joined 10 steps late."""
    random = np.random.default_rng(seed)
    period = 10**9 // 30
    swing = 0.4 * np.sin(np.arange(200)[:, None] / 30 * random.uniform(3, 6, 2))
    timeline = Blend(Chunks(), period)
    played = []
    for step in range(10, 150):
        if step % 10 == 0:
            shift = random.uniform(-0.03, 0.03, 2) * (step < 110)
            timeline.add(
                swing[step - 10 : step + 20] + shift, (step - 10) * period, step * period, None
            )
        played.append(timeline.at(step * period))
    assert roughness(played) <= roughness(swing) + 1e-9
    assert played[-1] == pytest.approx(swing[149], abs=1e-3)
