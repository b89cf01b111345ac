"""Moves garbage collection from the middle of a tick to just after one."""

import gc

_YOUNG, _OLDER = 700, 10  # Python's own thresholds


def take_over_collection() -> None:
    gc.collect()
    gc.freeze()  # later collections then skip all that start-up made
    gc.disable()


def collect_if_due() -> None:
    young, middle, old = gc.get_count()
    if young > _YOUNG:
        gc.collect(2 if old > _OLDER else int(middle > _OLDER))
