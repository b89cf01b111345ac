"""Starts a station's nodes as processes, restarts those that die, and stops them all."""

import os
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Callable

from robot_io.emulation.remote import FOLDER
from robot_io.errors import InputError, StationError
from robot_io.ipc.operator import COORDINATOR, POLICY, Operator
from robot_io.ipc.python import module_command
from robot_io.ipc.run_folder import RunFolder
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.device.opening import EMULATION_VARIABLE
from robot_io.runtime.countdown import EXIT_FAULT, Countdown
from robot_io.runtime.emulators import Emulators
from robot_io.runtime.planning.placing import check_ports
from robot_io.runtime.planning.planner import check_shared_memory
from robot_io.runtime.planning.robot_names import robot_names
from robot_io.runtime.standbys import Standbys
from robot_io.safety.state import STOPPED
from robot_io.timing import clock
from robot_io.timing.clock import SECOND

START_TIMEOUT = 60 * SECOND
DEVICE_TIMEOUT = 5 * SECOND
"""For the devices to deliver, once every node is up."""
OTHERS_TIMEOUT = 2 * SECOND
EXIT_TIMEOUT = 4.6
POLICY_EXIT_TIMEOUT = 2.0
MOST_RESTARTS = 3
_POLL = 0.1


class Supervisor:
    """Call `spawn`, `start`, `watch` and `stop`, in that order."""

    def __init__(self, plan: Plan, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        self.plan = plan
        self._say = say
        self._warn = warn
        self.stopping = threading.Event()
        self.exit_status: int | None = None
        self._processes: dict[str, subprocess.Popen] = {}
        self._restarts: Counter[str] = Counter()
        self._countdown = Countdown(plan)
        self._status: Message | None = None
        self._failed = False
        self._untouched = not plan.host
        self._absent = ""
        self._emulators: Emulators | None = None
        self._standbys: Standbys | None = None
        self.run = RunFolder.claim(plan.namespace)

    def spawn(self) -> None:
        """From here on `stop` must be called, also after an error."""
        plan = self.plan
        check_shared_memory(plan)
        if plan.host:
            check_ports(plan.station.hosts, plan.host)
        self.run.recall_latch(robot_names(plan))
        plan.save(self.run.plan)
        self.run.write_index(
            namespace=plan.namespace,
            nodes=plan.nodes,
            guards=plan.safety_nodes,
            devices=plan.device_nodes,
            elsewhere={node: plan.station.hosts.of(node) for node in plan.remote_nodes},
            link=plan.link,
        )
        self.operator = Operator.of(self.run)
        if any(c.emulated and c.node in plan.local_nodes for c in plan.station.connections):
            self._emulators = Emulators(plan.station, self.run.path / FOLDER, plan.seed)
        self._standbys = Standbys(plan, self.run, self._environment())
        for node in plan.local_nodes:
            self._spawn(node)

    def start(self) -> None:
        """Returns when the station is ready and enabled, or `stopping` is set."""
        plan = self.plan
        self._wait_until_ready()
        if self.stopping.is_set():
            return
        self._say(f"{plan.station.name} is ready: {', '.join(plan.station.devices)}.")
        if plan.host and self._status and self._status["state"] == "active":
            return
        # A host that joins a run under way must not set it going again.
        if not (plan.enable and self._untouched):
            option = f" --namespace {plan.namespace}" if plan.namespace else ""
            self._say(f"To enable it, run: robot-io enable{option}")
            return
        if COORDINATOR not in plan.local_nodes:  # that one's host enables
            return
        try:
            self.operator.enable()
        except StationError as refusal:
            self._warn(f"Not enabled: {refusal}")
            self._failed = plan.duration is not None
            self._countdown.start(clock.now())

    def watch(self) -> None:
        """Returns when the duration is over, `stopping` is set, or a node keeps dying."""
        while not self.stopping.wait(min(_POLL, (self._countdown.end - clock.now()) / SECOND)):
            if clock.now() >= self._countdown.end or not self._restart_dead():
                return
            self._poll_status()

    def stop(self) -> int:
        if self.exit_status is not None:
            return self.exit_status
        began = clock.now()
        if self._status:
            self._poll_status()
        clean = not self._failed and not (self._status and self._status["state"] in STOPPED)
        for process in self._processes.values():
            process.send_signal(signal.SIGTERM)
            process.send_signal(signal.SIGCONT)
        for node, process in sorted(self._processes.items(), key=lambda item: item[0] != POLICY):
            timeout = POLICY_EXIT_TIMEOUT if node == POLICY else EXIT_TIMEOUT
            while process.poll() is None and clock.now() - began < timeout * SECOND:
                clock.sleep(0.01)
            if process.poll() is None:
                self._warn(f"The node {node} did not end, and was killed.")
                process.kill()
                process.wait()
            if self._status and process.returncode and not self.run.has_finished(process.pid):
                clean = False
                self._warn(self.run.exit_message(node) or f"The node {node} {_ending(process)}.")
        if self.run.latch is not None:  # an e-stop on the way out counts too
            clean = False
        if self._standbys:
            self._standbys.stop()
        if self._emulators:
            self._emulators.stop()
        self.run.leave()
        self.exit_status = 0 if clean else EXIT_FAULT
        return self.exit_status

    def _spawn(self, node: str) -> None:
        command = module_command(
            "robot_io.runtime.process", node, str(self.run.path), str(os.getpid())
        )
        if self._restarts[node]:
            command.append("restarted")
        standby = self._standbys.variables_for(node) if self._standbys else {}
        self._processes[node] = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=2,
            env=self._environment() | standby,
        )

    def _environment(self) -> dict[str, str]:
        # One thread for BLAS: its pool would spin on the cores that the loops need.
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONSAFEPATH": "1"}
        if self._emulators:
            environment[EMULATION_VARIABLE] = str(self._emulators.folder)
        return environment

    def _wait_until_ready(self) -> None:
        deadline = clock.now() + START_TIMEOUT
        all_up = False
        while not self.stopping.wait(0.05):
            if any(process.poll() is not None for process in self._processes.values()):
                raise InputError(self._why_nodes_ended())
            if self.plan.host and self._awaits_a_host():  # for as long as it takes
                deadline = clock.now() + START_TIMEOUT
                all_up = False
                continue
            replies = self.operator.ask(self.plan.nodes, {"action": "ready"}, 0.5)
            waiting = [
                reply.get("error") if reply is not None else f"The node {node} is silent."
                for node, reply in replies.items()
            ]
            if not any(waiting):
                self._poll_status(with_warnings=False)  # they may date from the wait
                return
            if not all_up and None not in replies.values():
                deadline = clock.now() + DEVICE_TIMEOUT
                all_up = True
            if clock.now() > deadline:
                causes = " ".join(dict.fromkeys(filter(None, waiting)))
                raise InputError(f"the station did not get ready. {causes}")

    def _awaits_a_host(self) -> bool:
        link = self.plan.link
        hosts = self.operator.ask([link], {"action": "hosts"}, 0.5)[link]
        if not hosts:
            return False
        if hosts.get("refused"):
            raise InputError(hosts["refused"])
        absent = hosts.get("absent", "")
        if absent and absent != self._absent:
            self._say(absent)
        self._absent = absent
        self._untouched = not absent and hosts.get("untouched", False)
        return bool(absent)

    def _why_nodes_ended(self) -> str:
        """Waits a little for the others to open or fail, so as to name all that is missing."""
        deadline = clock.now() + OTHERS_TIMEOUT
        while clock.now() < deadline and not self.stopping.wait(0.05):
            alive = [node for node, process in self._processes.items() if process.poll() is None]
            if None not in self.operator.ask(alive, {"action": "ready"}, 0.2).values():
                break
        return "\n".join(
            self.run.exit_message(node) or f"the node {node} {_ending(process)}."
            for node, process in self._processes.items()
            if process.poll() is not None
        )

    def _restart_dead(self) -> bool:
        if self._emulators and (failure := self._emulators.failure()):
            self._warn(failure)
            self._failed = True
            return False
        for node, process in list(self._processes.items()):
            if process.poll() is None:
                continue
            self._countdown.start(clock.now())
            if self.plan.record and node not in (
                *self.plan.safety_nodes,
                POLICY,
                self.plan.gateway,
            ):
                self._failed = True  # part of the recording is lost
            self._restarts[node] += 1
            again = self._restarts[node] <= MOST_RESTARTS
            cause = self.run.exit_message(node)
            outcome = "restarting it" if again else "giving up"
            self._warn(f"The node {node} {_ending(process)}; {outcome}. {cause}".strip())
            if again:
                self._spawn(node)
                continue
            del self._processes[node]
            if not (node == POLICY and self.plan.shadow):  # whoever drives does not depend on it
                self._failed = True
                return False
        return self._standbys is None or self._restart_dead_standbys(self._standbys)

    def _restart_dead_standbys(self, standbys: Standbys) -> bool:
        for node, process in list(standbys.processes.items()):
            if process.poll() is None:
                continue
            name = f"standby of {node}"
            self._restarts[name] += 1
            if self._restarts[name] > MOST_RESTARTS:
                self._warn(f"The {name} {_ending(process)}; giving up.")
                self._failed = True
                return False
            self._warn(f"The {name} {_ending(process)}; restarting it.")
            standbys.spawn(node)
        return True

    def _poll_status(self, with_warnings: bool = True) -> None:
        """Tells the user of a new state, and of each new warning."""
        try:
            status = self.operator.status(timeout=0.15)
        except StationError:
            return
        if not with_warnings:
            status["warnings"] = []
        before = self._status or {}
        self._status = status
        self._countdown.notice(status)
        has_changed = any(status[key] != before.get(key) for key in ("state", "reason"))
        if has_changed and status["cause"] != "start":
            self._say(f"[{status['state']}] {status['reason']}")
        for warning in status["warnings"]:
            if warning not in before.get("warnings", ()):
                self._warn(f"[warning] {warning}")


def _ending(process: subprocess.Popen) -> str:
    code = process.returncode
    return f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
