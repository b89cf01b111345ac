import numpy as np
import pytest
from processes import run_json

from robot_io.errors import InputError
from robot_io.sim2real.evaluation import statistics
from robot_io.sim2real.evaluation.comparison import compare
from robot_io.sim2real.evaluation.statistics import Tally


def test_the_command():
    result = run_json("compare", "40/50", "30/50")
    assert result["a"]["interval"] == pytest.approx([0.670, 0.888], abs=5e-4)
    assert result["p_value"] == pytest.approx(0.0486, abs=1e-4)
    assert result["drop"] == pytest.approx(0.2)


def test_fishers_own_example():
    """The lady tasting tea: all four cups right is 1 in 70, on each side."""
    assert statistics.fisher(Tally(4, 4), Tally(0, 4)) == pytest.approx(2 / 70)


def test_the_difference_is_newcombes():
    interval = statistics.difference(Tally(56, 70), Tally(48, 80))
    assert interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(("a", "b"), [(0.8, 0.6), (0.9, 0.5)])
def test_the_trials_needed_have_that_power(a, b):
    count = statistics.trials_needed(a, b)
    hits = np.random.default_rng(0).binomial(count, [a, b], (1500, 2))
    pairs, times = np.unique(hits, axis=0, return_counts=True)
    told = [statistics.fisher(Tally(x, count), Tally(y, count)) < 0.05 for x, y in pairs]
    assert 0.76 < np.average(told, weights=times) < 0.87


def test_equal_rates_are_never_settled():
    result = compare("0/5", "0/9")
    assert (result["p_value"], result["trials_needed"]) == (1, None)


@pytest.mark.parametrize("text", ["51/50", "0/0", "-1/5", "40", "0.8/1", "1/99999999999", ""])
def test_what_is_no_tally(text):
    with pytest.raises(InputError, match="40/50"):
        compare(text, "1/2")


def test_a_comparison_as_a_page(report, tmp_path):
    report("compare", "40/50", "30/50", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "A is better" in page and "0.670 to 0.888" in page and page.count("<circle") == 2
