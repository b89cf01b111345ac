"""Real pads' numberings, axes that are not at rest, and the kernel's own headers."""

import fcntl
import fnmatch
import re
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from desk_rig import joints, owner, teleop
from input_wires import BOTH, Wire, moved
from kernel_headers import assert_kernel_has
from world import publisher

from robot_io import InputError
from robot_io.hal import Connection, Device, DeviceError, Joy, Remote
from robot_io.launch_args.arguments import parse_arguments
from robot_io.nodes.coordinator.remote_control import RemoteControl
from robot_io.runtime.planning.planner import make_plan
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.teleop import InputRules
from robot_io.transport.streams import Stream
from robot_io_drivers.gamepad import driver as gamepad
from robot_io_drivers.gamepad.emulated_pads import PADS
from robot_io_drivers.gamepad.emulator import answer, events
from robot_io_drivers.pedal import driver as pedal
from robot_io_drivers.spacemouse.driver import SpacemouseDriver

BLUETOOTH = PADS[1]
UNKNOWN = PADS[6]
BUTTONS = ("a", "b", "x", "y", "lb", "rb", "back", "start")
AXES = ("left_x", "left_y", "lt", "right_x", "right_y", "rt")
# The numbers of BUTTONS and AXES on Linux, as SDL_GameControllerDB has them for each of PADS.
BY_SDL = {
    "045e:02ea by USB": ((0, 1, 2, 3, 4, 5, 6, 7), (0, 1, 2, 3, 4, 5)),
    "045e:0b13 by Bluetooth": ((0, 1, 3, 4, 6, 7, 10, 11), (0, 1, 5, 2, 3, 4)),
    "054c:0ce6, version 8111": ((0, 1, 3, 2, 4, 5, 8, 9), (0, 1, 2, 3, 4, 5)),
    "054c:09cc, version 0111": ((1, 2, 0, 3, 4, 5, 8, 9), (0, 1, 3, 2, 5, 4)),
    "045e:02e0 by Bluetooth": ((0, 1, 2, 3, 4, 5, 6, 7), (0, 1, 2, 3, 4, 5)),
    "045e:0719 by USB": ((0, 1, 2, 3, 4, 5, 6, 7), (0, 1, 2, 3, 4, 5)),
}


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """A pipe that answers ioctls, as the kernel's device file would."""
    wire = Wire(tmp_path / "device")

    def plug(reply, vendor=""):
        def ioctl(file, request, argument):
            if isinstance(argument, bytearray):
                argument[:] = reply(request)

        monkeypatch.setattr(fcntl, "ioctl", ioctl)
        monkeypatch.setattr(Path, "is_fifo", lambda path: False)
        monkeypatch.setattr(gamepad.GamepadDriver, "attribute", lambda *_: vendor, raising=False)
        return wire

    return plug


def plug_pad(plug, pad):
    wire = plug(partial(answer, pad), pad.vendor)
    hold(wire, pad)
    return wire


def hold(wire, pad, **controls):
    for event in events(pad, controls):
        wire.send("=IhBB", 0, *event)


def reader(kind, port, **keys):
    device = Device(name="it", kind="input", rate=100, **keys)
    options = {"it": kind.Options(port=port)}
    driver = kind(Connection(devices=(device,), options=options, emit=None, model=None))
    driver.open()
    return lambda: driver.read(device, 0)[0]


@pytest.mark.parametrize(("pad", "name"), list(zip(PADS, BY_SDL, strict=False)), ids=list(BY_SDL))
def test_every_pad_reads_as_a_wired_xbox_pad(plug, pad, name):
    wire = plug_pad(plug, pad)
    read = reader(gamepad.GamepadDriver, wire.path)
    rest = read().axes[:8]
    assert rest.tolist() == [0, 0, 1, 0, 0, 1, 0, 0]
    for ours, theirs in enumerate(BY_SDL[name][0]):
        wire.button(theirs, 1)
        wire.button(theirs, 0)
        assert np.flatnonzero(read().buttons).tolist() == [ours], BUTTONS[ours]
    for ours, theirs in enumerate(BY_SDL[name][1]):
        hold(wire, pad)
        wire.axis(theirs, 32767)
        assert np.flatnonzero(read().axes[:8] != rest).tolist() == [ours], AXES[ours]
    hold(wire, pad, cross_x=1, cross_y=-1)
    assert read().axes[6:8].tolist() == [1, -1]


