"""An operator in a headset, at a station in lockstep. Poses here are in WebXR's axes."""

import contextlib
import json
import runpy
import time
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from world import components, world

from robot_io.api import Robot
from robot_io.ipc.operator import CONSOLE, TELEOP
from robot_io.launch_args.arguments import parse_arguments
from robot_io.launch_args.headset_address import page_urls
from robot_io.nodes.console.xr.messages import JOINTS, ClockReply, TrackingFrame
from robot_io.nodes.console.xr.receiver import Page
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep

ROOT = Path(__file__).parents[2]
SHAPES = runpy.run_path(str(ROOT / "benchmarks" / "hand_shapes.py"))["SHAPES"]
IWER = ROOT / ".iwer/node_modules/iwer/build/iwer.min.js"
FRAME = 1 / 72
CLOCK_AHEAD = 1234.5
"""Seconds by which the headset's clock differs from the station's."""
RIGHT, UP, BACK = np.eye(3)
FORWARD = -BACK
LEFT = -RIGHT
SQUEEZE = 1
STICK = 3
A = 4
B = 5
EITHER = ["fed", pytest.param("iwer", marks=pytest.mark.long)]
"""Messages fed to the console's receiver, or the page in Chromium with Meta's emulator."""


@dataclass
class Body:
    """The head, a controller, or a hand if it has a `shape`."""

    position: np.ndarray
    rotation: Rotation = field(default_factory=Rotation.identity)
    trigger: float = 0.0
    down: set = field(default_factory=set)
    tracked: bool = True
    shape: np.ndarray | None = None

    @property
    def pose(self):
        return [*self.position.tolist(), *self.rotation.as_quat().tolist()]


@contextlib.contextmanager
def station(folder, name, devices=None, backend="sim", xr="0", **keys):
    """A built-in station, with no cameras but those in `devices`."""
    cameras = {"aloha": ["top", "left_wrist", "right_wrist"], "leap": []}.get(name, ["wrist"])
    devices = {**dict.fromkeys(cameras), **(devices or {})}
    file = folder / "station.yaml"
    file.write_text(json.dumps({"extends": name, "devices": devices, **keys}))
    given = {"station": file, "backend": backend, "record": folder / "episodes", "enable": True}
    plan = make_plan(parse_arguments({"teleop": True, "console": "off", "xr": xr, **given}))
    metadata = {**plan.metadata, "time_offset": 0}
    plan = msgspec.structs.replace(plan, lockstep=True, time_offset=0, metadata=metadata)
    with Robot(InLockstep(plan)) as robot:
        yield robot


class Headset:
    """Sends what the page would, straight to the console's receiver."""

    def __init__(self, robot):
        self.robot = robot
        self.console = components(robot)[CONSOLE]
        self.head = Body(np.array([0, 1.6, 0]))
        self.left = Body(np.array([-0.25, 1.2, -0.4]))
        self.right = Body(np.array([0.25, 1.2, -0.4]))
        self.worn = True
        self.stalled = False
        self.delay = 0.0
        """Seconds that each message takes to arrive."""
        self.page = Page()
        self._epoch = 0
        self._count = 0
        self._underway = []

    @property
    def now(self):
        return self.console.shared.now()

    def clutch(self, name="xr"):
        return components(self.robot)[TELEOP]._inputs._tracked[name].state.name.lower()

    def tool(self, arm="arm"):
        """Where the simulator has it."""
        site = world(self.robot)[1].site(f"{arm}_tool")
        return site.xpos.copy(), Rotation.from_matrix(site.xmat.reshape(3, 3))

    def wait(self, seconds):
        for _ in range(round(seconds / FRAME)):
            self.tick()

    def settle(self):
        """Until the clocks are matched, and the first frames have passed."""
        for _ in range(1000):
            self.tick()
            if self.page and self.page.is_synchronized:
                return self.wait(0.3)
        raise AssertionError("The clocks were never matched.")

    def move(self, hand, shift=(0, 0, 0), turn=(0, 0, 0), seconds=0.5):
        """Smoothly, from rest to rest."""
        shares = (1 - np.cos(np.linspace(0, np.pi, round(seconds / FRAME) + 1))) / 2
        for share in np.diff(shares):
            hand.position = hand.position + share * np.array(shift)
            hand.rotation = Rotation.from_rotvec(share * np.array(turn)) * hand.rotation
            self.tick()

    def squeeze(self, *hands):
        """Anew."""
        for change in (set.discard, set.add):
            for hand in hands:
                change(hand.down, SQUEEZE)
            self.wait(2 * FRAME)

    def press(self, hand, button):
        hand.down.add(button)
        self.wait(3 * FRAME)
        hand.down.discard(button)
        self.wait(3 * FRAME)

    def recentre(self):
        """The origin moves by less than a leap, so that only the event tells of it."""
        self._epoch += 1
        for body in (self.head, self.left, self.right):
            body.position = body.position + 0.015 * RIGHT

    def tick(self):
        self._send()
        self.robot.sleep(FRAME)

    def _send(self):
        now = self.now
        at = now + CLOCK_AHEAD
        self._count += 1
        if self._count % 4 == 0:
            self._underway.append((now + self.delay, ClockReply(at, now)))
        if self.worn:
            sources = {"left": _source(self.left), "right": _source(self.right)}
            message = {"at": at, "epoch": self._epoch, "head": self.head.pose, **sources}
            self._underway.append((now + self.delay, msgspec.convert(message, TrackingFrame)))
        while self._underway and self._underway[0][0] <= now and not self.stalled:
            self.console.receiver.put(self.page, self._underway.pop(0)[1], round(now * 1e9))


