"""How a Python program has a station: in lockstep, as its own, or as a guest."""

import logging
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable

from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.timing import clock
from robot_io.transport.bus import Bus

_log = logging.getLogger("robot_io")
_FIRST_DATA_TIMEOUT = 10 * clock.SECOND


class Session(ABC):
    """Subscribe to `bus`, then `begin`."""

    plan: Plan
    bus: Bus
    operator: Operator
    real_time = True
    ends_station = True

    @abstractmethod
    def begin(self, has_data: Callable[[], bool]) -> None: ...

    @abstractmethod
    def sleep(self, duration: int) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class InLockstep(Session):
    """The station runs in this process, and only while it sleeps."""

    real_time = False

    def __init__(self, plan: Plan) -> None:
        from robot_io.runtime.lockstep import Lockstep

        self.run = Lockstep(plan)
        self.plan = plan
        self.bus = self.run.bus
        self.operator = self.run.operator

    def begin(self, has_data: Callable[[], bool]) -> None:
        self.run.start()

    def sleep(self, duration: int) -> None:
        end = self.run.now + duration
        self.run.run_until(end)
        self.run.now = max(self.run.now, end)  # time goes on after the run, and data gets old

    def close(self) -> None:
        self.run.stop()


class Attached(Session):
    """The station was launched by another, and goes on after this program."""

    ends_station = False

    def __init__(self, run: RunFolder) -> None:
        self.plan = Plan.load(run.plan)
        self.operator = Operator.of(run)
        self._graph = None
        if self.plan.transport == "shm":
            from robot_io.transport.shm.bus import SharedMemoryBus

            self.bus = SharedMemoryBus(run)
        else:
            from robot_io.transport.ros.bus import RosBus
            from robot_io.transport.ros.graph import Graph

            self._graph = Graph(self.plan.namespace)
            self.bus = RosBus(self._graph.node(f"python_{os.getpid()}"), self.plan.time_offset)

    def begin(self, has_data: Callable[[], bool]) -> None:
        deadline = clock.now() + _FIRST_DATA_TIMEOUT
        while not has_data() and clock.now() < deadline:
            clock.sleep(0.005)

    def sleep(self, duration: int) -> None:
        clock.sleep(duration / clock.SECOND)

    def close(self) -> None:
        self.bus.close()
        if self._graph:
            self._graph.close()


class Supervised(Attached):
    """The station's nodes are this program's children."""

    ends_station = True

    def __init__(self, plan: Plan) -> None:
        from robot_io.runtime.supervisor import Supervisor

        self._supervisor = Supervisor(plan, _log.info, _log.warning)
        self._thread = threading.Thread(target=self._supervise, daemon=True)
        try:
            self._supervisor.spawn()
            super().__init__(self._supervisor.run)
        except BaseException:
            self._supervisor.stop()
            raise

    def begin(self, has_data: Callable[[], bool]) -> None:
        self._supervisor.start()
        self._thread.start()
        super().begin(has_data)

    def close(self) -> None:
        self._supervisor.stopping.set()
        try:
            super().close()
        finally:
            if self._thread.is_alive():
                self._thread.join()
            self._supervisor.stop()

    def _supervise(self) -> None:
        self._supervisor.watch()
        self._supervisor.stop()
