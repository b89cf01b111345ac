"""The world, or one emulator: python -m robot_io.emulation NAME FOLDER PARENT_PID."""

import os
import signal
import sys
from pathlib import Path

from robot_io.emulation.serving import WORLD, Serving, announce
from robot_io.errors import DeviceError
from robot_io.files.atomic import write_whole
from robot_io.ipc.parent import has_ended
from robot_io.timing import clock
from robot_io.timing.priority import preempt_ordinary_work

_GRACE = 2 * clock.SECOND  # it outlives its parent by as long as drivers take to brake


def main(name: str, folder: Path, parent: int) -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the supervisor
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    try:
        if name == WORLD:
            os.environ["MUJOCO_GL"] = "disable"  # it renders nothing, and so starts sooner
            from robot_io.emulation.physics import Physics

            step = Physics(folder).step
            options = {}
        else:
            serving = Serving(folder, name)
            step = serving.step
            options = serving.options
            if serving.preempts:
                preempt_ordinary_work()
    except Exception as error:
        write_whole(folder / f"{name}.failed", str(error).encode())
        if isinstance(error, DeviceError):
            sys.exit(1)
        raise
    announce(folder, name, options)
    while not has_ended(parent):
        step()
    end = clock.now() + _GRACE
    while clock.now() < end:
        step()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
    os._exit(0)
