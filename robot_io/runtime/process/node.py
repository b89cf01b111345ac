"""Runs one component in real time, as a ROS node."""

import contextlib
import os
import signal
import sys
from collections import deque
from concurrent.futures import Future

from robot_io.errors import InputError, StationError
from robot_io.ipc.operator import COORDINATOR, Operator
from robot_io.ipc.parent import when_ended
from robot_io.ipc.run_folder import RunFolder
from robot_io.ipc.sockets import Message, Server
from robot_io.nodes.base.component import Component
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.base.safety_node import SafetyNode
from robot_io.ros_api.companions import add_companions
from robot_io.ros_api.services import add_services
from robot_io.runtime.assembly import make_component
from robot_io.runtime.process.garbage import collect_if_due, take_over_collection
from robot_io.runtime.process.loop_timing import LoopTiming
from robot_io.runtime.process.realtime import (
    Throttle,
    apply_scheduling,
    keep_up_with_emulators,
    raise_above_loop,
)
from robot_io.timing import clock
from robot_io.transport.bus import Bus, drain
from robot_io.transport.ros.bus import RosBus
from robot_io.transport.ros.dds import has_large_buffers, use_udp_alone, use_udp_and_shared_memory
from robot_io.transport.ros.graph import Graph
from robot_io.transport.ros.mirror import MirroredBus
from robot_io.transport.shm.bus import SharedMemoryBus

LONGEST_EXIT = 4 * clock.SECOND
_GIVE_WAY = 300_000
"""Nanoseconds. All rates share one grid, whose instants the devices' loops have to themselves."""
_GIVE_UP = 4.7  # seconds after the supervisor's death


class Loop:
    """The component is touched by this thread alone; others hand it requests."""

    def __init__(self, run: RunFolder, supervisor: int) -> None:
        self._run = run
        self._exiting = False
        self._requests: deque[tuple[Message, Future]] = deque()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._exit)
        self._parent_watcher = when_ended(supervisor, self._exit_as_orphan)

    def answer(self, request: Message) -> Message:
        if request.get("action") == "estop" and not self._is_safety_node:  # it is passed on to them
            with contextlib.suppress(StationError):
                return {"message": Operator.of(self._run).estop(request["reason"])}
            return {"error": "The e-stop is latched, but not every node has answered."}
        reply: Future[Message] = Future()
        self._requests.append((request, reply))
        self._bus.wake()
        return reply.result(10)

    def run(self, component: Component, bus: Bus, restarted: bool) -> None:
        self._bus = bus
        latched = False
        self._is_safety_node = component.name in component.plan.safety_nodes
        Server(self._run.socket(component.name), self.answer)
        safety_node = component if isinstance(component, SafetyNode) else None
        if safety_node:  # after the socket is up, so no e-stop falls between
            safety_node.resume(self._run.latch, restarted, clock.now())
        wanted = component.station.scheduling(component.name)
        scheduling = apply_scheduling(wanted, component.priority, self._run.path)
        if wanted.priority is None and component.name in component.station.emulated_joint_nodes:
            scheduling["priority"] = str(keep_up_with_emulators(component.station, component.name))
        raise_above_loop(self._parent_watcher.native_id or 0)
        timing = LoopTiming(component, scheduling, clock.now())
        throttle = Throttle()
        deadline = 0
        lag = 0 if component.name in component.plan.device_nodes.values() else _GIVE_WAY
        while True:
            woke = clock.now()
            component.sense(woke)
            now = clock.now()
            if self._requests:
                for request, reply in drain(self._requests):
                    reply.set_result(component.handle(request, now))
            if self._exiting and component.exiting_since is None:
                component.begin_exit(now)
            component.step(now)
            if safety_node:
                machine = safety_node.safety.machine
                if machine.state == "estopped" and not latched:
                    safety_node.latch_warning = self._run.set_latch(machine.reason)
                latched = machine.state == "estopped"
            since = component.exiting_since
            if since and (component.can_exit(now) or now - since > LONGEST_EXIT):
                return
            collect_if_due()
            done = clock.now()
            timing.note(deadline, woke, done)
            deadline = component.deadline + lag
            throttle.before_waiting(done, deadline)
            bus.wait(deadline)

    def _exit(self, *_: object) -> None:
        self._exiting = True

    def _exit_as_orphan(self) -> None:
        self._exiting = True
        clock.sleep(_GIVE_UP)  # the main thread is hung
        self._run.leave()
        os._exit(1)


def run_node(name: str, run: RunFolder, supervisor: int, restarted: bool) -> None:
    loop = Loop(run, supervisor)
    plan = Plan.load(run.plan)
    sys.setswitchinterval(0.0005)  # a helper thread may keep the loop waiting this long
    if plan.needs_dds_shared_memory(name, has_large_buffers()):
        use_udp_and_shared_memory(run.path / f"{name}.xml")
    else:
        use_udp_alone(run.path / f"{name}.xml")
    with contextlib.closing(Graph(plan.namespace)) as graph:
        try:
            _run_in(graph, loop, name, plan, run, restarted)
        except InputError as error:  # before DDS closes, which can crash
            run.set_exit_message(name, str(error))
            raise
        run.note_finished()


def _run_in(
    graph: Graph, loop: Loop, name: str, plan: Plan, run: RunFolder, restarted: bool
) -> None:
    node = graph.node(name)
    run.note_dds_segments()
    with contextlib.ExitStack() as stack:
        bus: Bus
        if name in (plan.link, plan.gateway):
            bus = SharedMemoryBus(run)
        elif plan.transport == "shm":
            bus = MirroredBus(SharedMemoryBus(run), node, plan.time_offset)
        else:
            bus = RosBus(node, plan.time_offset)
        stack.callback(bus.close)
        component = make_component(name, plan, bus, Operator.of(run), restarted, node)
        stack.callback(lambda: component.close(clock.now()))
        add_services(graph, name, plan, run)
        if COORDINATOR in plan.presented_by(name):
            add_companions(stack, node, plan, run)
        take_over_collection()
        loop.run(component, bus, restarted)
