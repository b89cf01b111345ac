"""Finds positions that were older than their stamps, as when their source had stalled."""

from dataclasses import replace

import numpy as np

from robot_io.sim2real.logs.recordings import Track

_LEAP = 1.5  # times the speed before and after
_NOISES = 4
_LONGEST_STALL = 0.25  # seconds


def without_late_samples(track: Track) -> Track:
    """A stall ends in a leap: one step that is far faster than its neighbours, as no mass moves.

    Its length tells for how long the samples before it were behind.
    """
    steps = np.linalg.norm(np.nan_to_num(np.diff(track.position, axis=0)), axis=1)
    if len(steps) < 3 or not steps[1:].any():
        return track
    periods = np.maximum(np.diff(track.times), 1e-6)
    speeds = steps / periods
    noise = np.median(np.abs(np.diff(steps))[steps[1:] > 0])
    tick = steps[steps > 0].min()  # of an encoder
    most = _LEAP * np.maximum(speeds[:-2], speeds[2:]) * periods[1:-1] + max(_NOISES * noise, tick)
    is_leap = (steps[1:-1] > most) & (steps[1:-1] < _LONGEST_STALL * speeds[2:])
    kept = np.ones(len(track.times), bool)
    for at in np.flatnonzero(is_leap) + 1:
        behind = steps[at] / speeds[at + 1] - periods[at]
        first = np.searchsorted(track.times, track.times[at] - behind)
        kept[max(first, 1) : at + 1] = False
    return replace(track, times=track.times[kept], position=track.position[kept])
