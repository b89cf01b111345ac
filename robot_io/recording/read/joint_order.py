"""Finds which joint each number of an unnamed command is for, from how the joints followed."""

import numpy as np

_CLEARLY_BETTER = 0.5


def order_by_fit(squared_errors: np.ndarray) -> list[int]:
    """The joint of each number, given the (numbers, joints) errors between the two.

    A controller lists its joints in its own order, which need not be that of the joint states.
    Their order is kept only where no other fits clearly better.
    """
    from scipy.optimize import linear_sum_assignment  # it takes half a second to import

    numbers, joints = linear_sum_assignment(squared_errors)
    is_square = squared_errors.shape[0] == squared_errors.shape[1]
    best = squared_errors[numbers, joints].sum()
    if is_square and best >= _CLEARLY_BETTER * np.trace(squared_errors):
        return list(range(len(numbers)))
    return joints.tolist()
