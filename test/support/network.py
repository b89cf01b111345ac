"""Computers of our own making, each with its own network, clocks, /dev/shm and run folders.

Not every kernel has netem, so a process carries their packets, and delays or loses them.
"""

import contextlib
import fcntl
import heapq
import ipaddress
import itertools
import multiprocessing
import os
import random
import re
import select
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

_TUNSETIFF = 0x400454CA
_TUN_WITHOUT_HEADER = 0x1001


def lack():
    """Why no such computer can be made here, if none can."""
    if os.geteuid() or not os.path.exists("/dev/net/tun"):
        return "making network namespaces needs root and /dev/net/tun"
    if not (shutil.which("ip") and shutil.which("faketime")):
        return "iproute2 and faketime are needed"
    probe = subprocess.run(["unshare", "--net", "--mount", "--time", "true"], capture_output=True)
    return probe.stderr.decode() if probe.returncode else ""


def require_namespaces():
    if reason := lack():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


class Computer:
    """Its namespaces have no names, so they end with its processes, however the test ends."""

    def __init__(self, address, uptime_ahead=0, wall_ahead=0.0):
        self.address = address
        runs = f"/tmp/robot_io-{os.getuid()}"
        os.makedirs(runs, 0o700, exist_ok=True)
        mounts = f"mount -t tmpfs none /dev/shm && mount -t tmpfs -o mode=700 none {runs}"
        self._keeper = subprocess.Popen(
            [
                *("unshare", "--net", "--mount", "--time", f"--monotonic={uptime_ahead}", "--fork"),
                *("sh", "-c", f"{mounts} && ip link set lo up && echo $$ && exec cat"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.pid = int(self._keeper.stdout.readline())
        self.prefix = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--time", "--wd=."]
        self.tunnel = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        name = f"rio{self.pid}"
        fcntl.ioctl(
            self.tunnel, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _TUN_WITHOUT_HEADER)
        )
        subprocess.run(["ip", "link", "set", name, "netns", str(self.pid)], check=True)
        setup = f"ip address add {address}/24 dev {name} && ip link set {name} txqlen 5000 up"
        subprocess.run([*self.prefix, "sh", "-c", setup], check=True)
        if wall_ahead:
            library = next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"))
            self.prefix += ["env", f"LD_PRELOAD={library}", f"FAKETIME=+{wall_ahead}"]
            self.prefix += ["FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_FORCE_MONOTONIC_FIX=0"]

    def open_sockets(self, but=None):
        """The kernel's lines on the sockets that another computer could reach."""
        listing = subprocess.check_output([*self.prefix, "ss", "-Htulnp"], text=True).splitlines()
        assert listing, "not even DDS has a socket"
        ours = [line for line in listing if not (but and f"pid={but.pid}," in line)]
        return [" ".join(line.split()) for line in ours if not _is_on_loopback(line.split()[4])]

    def close(self):
        os.close(self.tunnel)
        os.kill(self.pid, signal.SIGTERM)
        self._keeper.communicate()


def _is_on_loopback(local):
    address, device = re.fullmatch(r"\[?([^%\]]*)\]?(?:%(\w+))?:\d+", local).groups()
    return device == "lo" or (address != "*" and ipaddress.ip_address(address).is_loopback)


def read_capture(path):
    """Each IP packet in a network's capture."""
    data = Path(path).read_bytes()
    packets = []
    start = 0
    while start < len(data):
        end = start + int.from_bytes(data[start + 2 : start + 4], "big")
        packets.append(data[start:end])
        start = end
    return packets


class Network:
    """`delay` is in seconds, each way; `loss` is the share of packets; `cut` loses them all.

    `capture` is a file for a copy of each packet that is carried.
    """

    def __init__(self, *computers, capture=None):
        self._capture = capture and os.open(capture, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        context = multiprocessing.get_context("fork")
        self._settings = context.RawArray("d", 2)
        self._counts = context.RawArray("q", 3)
        self._process = context.Process(target=self._carry, args=(computers,), daemon=True)
        self._process.start()

    def set(self, delay=0.0, loss=0.0):
        self._settings[:] = delay, loss

    def cut(self):
        self._settings[1] = 1.0

    @property
    def counts(self):
        """Of bytes carried, packets lost, and packets for anything but the hosts' links."""
        return dict(zip(("bytes", "lost", "stray"), self._counts, strict=True))

    def close(self):
        self._process.kill()
        self._process.join()
        if self._capture:
            os.close(self._capture)

    def _carry(self, computers):
        with contextlib.suppress(PermissionError):  # a cable does not wait for a CPU
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(50))
        tunnels = {bytes(map(int, c.address.split("."))): c.tunnel for c in computers}
        chance = random.Random(0)
        order = itertools.count()
        underway = []
        parent = os.getppid()
        while os.getppid() == parent:
            patience = max(underway[0][0] - time.monotonic(), 0) if underway else 0.5
            for tunnel in select.select(tunnels.values(), [], [], patience)[0]:
                packet = os.read(tunnel, 65536)
                (delay, loss) = self._settings
                if packet[0] >> 4 != 4 or packet[9] != 17:  # the kernel's own IPv6 and ICMP
                    continue
                port = int.from_bytes(packet[22:24], "big")
                if packet[16:20] not in tunnels or port not in (7300, 7301, 7302):
                    self._counts[2] += 1
                elif chance.random() < loss:
                    self._counts[1] += 1
                else:
                    self._counts[0] += len(packet)
                    if self._capture:
                        os.write(self._capture, packet)
                    heapq.heappush(underway, (time.monotonic() + delay, next(order), packet))
            while underway and underway[0][0] <= time.monotonic():
                packet = heapq.heappop(underway)[2]
                os.write(tunnels[packet[16:20]], packet)
