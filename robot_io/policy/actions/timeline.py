"""One device's targets in time, from chunks that overlap."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import NamedTuple

import numpy as np

from robot_io.geometry.vector import Vector
from robot_io.policy.manifest import Chunks
from robot_io.timing.clock import SECOND, nanoseconds

SHORTEST_BLEND = 0.3  # seconds
LONGEST_BLEND = 1.0
GENTLE = 1.0
"""An acceleration, in a target's units per s², that a blend may add to the smoothest chunk."""


def ease(fraction: float) -> float:
    """From 0 to 1, with no velocity or acceleration at either end."""
    x = min(max(fraction, 0.0), 1.0)
    return x * x * x * (10 - 15 * x + 6 * x * x)


class _Path(NamedTuple):
    """Targets in time: linear between them, and constant before and after."""

    times: np.ndarray
    targets: np.ndarray

    def at(self, time: int) -> Vector:
        times, targets = self
        after = int(times.searchsorted(time, "right"))
        if after in (0, len(times)):
            return targets[max(after - 1, 0)]
        share = (time - times[after - 1]) / (times[after] - times[after - 1])
        return targets[after - 1] + share * (targets[after] - targets[after - 1])


class Played:
    """The targets that were sent, by when they take effect. `at` must be called in time order."""

    def __init__(self) -> None:
        self._targets: deque[tuple[int, Vector]] = deque()

    def add(self, time: int, target: Vector) -> None:
        self._targets.append((time, target))

    def at(self, time: int) -> Vector | None:
        kept = self._targets
        while len(kept) > 1 and kept[1][0] <= time:
            kept.popleft()
        if len(kept) < 2:
            return kept[0][1] if kept else None
        return _Path(*map(np.array, zip(kept[0], kept[1], strict=True))).at(time)


class Timeline(ABC):
    """Joins chunks. Times are those at which a target takes effect, and never go back."""

    def __init__(self, settings: Chunks, period: int) -> None:
        self._settings = settings
        self._period = period
        self._end = 0

    def add(self, targets: np.ndarray, start: int, now: int, rest: Vector | None) -> None:
        """`rest` is the target to leave from smoothly, if the device has run out of others."""
        end = start + len(targets) * self._period
        if end <= now:
            return
        chunk = _Path(np.arange(start, end, self._period), targets)
        if self._end > now:
            self._join(chunk, now)
        else:
            self._resume(chunk, now, rest)
        self._end = end

    def at(self, time: int) -> Vector | None:
        """None once it has run out."""
        return self._target(time) if time < self._end else None

    @abstractmethod
    def _join(self, chunk: _Path, now: int) -> None: ...

    @abstractmethod
    def _resume(self, chunk: _Path, now: int, rest: Vector | None) -> None: ...

    @abstractmethod
    def _target(self, time: int) -> Vector: ...


