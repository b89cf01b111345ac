"""What keeps a first trial on hardware safe."""

import fcntl
import os
import pty
import subprocess
import sys
import termios

import pytest
import slider

from robot_io.hal.registry import driver_options, load_driver
from robot_io.policy.loading import load_policy
from robot_io.runtime.planning import releases
from robot_io.runtime.planning.constraining import constrain
from robot_io.station.resolve.load import load_station

ASKER = """
from types import SimpleNamespace
from robot_io.sim2real.keys import ask_beside
robot = SimpleNamespace(estop=lambda reason: print("stopped", flush=True))
print(ask_beside(robot, "Well"))
"""


def test_the_space_bar_is_the_estop_while_a_question_waits():
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", ASKER],
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    ) as process:
        try:
            assert process.stderr.read(6) == b"Well: "
            os.write(keyboard, b" ")
            assert process.stdout.readline() == b"stopped\n"
            os.write(keyboard, b"n\x7fyes\r")
            assert process.stdout.readline() == b"yes\n"
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def test_a_pass_does_not_outlive_a_change_to_a_file_that_the_model_includes(
    write, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    path = slider.station(write, kind="arm")
    manifest = slider.policy(write)
    write(
        "slider.xml", slider.MODEL.replace("<worldbody>", '<worldbody><include file="more.xml"/>')
    )

    def identity(size):
        write("more.xml", f'<mujoco><geom size="{size}" pos="2 2 2"/></mujoco>')
        station = load_station(str(path), {"": "sim", "rail": "hardware"})
        return releases.identity(station, load_policy(manifest, station))

    releases.record("passed", identity(0.1))
    assert releases.is_released(identity(0.1))
    assert not releases.is_released(identity(0.2))
    releases.record("passed", {key: identity(0.2)[key] for key in ("policy", "station")})
    assert releases.is_released(identity(0.2)), "a pass that was stored without its model stays"


@pytest.mark.parametrize(
    ("name", "option"), [("ur5e", "force"), ("fr3", "force"), ("piper", "grip_torque")]
)
def test_a_constrained_gripper_grips_more_gently(name, option):
    def grip(station):
        (connection,) = (c for c in station.connections if "gripper" in c.devices)
        options = driver_options(load_driver(connection.driver), connection.options)
        return getattr(options["gripper"], option)

    station = load_station(name, {"": "emulated"})
    share = station.stage.constraints.force
    assert grip(constrain(station, {})) == pytest.approx(share * grip(station)) and share < 1
