"""One node: python -m robot_io.runtime.process NAME RUN_FOLDER SUPERVISOR_PID [restarted]."""

import os
import signal
import sys
import traceback
from pathlib import Path

from robot_io.errors import InputError
from robot_io.ipc.run_folder import RunFolder


def main(name: str, folder: str, supervisor: str, *flags: str) -> int:
    os.setpgid(0, 0)  # Ctrl-C is for the supervisor, which ends the nodes in good order
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    run = RunFolder(Path(folder))
    try:
        run.join()
    except FileNotFoundError:  # the supervisor died at once, and the run has been swept
        return 1
    try:
        from robot_io.runtime.process.node import run_node

        run_node(name, run, int(supervisor), restarted="restarted" in flags)
        return 0
    except InputError as error:
        run.set_exit_message(name, str(error))
        return 2
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        run.leave()


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stderr.flush()
    os._exit(status)  # all is closed; a vendor's thread must not keep the process alive
