"""The latencies of devices that ask for them to be simulated."""

import heapq
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from robot_io.hal import Device, Sample


class Delays:
    """Holds back samples and writes until their latency has passed."""

    def __init__(self, devices: Sequence[Device]) -> None:
        late = [device for device in devices if device.simulate_latency]
        self._samples: dict[str, deque[Sample]] = {d.name: deque() for d in late if d.latency}
        self._started: set[tuple[str, type]] = set()
        self.writes: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def keep(self, device: str, sample: Sample) -> bool:
        """Whether it is held back. The first sample is not: it shows the world before the start."""
        if device in self._samples and (device, type(sample)) in self._started:
            self._samples[device].append(sample)
            return True
        self._started.add((device, type(sample)))
        return False

    def deliver(self, device: Device, samples: Sequence[Sample], now: int) -> Sequence[Sample]:
        """Each keeps the stamp of its capture, as on hardware whose `latency` is known."""
        waiting = self._samples.get(device.name)
        if waiting is None:
            return samples
        due = [sample for sample in samples if not self.keep(device.name, sample)]
        while waiting and waiting[0].stamp + device.latency * 1e9 <= now + 1:
            due.append(waiting.popleft())
        return due

    def act(self, device: Device, now: int, write: Callable[[], None]) -> None:
        delay = device.dynamics.delay if device.dynamics else 0.0
        if device.simulate_latency:
            delay += device.actuation_latency
        if delay:
            due = now + round(delay * 1e9)
            heapq.heappush(self.writes, (due, next(self._order), write))
        else:
            write()

    def due(self, now: int) -> Iterator[tuple[int, Callable[[], None]]]:
        while self.writes and self.writes[0][0] <= now:
            time, _, write = heapq.heappop(self.writes)
            yield time, write