def test_over_bluetooth_the_dead_man_moves_nothing_and_the_right_stick_lifts(tmp_path, plug):
    wire = plug_pad(plug, BLUETOOTH)
    pad = wire.device("gamepad", drives=BOTH, speed=0.05, axes={"trigger": "rt"})
    with teleop(tmp_path, {"pad": pad}, ["pad"]) as robot:
        robot.sleep(1)
        for dead_man in ("y", "lb"):
            hold(wire, BLUETOOTH, **{dead_man: 1})
            robot.sleep(0.5)
            assert not owner(robot)
        hold(wire, BLUETOOTH, lb=1, right_y=1, rt=-1)
        assert moved(robot, 0.6)[2] > 0.015
        hold(wire, BLUETOOTH, lb=1, rt=0)  # half pulled
        robot.sleep(1.5)
        assert joints(robot)[5] == pytest.approx((1.745 - 0.175) / 2, abs=0.05)


def test_a_number_that_a_station_writes_stays_the_kernels(tmp_path, plug):
    wire = plug_pad(plug, BLUETOOTH)
    keys = {"axes": {"z": 3, "yaw": 2}, "buttons": {"deadman": 6, "estop": 7}}
    with teleop(tmp_path, {"pad": wire.device("gamepad", drives=BOTH, **keys)}, ["pad"]) as robot:
        robot.sleep(1)
        hold(wire, BLUETOOTH, lb=1, right_y=1)
        assert moved(robot, 0.4)[2] > 0.015
        hold(wire, BLUETOOTH, rb=1)
        robot.sleep(0.1)
        assert robot.status()["state"] == "estopped"


def test_a_control_that_a_station_numbers_has_no_second_use(plug):
    wire = plug_pad(plug, BLUETOOTH)
    read = reader(gamepad.GamepadDriver, wire.path, numbered_axes=(2,), numbered_buttons=(3,))
    hold(wire, BLUETOOTH, right_x=1, x=1)
    joy = read()
    assert joy.axes[2:4].tolist() == [1, 0]
    assert np.flatnonzero(joy.buttons).tolist() == [3]


def test_a_pad_whose_codes_tell_nothing_needs_numbers(plug):
    wire = plug_pad(plug, UNKNOWN)
    with pytest.raises(DeviceError, match="which of its controls is which"):
        reader(gamepad.GamepadDriver, wire.path)
    read = reader(gamepad.GamepadDriver, wire.path, numbered_buttons=(4,))
    hold(wire, UNKNOWN, lb=1)
    assert read().buttons[4]


@pytest.mark.parametrize("kind", [gamepad.GamepadDriver, pedal.PedalDriver])
def test_another_kind_of_file_is_refused(tmp_path, kind):
    (tmp_path / "file").write_bytes(bytes(240))
    with pytest.raises(DeviceError, match=r"does not answer as a .* Correct `port`"):
        reader(kind, tmp_path / "file")


def test_an_axis_moves_nothing_until_it_has_stayed_at_rest(tmp_path):
    pad = {"kind": "input", "drives": "arm", "joy": "joy", "axes": {"z": 0, "y": 1}}
    with teleop(tmp_path, {"pad": {**pad, "buttons": {"deadman": 0}}}) as robot:
        joys = publisher(robot, Stream("joy", Joy))

        def drives(z, seconds, y=0, dead_man=1):
            joy = Joy(stamp=0, axes=np.array([z, y], float), buttons=(dead_man,))
            moved(robot, seconds, partial(joys.publish, joy))
            return bool(owner(robot))

        drives(1, 0.2, dead_man=0)  # a trigger that was taken for a stick
        assert not drives(1, 0.3)
        assert "pad ignores its z" in robot.status()["warnings"][0]
        drives(0, 0.1)  # it is pulled, and passes through zero
        assert not drives(-1, 0.2)
        assert drives(1, 0.2, y=1)
        drives(0, 0.6)
        assert drives(1, 0.2) and not robot.status()["warnings"]
        drives(0, 0.6)
        robot.sleep(1.2)  # and another pad is plugged in
        drives(1, 0.2, dead_man=0)
        assert not drives(1, 0.2)


def test_a_robots_own_remote_steers_only_with_a_stick_that_has_rested():
    station = Mock(devices={"remote": Device(name="remote", kind="input", rate=100)})
    station.teleop.inputs = {"remote": InputRules(speed=1)}
    bus = Mock()
    buttons = Remote(device="remote", disable=(5, 9), enable=(5, 12), start_policy=(0, 10))
    remote = RemoteControl(buttons, station, bus, Mock())
    publish = bus.publisher().publish

    def push(forward, seconds):
        joy = Joy(stamp=round(seconds * 1e9), axes=np.array([0, forward, 0.0]), buttons=(0,) * 16)
        bus.subscriber().receive.return_value = [joy]
        remote.step(joy.stamp, True)

    push(1, 0.1)
    assert not publish.called and "not seen at rest" in remote.warnings(0)[0]
    push(0, 0.7)
    push(1, 0.8)
    assert publish.call_args[0][0].linear[0] == 1 and not remote.warnings(0)


