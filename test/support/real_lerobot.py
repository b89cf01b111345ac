"""Runs the real LeRobot, whose Python is in the environment variable LEROBOT_PYTHON."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from paths import ROOT
from processes import wait_for

PYTHON = os.environ.get("LEROBOT_PYTHON", "")
SCRIPTS = Path(__file__).with_name("lerobot_side")
PLUGINS = (
    *SCRIPTS.glob("lerobot_*.py"),
    ROOT / "plugins/lerobot_robot_robot_io/lerobot_robot_robot_io.py",
)
needs_lerobot = pytest.mark.skipif(
    not PYTHON, reason="set LEROBOT_PYTHON to a Python that has LeRobot 0.7.1"
)


def environment(folder):
    """Offline, and with the plugins installed in this folder alone."""
    site = folder / "site"
    for plugin in PLUGINS:
        about = site / f"{plugin.stem}-1.dist-info"
        about.mkdir(parents=True, exist_ok=True)
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {plugin.stem}\nVersion: 1\n")
        shutil.copy(plugin, site)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hf"), "OMP_NUM_THREADS": "1"}
    return os.environ | offline | {"PYTHONPATH": str(site)}


def run(folder, *words):
    done = subprocess.run(
        [PYTHON, *map(str, words)],
        env=environment(folder),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


@contextlib.contextmanager
def running(folder, command, is_ready):
    """A server, once `is_ready` says so of its output."""
    log = folder / "server.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, command)), env=environment(folder), stdout=file, stderr=file
        )
    try:
        wait_for(lambda: process.poll() is not None or is_ready(log.read_text()), 180)
        assert process.poll() is None, log.read_text()[-3000:]
        yield process
    finally:
        process.kill()
        process.wait()
