"""A mount and a network namespace in which only the test's own stations can be found.

`robot-io estop` with no name stops every station in reach, so it must never run outside one.
"""

import os
import subprocess
import sys
from pathlib import Path

# A new /tmp, with links to all that is in the real one, but for the run folders.
_SETUP = """
set -e
mount -t tmpfs -o mode=1777 none "$0"
mkdir "$0/.outer"
mount --bind /tmp "$0/.outer"
find /tmp -mindepth 1 -maxdepth 1 ! -name 'robot_io-[0-9]*' -printf '.outer/%f\\0' |
    xargs -0 ln -s -t "$0"
mount --rbind "$0" /tmp
mount -t tmpfs -o mode=1777 none /var/tmp
echo $$
exec cat
"""
# The interpreter may lie where only root can read, so it is all imported before the user changes.
_AS_USER = """
import os, sys, encodings.idna, tempfile
from robot_io.cli import operate
from robot_io.ipc.run_folder import RunFolder
from robot_io.ipc.sockets import Server
os.umask(0o077)
os.setuid(int(sys.argv[1]))
exec(sys.argv[2])
"""


def lack():
    """Why none can be made here, if so."""
    if os.geteuid():
        return "making namespaces and acting as other users needs root"
    return subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).stderr


class PrivateComputer:
    def __init__(self, folder: Path):
        self._processes = []
        keeper = self._start("unshare", "--net", "--mount", "sh", "-c", _SETUP, folder)
        self._enter = ["nsenter", f"--target={int(keeper.stdout.readline())}", "--net", "--mount"]

    def start(self, code, user=0, domain=0):
        """Python, as that user, with pipes for its input and output."""
        command = [sys.executable, "-u", "-c", _AS_USER, user, code]
        environment = ["env", "-u", "ROBOT_IO_LATCH_DIR", f"ROS_DOMAIN_ID={domain}"]
        return self._start(*self._enter, *environment, *command)

    def run(self, code, **options):
        """Its exit status and output."""
        process = self.start(code, **options)
        output = process.communicate(timeout=100)[0]
        return process.returncode, output

    def close(self):
        for process in reversed(self._processes):
            with process:
                process.kill()

    def _start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._processes.append(subprocess.Popen(list(map(str, command)), text=True, **pipes))
        return self._processes[-1]
