"""Real-time robot I/O on ROS 2.

The public API is the names below, and those of the modules `hal`, `emulation`, `conformance`,
`gym`, `twin` and `policy.term`. Every other module is private.
"""

from typing import TYPE_CHECKING

from robot_io.errors import InputError, StationError

if TYPE_CHECKING:
    from robot_io.api import Robot, connect, start
    from robot_io.recording.read.frames import read_frames
    from robot_io.sim2real.evaluation.api import evaluate

__version__ = "0.1.0"
__all__ = ["InputError", "Robot", "StationError", "connect", "evaluate", "read_frames", "start"]


def __getattr__(name: str) -> object:
    # Imported late, so that `robot-io estop` does not wait for numpy.
    if name in ("Robot", "connect", "start"):
        from robot_io import api

        return getattr(api, name)
    if name == "read_frames":
        from robot_io.recording.read.frames import read_frames

        return read_frames
    if name == "evaluate":
        from robot_io.sim2real.evaluation.api import evaluate

        return evaluate
    raise AttributeError(f"module 'robot_io' has no attribute {name!r}")
