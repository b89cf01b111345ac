"""Runs robot-io as a user does."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from robot_io import StationError
from robot_io.bench.figures import node_processes
from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder

ROBOT_IO = [sys.executable, "-m", "robot_io"]


def wait_for(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(0.02)
    return result


def run(*arguments, **options):
    command = [*ROBOT_IO, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def run_json(*arguments):
    result = run(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


class Launch:
    def __init__(self, name, arguments, log, environment=None):
        self._log = log
        self.namespace = arguments.get("namespace", "")
        words = [f"{key}:={value}" for key, value in arguments.items()]
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*ROBOT_IO, "launch", name, *words],
                stdout=file,
                stderr=file,
                env={**os.environ, **(environment or {})},
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_until_ready(self):
        said = ("[active]", "To enable it", "Not enabled", "[fallback]", "[estopped]")
        wait_for(lambda: any(s in self.output for s in said) or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.output
        self.run = RunFolder.find_one(self.namespace)
        self.operator = Operator.of(self.run)
        return self

    def nodes(self):
        """Each node's process id."""
        return node_processes(self.process.pid)

    def status(self):
        try:
            return self.operator.status()
        except StationError:
            return {"state": "unknown"}

    def wait_for_state(self, state):
        return wait_for(lambda: (status := self.status())["state"] == state and status)

    def end(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(30)