class Blend(Timeline):
    """Steers from the present position and velocity onto each chunk, with the least acceleration.

    It takes as long as it needs to be no rougher than the chunk is, unless `blend` fixes the time.
    """

    _path: _Path
    _added = 0.0
    _until = 0

    def _join(self, chunk: _Path, now: int) -> None:
        self._path = chunk if self._settings.join == "replace" else self._steered(chunk, now)

    def _resume(self, chunk: _Path, now: int, rest: Vector | None) -> None:
        self._path = chunk
        if rest is not None:
            self._path = _Path(np.array([now]), rest[None])
            self._path = self._steered(chunk, now)

    def _target(self, time: int) -> Vector:
        return self._path.at(time)

    def _steered(self, chunk: _Path, now: int) -> _Path:
        old = self._path
        period = self._period
        first = int(chunk.times.searchsorted(now))
        if first >= len(chunk.times) - 1:  # too little is left to steer by
            last = chunk.times[-1] + period
            return _Path(np.array([now, last]), np.array([old.at(now), chunk.targets[-1]]))
        times = chunk.times[first:]
        wanted = chunk.targets[first:]
        before = chunk.targets[first - 1] if first else 2 * wanted[0] - wanted[1]
        own = np.diff([before, *wanted], 2, axis=0)
        position = old.at(times[0])
        velocity = position - old.at(times[0] - period)
        gap = position - wanted[0]
        drift = velocity - (wanted[0] - before)
        roughest = float(np.abs(np.diff(chunk.targets, 2, axis=0)).max(initial=0))
        steps, added = self._duration(gap, drift, roughest / 2, times[0])
        self._added = added
        self._until = times[0] + steps * period
        limit = max(roughest, added)
        targets = wanted.copy()
        targets[0] = position
        for index, acceleration in enumerate(own, 1):
            push = -(6 * gap + (4 * steps - 2) * drift) / (steps * (steps + 1))
            allowed = np.clip(acceleration + push, -limit, limit) - acceleration
            drift = drift + allowed
            gap = gap + drift
            targets[index] += gap
            was_held_back = np.abs(allowed - push).max() > 1e-12
            steps = max(steps, 3) if was_held_back else steps - 1
            if not steps:
                break
        kept = (old.times > now - 3 * period) & (old.times < times[0])
        return _Path(np.append(old.times[kept], times), np.vstack([old.targets[kept], targets]))

    def _duration(
        self, gap: Vector, drift: Vector, allowance: float, start: int
    ) -> tuple[int, float]:
        """The blend's length in steps, and the most acceleration that it adds."""
        seconds = self._period / SECOND
        fixed = self._settings.blend
        least = max(round((fixed or SHORTEST_BLEND) / seconds), 2)
        most = max(round((fixed or LONGEST_BLEND) / seconds), 2)
        # One that is under way keeps its pace and its end, or each new chunk would put that off.
        left = round((self._until - start) / self._period)
        if not fixed and left > 0:
            least = min(least, max(left, 2))
            allowance = max(allowance, self._added)
        for steps in range(least, most + 1):
            first_and_last = 6 * gap + np.outer([4 * steps - 2, 2 * steps - 4], drift)
            added = float(np.abs(first_and_last).max()) / (steps * (steps + 1))
            if added <= max(allowance, GENTLE * seconds**2):
                break
        return steps, added


class _Member(NamedTuple):
    """A chunk in an ensemble, and how long it takes to fade in and out."""

    chunk: _Path
    joined: int
    fade_in: int
    fade_out: int = 0


class Ensemble(Timeline):
    """The i-th oldest chunk weighs exp(-decay i). With a chunk at every step, this is ACT's own;
    those that come less often also fade in and out."""

    def __init__(self, settings: Chunks, period: int) -> None:
        super().__init__(settings, period)
        self._blend = nanoseconds(settings.blend or SHORTEST_BLEND)

    def _join(self, chunk: _Path, now: int) -> None:
        fade = min(self._blend, now - self._members[-1].joined - self._period)
        earlier = [member._replace(fade_out=member.fade_out or fade) for member in self._members]
        self._members: list[_Member] = [*earlier, _Member(chunk, now, fade)]

    def _resume(self, chunk: _Path, now: int, rest: Vector | None) -> None:
        self._members = [_Member(chunk, now, 0)]
        self._rest = rest
        self._resumed = now

    def _target(self, time: int) -> Vector:
        self._members = [m for m in self._members if m.chunk.times[-1] + self._period > time]
        weights = [
            math.exp(-self._settings.decay * age)
            * _faded(time - member.joined, member.fade_in)
            * _faded(member.chunk.times[-1] + self._period - time, member.fade_out)
            + 1e-12
            for age, member in enumerate(self._members)
        ]
        target = np.dot(weights, [m.chunk.at(time) for m in self._members]) / sum(weights)
        if self._rest is None:
            return target
        return self._rest + _faded(time - self._resumed, self._blend) * (target - self._rest)


def _faded(since: int, fade: int) -> float:
    return ease(since / fade) if fade > 0 else 1.0
