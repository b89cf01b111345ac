"""How well a node's loop keeps its deadlines, for /diagnostics."""

import time

from robot_io.hal.status import Diagnostic, Diagnostics
from robot_io.nodes.base.component import Component
from robot_io.timing.clock import SECOND
from robot_io.timing.rate import Rate
from robot_io.transport import streams

_MILLISECOND = SECOND / 1000
_OK = 0
_WARN = 1
_PHASE = 0.487  # of a period; between the ticks of the usual rates


class LoopTiming:
    """Each report covers the second since the last."""

    def __init__(self, component: Component, scheduling: dict[str, str], now: int) -> None:
        self._component = component
        self._scheduling = scheduling
        stream = streams.loop_timing(component.name)
        self._publisher = component.bus.publisher(stream)
        self._rate = Rate(stream.rate, _PHASE)
        self._rate.restart(now)
        self._late: list[int] = []
        self._longest = 0
        self._missed = 0
        self._since = now
        self._cpu = time.process_time_ns()

    def note(self, deadline: int, woke: int, done: int) -> None:
        if woke >= deadline > 0:  # else a sample or a request woke it
            self._late.append(woke - deadline)
        if done - woke > self._longest:
            self._longest = done - woke
        if self._rate.due(done) and self._late:
            self._report(done)

    def _report(self, now: int) -> None:
        late = sorted(self._late)
        cpu = time.process_time_ns()
        before = self._missed
        self._missed = self._component.missed_ticks
        times = {
            "late_p50_ms": late[len(late) // 2],
            "late_p99_ms": late[len(late) * 99 // 100],
            "late_max_ms": late[-1],
            "longest_step_ms": self._longest,
        }
        values = {key: f"{value / _MILLISECOND:.3f}" for key, value in times.items()}
        values["cpu_percent"] = f"{100 * (cpu - self._cpu) / (now - self._since):.1f}"
        values["missed_ticks"] = str(self._missed)
        missed = self._missed - before
        message = f"It has just missed {missed} ticks." if missed else "OK"
        name = f"robot_io: loop of {self._component.name}"
        entry = Diagnostic(name, _WARN if missed else _OK, message, values | self._scheduling)
        self._publisher.publish(Diagnostics(stamp=now, entries=[entry]))
        self._late = []
        self._longest = 0
        self._since = now
        self._cpu = cpu
