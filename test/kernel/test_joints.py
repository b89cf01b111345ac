"""The kernel's arithmetic on joints, against NumPy's."""

import math

import numpy as np
import pytest

from robot_io import kernel

A, B, C, D = np.random.default_rng(0).normal(size=(4, 200))
SIZES = np.abs(D)


def test_clipping():
    assert kernel.clip(A, B, B + SIZES) == np.clip(A, B, B + SIZES).tolist()
    assert (kernel.clip_size(A, SIZES) == np.clip(A, -SIZES, SIZES)).all()
    assert kernel.clip_step(A, B, SIZES, 2) == pytest.approx(A.clip(B - 2 * SIZES, B + 2 * SIZES))


def test_excesses():
    assert kernel.range_excess(A, B, C) == max((B - A).max(), (A - C).max())
    assert kernel.size_excess(A, SIZES) == (np.abs(A) - SIZES).max()
    assert kernel.range_excess([1, -1], [-math.inf, -1], [1, math.inf]) == 0


@pytest.mark.parametrize("values", [[math.nan, 0], [0, math.nan]])
def test_nan_is_past_every_limit(values):
    ones = [1, 1]
    assert kernel.size_excess(values, ones) == math.inf
    assert kernel.range_excess(values, [-1, -1], ones) == math.inf
    assert kernel.differentiate(values, ones, ones, ones, 1, ones, ones, ones)[2] == math.inf
    assert kernel.closing_excess(values, np.eye(2), ones, 1) == math.inf
    assert np.array_equal(kernel.clip_step(values, ones, ones, 1), values, equal_nan=True)
    assert math.isnan(kernel.total(("text", None, np.ones(2), values)))


def test_a_pd_law_and_the_distance_from_a_span():
    assert (kernel.pd_efforts(SIZES, A, B, C, D, A, B) == SIZES * (A - B) + B + C * (D - A)).all()
    end = B + (C - B).clip(-SIZES, SIZES)
    nearest = A.clip(np.minimum(B, end), np.maximum(B, end))
    assert kernel.distance_from_span(A, B, C, SIZES) == pytest.approx(np.abs(A - nearest))


@pytest.mark.parametrize(
    "values",
    [[1, 2.0], (1, 2), np.array([1, 2]), np.float32([1, 2]), np.array([2.0, 9, 1])[::-2]],
)
def test_any_sequence_of_numbers_is_taken_and_left_unchanged(values):
    assert kernel.subtract(values, [1, 1]).tolist() == [0, 1]
    assert list(values) == [1, 2]


def test_anything_else_is_refused():
    with pytest.raises(ValueError, match="differ in length"):
        kernel.subtract([1, 2], [1])
    for values in (None, 1.0, ["a"], [[1]]):
        with pytest.raises(TypeError):
            kernel.subtract(values, [1])