def _source(hand):
    if hand.shape is None:
        buttons = [index in hand.down for index in range(6)]
        pose = hand.pose if hand.tracked else None
        return {"pose": pose, "trigger": float(hand.trigger), "buttons": buttons}
    points = hand.position + hand.rotation.apply(hand.shape)
    joints = [[*point, *hand.pose[3:]] for point in points.tolist()]
    return {"pose": joints[0], "joints": joints} if hand.tracked else {}


class EmulatedHeadset(Headset):
    """The page in Chromium. Its clock and its frames follow the station's simulated time."""

    def __init__(self, robot, page, network):
        super().__init__(robot)
        self.tab = page
        self.page = None
        self.draws = False
        self.tweaks = ""
        """A script to run before each frame."""
        self._network = network
        self._recentres = False
        self._received = 0
        put = self.console.receiver.put

        def count(page, message, arrival):
            put(page, message, arrival)
            self.page = page
            self._received += 1

        self.console.receiver.put = count

    def enter(self):
        while not self.tab.is_enabled("#enter") or not self.page:
            self.tick()
        self.tab.evaluate("document.getElementById('enter').click()")
        self.tab.wait_for_function("document.getElementById('lobby').hidden", polling=20)
        self.settle()

    def recentre(self):
        super().recentre()
        self._recentres = True

    def _send(self):
        self._network.up = not self.stalled
        state = {
            "time": (self.now + CLOCK_AHEAD) * 1000,
            "head": self.head.pose,
            "worn": self.worn,
            "recentres": self._recentres,
            "draws": self.draws,
            "left": _emulated(self.left, mirror=1),
            "right": _emulated(self.right, mirror=-1),
        }
        self._recentres = False
        script = f"(state) => step(JSON.parse(state), () => {{ {self.tweaks} }})"
        sent = self.tab.evaluate(script, json.dumps(state))
        deadline = time.monotonic() + 30
        while self._received < sent and not self.stalled:
            assert time.monotonic() < deadline, "The page's messages did not arrive."
            time.sleep(0.0005)


def _emulated(hand, mirror):
    """The emulator keeps the shapes of a left hand."""
    shape = None
    if hand.shape is not None:
        shape = dict(zip(JOINTS, (hand.shape * [mirror, 1, 1]).tolist(), strict=True))
    fields = {"trigger": hand.trigger, "down": list(hand.down), "tracked": hand.tracked}
    return {"pose": hand.pose, "shape": shape, **fields}


@contextlib.contextmanager
def headset(kind, robot, size=(32, 16), script=""):
    """Ready to drive. `script` runs once the emulator is installed."""
    if kind == "fed":
        fed = Headset(robot)
        fed.settle()
        yield fed
        return
    if not IWER.exists():
        pytest.skip("Meta's iwer emulator is missing; `make test-long` gets it with npm.")
    from browser import Network, chromium

    address = components(robot)[CONSOLE].plan.xr
    network = Network(address.port)
    errors = []
    with chromium() as browser:
        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        stepping = Path(__file__).with_name("headset_stepping.js").read_text()
        start = (components(robot)[CONSOLE].shared.now() + CLOCK_AHEAD) * 1000
        page.add_init_script(f"{IWER.read_text()}\n;let time = {start};\n{stepping}\n{script}")
        page.goto(page_urls(address)[0].replace(f"http://127.0.0.1:{address.port}/", network.url))
        emulated = EmulatedHeadset(robot, page, network)
        emulated.enter()
        yield emulated
    assert errors == []
