"""A robot's computer and a workstation, with clocks that have nothing in common."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys

from network import Computer, Network, require_namespaces
from paths import PYTHONPATH, SUPPORT
from processes import ROBOT_IO, Launch, wait_for

from robot_io.ipc.station_key import StationKey

UPTIME_AHEAD, WALL_AHEAD = 50_000, 2.5
"""Seconds: the robot's monotonic clock, and the workstation's wall clock."""
STATION = """
extends: so101
hosts: {robot: 10.77.0.1, gpu: 10.77.0.2}
nodes: {policy_runner: {host: gpu}, synchronizer: {host: gpu}}
realtime: {all: {priority: off}}
devices:
  wrist: {size: [320, 240], hardware: {driver: synthetic}}
"""


class Host(Launch):
    def __init__(self, name, computer, folder, arguments):
        self._name = name
        self.computer = computer
        self._arguments = arguments
        self._log = folder / f"{name}.log"
        self.process = None
        self._agent = subprocess.Popen(
            [*computer.prefix, sys.executable, SUPPORT / "agent.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONPATH": PYTHONPATH},
        )

    def launch(self, **changes):
        arguments = {**self._arguments, "host": self._name, **changes}
        words = [f"{key}:={value}" for key, value in arguments.items()]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [
                    *self.computer.prefix,
                    *ROBOT_IO,
                    "launch",
                    f"--parent={os.getpid()}",
                    "policy",
                    *words,
                ],
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def says(self, text):
        wait_for(lambda: text in self.output or self.process.poll() is not None, 90)
        assert text in self.output, self.output

    def begin(self, expression):
        print(expression, file=self._agent.stdin, flush=True)

    def finish(self):
        assert select.select([self._agent.stdout], [], [], 60)[0], "the program hangs"
        answer = json.loads(self._agent.stdout.readline())
        assert "value" in answer, answer["failure"]
        return answer["value"]

    def __call__(self, expression):
        self.begin(expression)
        return self.finish()

    def command(self, *words):
        command = [*self.computer.prefix, *ROBOT_IO, *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    def status(self):
        status = self("operator().status()")
        return status if isinstance(status, dict) else {"state": "unknown", "hosts": {}}

    def insist(self, act):
        """As an operator would, if the network or a busy computer made it too late."""
        return wait_for(lambda: not str(done := self(act)).startswith("refused") and [done])[0]

    def crash(self):
        for pid in [self.process.pid, *self.nodes().values()]:
            os.kill(pid, signal.SIGKILL)
        self.process.wait()

    def close(self):
        self._agent.kill()
        self._agent.communicate()
        if self.process and self.process.poll() is None:
            self.end()


@contextlib.contextmanager
def two_hosts(folder, station=STATION, others=(), capture=None, **more):
    """Gives the two, not yet launched, and the network between them and any `others`."""
    require_namespaces()
    (folder / "cell.yaml").write_text(station)
    arguments = {"station": folder / "cell.yaml", "policy": "so101_demo", "enable": True}
    arguments |= {"backend": "sim,wrist:hardware", "record": folder / "episodes", **more}
    StationKey.generate().save(folder / "cell.pem")
    arguments["key"] = folder / "cell.pem"
    computers = Computer("10.77.0.1", UPTIME_AHEAD), Computer("10.77.0.2", 0, WALL_AHEAD)
    with contextlib.ExitStack() as stack:
        for computer in computers:
            stack.callback(computer.close)
        network = Network(*computers, *others, capture=capture)
        stack.enter_context(contextlib.closing(network))
        robot, gpu = (
            stack.enter_context(contextlib.closing(Host(name, computer, folder, arguments)))
            for name, computer in zip(("robot", "gpu"), computers, strict=True)
        )
        yield robot, gpu, network


def joined(*hosts):
    def sees_all(host):
        status = host.status()
        silent = any("is silent" in warning for warning in status.get("warnings", ()))
        return not silent and [peer["connected"] for peer in status.get("hosts", {}).values()] == [
            True
        ]

    wait_for(lambda: all(map(sees_all, hosts)))


def run_policy(robot, gpu):
    """Each act comes from the host that does not carry it out."""

    def runs():
        status = robot.status()
        if status["state"] == "estopped":
            gpu("operator().reset()")
        elif status["state"] != "active":
            gpu("operator().enable()")
        elif status["devices"]["arm"]["owner"] != "policy":
            robot("operator().start_policy()")
        else:
            return True

    joined(robot, gpu)
    wait_for(runs)
