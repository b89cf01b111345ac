"""Under overload, control comes last to suffer."""

import os

import pytest
from processes import wait_for

import robot_io

# Every Python process runs this. It must not import MuJoCo, whose import starts another Python.
STALLED_DRAWING = """
import os, sys, threading, time

def stall(frame, event, argument):
    while frame.f_code.co_name == "_render" and os.path.exists({flag!r}):
        time.sleep(0.05)

if "sim" in sys.orig_argv:
    threading.setprofile(stall)
"""


@pytest.mark.long
@pytest.mark.realtime
def test_an_arm_moves_on_while_its_simulated_camera_draws_nothing(tmp_path, monkeypatch):
    flag = tmp_path / "stall"
    (tmp_path / "sitecustomize.py").write_text(STALLED_DRAWING.format(flag=str(flag)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with robot_io.start("so101") as robot:
        flag.touch()
        try:
            wait_for(lambda: "drawing is behind" in " ".join(robot.status()["warnings"]))
            wait_for(lambda: robot.status()["devices"]["wrist"]["problem"])
            robot.command("arm", position={"shoulder_pan": 0.5})
            wait_for(lambda: robot.status()["devices"]["arm"]["goal"]["state"] == "reached")
            assert robot.status()["state"] == "active"
        finally:
            flag.unlink()
        wait_for(lambda: not robot.status()["devices"]["wrist"]["problem"])
