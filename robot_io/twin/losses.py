"""The value of a user's loss, and its slopes by the arrays that it reads."""

from collections.abc import Callable

import numpy as np

from robot_io.errors import InputError
from robot_io.twin.motion import Motion

Loss = Callable[[Motion], float]
_NUDGE = 1e-6
_SIDES = (1, -1)


def value_of(loss: Loss, motion: Motion) -> float:
    if not callable(loss):
        raise InputError("loss: give a function that makes a number of one motion.")
    value = loss(motion)
    if np.shape(value) != () or np.asarray(value).dtype.kind not in "fiu":
        got = f"an array of the shape {np.shape(value)}" if np.ndim(value) else repr(value)
        raise InputError(f"The loss must return one number, and gave {got}.")
    return float(value)


def slopes_of(loss: Callable[[], float], value: float, array: np.ndarray) -> np.ndarray:
    """By each cell of an array that the loss reads, by central differences.

    A minimum or a maximum over a body at rest picks one of many equal rows. Nudged alone, each of
    those would get half of the slope. So every nudge stays while the next are made, down one column
    after another, and the slopes of equal cells add up to that of moving them together.
    """
    original = array.copy()
    nudges = _NUDGE * np.maximum(np.abs(original), 1)
    slopes = np.zeros(array.shape)
    used = _rows_used(loss, value, array, nudges)
    if not len(used):
        return slopes
    # The other rows cost no call of the loss: each moves with the nearest that is used.
    edges = [0, *((used[:-1] + used[1:]) // 2 + 1), len(array)]
    for side in _SIDES:
        before = value
        for column in np.ndindex(array.shape[:0:-1]):
            cell = column[::-1]  # all the vertices' x, and then their y
            for row, first, last in zip(used, edges[:-1], edges[1:], strict=True):
                rows = (slice(first, last), *cell)
                array[rows] += side * nudges[rows]
                after = loss()
                slopes[row][cell] += (after - before) / (2 * side * nudges[row][cell])
                before = after
        array[...] = original
    return slopes


def _rows_used(
    loss: Callable[[], float], value: float, array: np.ndarray, nudges: np.ndarray
) -> np.ndarray:
    original = array.copy()
    # Unequal, so that the cells of a row don't cancel.
    shares = np.random.default_rng(0).uniform(0.5, 1, array.shape[1:])
    is_used = np.zeros(len(array), bool)
    for side in _SIDES:
        before = value
        for row in range(len(array)):
            array[row] += side * shares * nudges[row]
            after = loss()
            is_used[row] |= after != before
            before = after
        array[...] = original
    return np.flatnonzero(is_used)
