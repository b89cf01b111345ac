import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import run_json
from scipy import stats

from robot_io.errors import InputError
from robot_io.sim2real.evaluation import statistics
from robot_io.sim2real.evaluation.comparison import compare
from robot_io.sim2real.evaluation.statistics import Tally

tallies = st.integers(1, 300).flatmap(lambda n: st.builds(Tally, st.integers(0, n), st.just(n)))


def scipys_p(a, b):
    return stats.fisher_exact([[t.successes, t.trials - t.successes] for t in (a, b)]).pvalue


def test_the_command():
    result = run_json("compare", "40/50", "30/50")
    assert result["a"]["interval"] == pytest.approx([0.670, 0.888], abs=5e-4)
    assert result["p_value"] == pytest.approx(scipys_p(Tally(40, 50), Tally(30, 50)))
    assert result["drop"] == pytest.approx(0.2)


@given(tallies, tallies)
def test_they_agree_with_scipy(a, b):
    interval = stats.binomtest(*a).proportion_ci(method="wilson")
    assert statistics.wilson(a) == pytest.approx(tuple(interval), abs=1e-12)
    assert statistics.fisher(a, b) == pytest.approx(scipys_p(a, b), rel=1e-9)


def test_the_difference_is_newcombes():
    interval = statistics.difference(Tally(56, 70), Tally(48, 80))
    assert interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(("a", "b"), [(0.8, 0.6), (0.9, 0.5)])
def test_the_trials_needed_have_that_power(a, b):
    count = statistics.trials_needed(a, b)
    hits = np.random.default_rng(0).binomial(count, [a, b], (1500, 2)).tolist()
    told = [statistics.fisher(Tally(x, count), Tally(y, count)) < 0.05 for x, y in hits]
    assert 0.76 < np.mean(told) < 0.87


def test_equal_rates_are_never_settled():
    result = compare("0/5", "0/9")
    assert (result["p_value"], result["trials_needed"]) == (1, None)


@pytest.mark.parametrize("text", ["51/50", "0/0", "-1/5", "40", "0.8/1", "1/99999999999", ""])
def test_what_is_no_tally(text):
    with pytest.raises(InputError, match="40/50"):
        compare(text, "1/2")
