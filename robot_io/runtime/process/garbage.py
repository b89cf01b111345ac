"""Moves garbage collection from the middle of a tick to just after one."""

import gc

# Python's own thresholds.
_YOUNG = 700
_OLDER = 10


def take_over_collection() -> None:
    gc.collect()
    gc.freeze()  # later collections then skip all that start-up made
    gc.disable()


def collect_if_due() -> None:
    young, middle, old = gc.get_count()
    if young <= _YOUNG:
        return
    if old > _OLDER:
        gc.collect(2)
    elif middle > _OLDER:
        gc.collect(1)
    else:
        gc.collect(0)
