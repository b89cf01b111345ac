"""Finds an OpenGL that works with no screen."""

import importlib
import os
import subprocess
import sys
from functools import cache
from typing import Any

from robot_io.hal import DeviceError

NO_OPENGL = (
    "simulated cameras need OpenGL, and none works here. "
    "Install it with: sudo apt install libegl1 libopengl0 libgl1-mesa-dri"
)
_BACKENDS = ("egl", "osmesa", "glfw")
_PROBE = "import mujoco; c = mujoco.GLContext(8, 8); c.make_current(); c.free()"


@cache
def working_backend() -> str | None:
    """MUJOCO_GL's choice, or the first that works. A failure can crash, so a child tries each."""
    chosen = os.environ.get("MUJOCO_GL", "").lower()
    for backend in [chosen] if chosen else _BACKENDS:
        environment = {**os.environ, "MUJOCO_GL": backend}
        if backend in _BACKENDS:
            probe = subprocess.run(
                [sys.executable, "-c", _PROBE], env=environment, capture_output=True
            )
            if probe.returncode == 0:
                return backend
    return None


def new_context() -> Any:
    """An OpenGL context, current in the calling thread."""
    backend = working_backend()
    if backend is None:
        raise DeviceError(NO_OPENGL)
    context = importlib.import_module(f"mujoco.{backend}").GLContext(8, 8)
    context.make_current()
    return context
