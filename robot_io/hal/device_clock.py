"""Maps a device's own clock to the host's."""

import math

from robot_io.timing.clock import SECOND

_USUAL_DRIFT = 100e-6
_MEMORY = 60.0  # seconds; a fit looks back between one and two of these
_JUMP = 0.25  # seconds; no drift or reordering explains a disagreement this large
_TIMEOUT = 1.0  # seconds; if every sample is `_JUMP` late for this long, the clock has jumped


class _Envelope:
    """Fits a line under the points (device time, arrival minus device time).

    Samples are late but never early, so the true line runs along the lowest points. Only their
    lower convex hull matters.
    """

    def __init__(self, start: float) -> None:
        self.start = start
        self._hull: list[tuple[float, float]] = []
        self._count = 0
        self._sum_x = 0.0
        self._sum_y = 0.0

    def add(self, x: float, y: float) -> None:
        hull = self._hull
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], (x, y)):
            hull.pop()
        hull.append((x, y))
        self._count += 1
        self._sum_x += x
        self._sum_y += y

    def at(self, x: float) -> float:
        """The likeliest line under the hull, for exponential delays and a normal prior on drift.

        The prior keeps the first few samples from tilting it wildly.
        """
        hull = self._hull
        middle = self._sum_x / self._count
        spread = max(self._sum_y / self._count - min(y for _, y in hull), 1e-6)
        pull = _USUAL_DRIFT**2 * self._count / spread
        entering = -math.inf
        for index, corner in enumerate(hull):
            slope = pull * (middle - corner[0])
            leaving = _slope(corner, hull[index + 1]) if index + 1 < len(hull) else math.inf
            if slope <= leaving:
                break
            entering = leaving
        return corner[1] + max(slope, entering) * (x - corner[0])


def _slope(start: tuple[float, float], end: tuple[float, float]) -> float:
    return (end[1] - start[1]) / (end[0] - start[0])


class DeviceClock:
    """Turns a device's timestamps into capture times on the host's clock, as they arrive.

    It follows the offset and the drift, ignores late samples, counts through wraps, and starts
    afresh when the device's clock is reset. The delay that even the quickest sample has can't be
    seen from here: that is the device's `latency` in the station file.
    """

    def __init__(self, ticks_per_second: float, wrap: int | None = None) -> None:
        """`wrap` is the count at which the device's clock is zero again, such as 2**32."""
        if not ticks_per_second > 0 or (wrap is not None and wrap <= 0):
            raise ValueError("ticks_per_second and wrap must be positive")
        self._tick = 1 / ticks_per_second
        self._wrap = wrap
        self._fits: list[_Envelope] = []
        self._stamp = 0
        self._ticks = 0.0
        self._device = 0.0

    def stamp(self, ticks: float, arrival: int) -> int:
        """Never later than `arrival`, and increasing with the device's clock.

        A sample that was overtaken on its way keeps its earlier time, so robot_io leaves it out.
        """
        if not self._fits:
            self._restart(ticks, arrival)
        host = (arrival - self._origin) / SECOND
        step = ticks - self._ticks
        if self._wrap:
            step += round(((host - self._host) / self._tick - step) / self._wrap) * self._wrap
        device = self._device + step * self._tick
        lateness = host - device - self._offset
        if lateness < _JUMP:
            self._late_since = math.inf
        elif step:
            self._late_since = min(self._late_since, host)
        if lateness < -_JUMP or step * self._tick < -_JUMP or host - self._late_since > _TIMEOUT:
            self._restart(ticks, arrival)
        elif step < 0:
            return min(self._stamp + round(step * self._tick * SECOND), arrival)
        elif step == 0 and self._stamp:
            return min(self._stamp, arrival)
        elif step > 0:
            self._ticks = ticks
            self._device = device
            self._update_fits(device, host - device)
        mapped = self._origin + round(self._host * SECOND)
        self._stamp = min(max(mapped, self._stamp + 1), arrival)
        return self._stamp

    @property
    def _host(self) -> float:
        """When the newest sample was captured, in seconds since the origin."""
        return self._device + self._offset

    def _restart(self, ticks: float, arrival: int) -> None:
        self._origin = arrival
        self._ticks = ticks
        self._device = 0.0
        self._late_since = math.inf
        self._fits = [_Envelope(0.0)]
        self._update_fits(0.0, 0.0)

    def _update_fits(self, device: float, offset: float) -> None:
        if device - self._fits[-1].start > _MEMORY:  # drift changes with temperature
            self._fits = [self._fits[-1], _Envelope(device)]
        for fit in self._fits:
            fit.add(device, offset)
        self._offset = self._fits[0].at(device)
