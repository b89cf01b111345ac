"""A new user's computer: it is on a network, and no discovery variable is set."""

import contextlib
import os
import signal
import subprocess
import sys

from network import Computer, require_namespaces
from processes import ROBOT_IO, wait_for

ADDRESS = "10.77.0.1"
SOURCED_ROS = {"ROS_DISTRO": "jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
"""What the setup script of a ROS installation exports."""
_DISCOVERY = ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


class LoneComputer(Computer):
    """Every socket in its namespace belongs to something that the test has started."""

    def __init__(self, folder):
        require_namespaces()
        super().__init__(ADDRESS)
        route = ["ip", "route", "add", "default", "via", "10.77.0.254"]
        subprocess.run([*self.prefix, *route], check=True)
        self._folder = folder
        self._processes = []

    def start(self, *command, **variables):
        """Returns the process, and the file that has its output."""
        environment = {name: os.environ[name] for name in os.environ.keys() - _DISCOVERY}
        log = self._folder / f"{len(self._processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*self.prefix, *map(str, command)],
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                env=environment | variables,
                start_new_session=True,
            )
        self._processes.append(process)
        return process, log

    def run_until(self, words, *command, **variables):
        process, log = self.start(*command, **variables)
        wait_for(lambda: words in log.read_text() or process.poll() is not None, 120)
        assert words in log.read_text(), log.read_text()
        return process, log

    def launch(self, *words, **variables):
        command = [*ROBOT_IO, "launch", f"--parent={os.getpid()}", *words]
        return self.run_until("is ready", *command, **variables)[0]

    def python(self, program, **variables):
        """Runs the program, whose process then stays. Returns what it has printed."""
        staying = f"{program}\nprint('done', flush=True)\ninput()"
        _, log = self.run_until("done", sys.executable, "-c", staying, **variables)
        return log.read_text()

    def sent_packets(self):
        """The IPv4 packets that have left for the network."""
        packets = []
        with contextlib.suppress(BlockingIOError):
            while True:
                packets.append(os.read(self.tunnel, 65536))
        return [packet for packet in packets if packet[0] >> 4 == 4]

    def close(self):
        for process in reversed(self._processes):
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=30)
        super().close()