def test_a_pedal_that_is_down_at_opening_or_after_lost_events_is_down(plug):
    down = {46}
    wire = plug(lambda request: sum(1 << key for key in down).to_bytes(96, "little"))
    read = reader(pedal.PedalDriver, wire.path)
    assert read().buttons == (0, 0, 1)
    down = {48}
    wire.send("llHHi", 0, 0, 0, 3, 0)
    assert read().buttons == (1, 0, 0)


@pytest.mark.parametrize(
    ("device", "opened"),
    [
        ("0003:256F:C635.0004", True),
        ("0005:256F:C63A.0011", True),  # by Bluetooth, which has no idVendor
        ("0003:046D:C626.0002", True),  # a SpaceNavigator
        ("0003:046D:C31C.0003", False),  # a keyboard
    ],
)
def test_the_udev_rule_opens_every_spacemouse_and_no_keyboard(device, opened):
    patterns = "|".join(re.findall(r'KERNELS=="(.*?)"', SpacemouseDriver.advice)).split("|")
    assert any(fnmatch.fnmatchcase(device, pattern) for pattern in patterns) == opened


def test_the_ioctls_are_those_of_the_kernels_headers(tmp_path):
    ours = {name: value for name, value in vars(gamepad).items() if name.startswith("JSIOC")}
    ours |= {"EVIOCGRAB": pedal.EVIOCGRAB, "EVIOCGKEY(KEY_CNT / 8)": pedal.EVIOCGKEY}
    ours |= {"sizeof(struct input_event)": pedal.PedalDriver.event_size}
    ours |= {"sizeof(struct js_event)": gamepad.GamepadDriver.event_size}
    assert_kernel_has(tmp_path, "linux/joystick.h", ours)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("layout: gamepad, buttons: {next: strat}", 'Did you mean "start"'),
        ("buttons: {next: a}", "only a gamepad's have names"),
        ("layout: gamepad, buttons: {next: a, redo: 1}", "names or numbers, not both"),
    ],
)
def test_a_wrong_name_is_explained(write, keys, words):
    pad = f"{{kind: input, joy: j, drives: arm, {keys}}}"
    with pytest.raises(InputError, match=f"devices.pad.buttons.*{words}"):
        load_station(str(write("a.yaml", f"extends: so101\ndevices:\n  pad: {pad}")))


def test_the_loss_of_an_input_with_a_stop_button_stops_the_station(tmp_path):
    with teleop(tmp_path, {"box": {"kind": "input", "joy": "joy", "buttons": {"estop": 0}}}) as r:
        joys = publisher(r, Stream("joy", Joy))
        released = partial(joys.publish, Joy(stamp=0, axes=np.zeros(0), buttons=(0,)))
        r.sleep(1)  # for its node to be found
        moved(r, 0.1, released)
        r.sleep(0.3)
        moved(r, 0.1, released)
        assert r.status()["state"] == "active"
        r.sleep(0.7)
        assert (r.status()["state"], "box" in r.status()["reason"]) == ("estopped", True)


@pytest.mark.parametrize(("on_drivers", "state"), [((), "active"), (BOTH, "estopped")])
def test_only_hardware_misses_a_stop_button_that_was_never_there(tmp_path, on_drivers, state):
    devices = {name: {"hardware": {"driver": "synthetic"}} for name in on_drivers}
    devices["box"] = {"kind": "input", "joy": "joy", "buttons": {"estop": 0}}
    with teleop(tmp_path, devices, on_drivers, enable=False) as robot:
        robot.sleep(0.2)
        robot.enable()
        robot.sleep(6)
        assert robot.status()["state"] == state


def test_hardware_is_not_launched_with_a_stop_button_that_nothing_reads(write):
    station = write(
        "a.yaml",
        """
        extends: so101
        devices:
          arm: {hardware: {driver: synthetic}}
          box: {kind: input, joy: joy, buttons: {estop: 0}}
        """,
    )
    arguments = {"station": station, "backend": "sim,arm:hardware,gripper:hardware"}
    with pytest.raises(InputError, match="box has a stop button"):
        make_plan(parse_arguments(arguments))
    assert make_plan(parse_arguments({**arguments, "backend": "sim"}))
