"""The process in which another Python runs a checkpoint."""

import shutil
import socket
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError
from robot_io.ipc.parent import tethered
from robot_io.policy.array_pipe import ArrayPipe
from robot_io.policy.checkpoint import processor_steps
from robot_io.policy.engines.engine import InferenceError

WORKER = Path(__file__).with_name("lerobot_worker.py")


class CheckpointProcess:
    """Loads a checkpoint, and then infers one chunk at a time. It ends with this process."""

    def __init__(self, folder: Path, python: str, device: str, seed: int) -> None:
        processor_steps(folder)
        if not (folder / "policy_preprocessor.json").is_file():
            fix = "Run LeRobot's migrate_policy_normalization first."
            raise InputError(f"{folder}: this is older than LeRobot 0.4. {fix}")
        program = shutil.which(python)
        if not program:
            raise InputError(f"--python: {python} is not a program that can be run.")
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                # -E keeps ROS's paths from it, and unlike -I leaves it the user's own packages.
                tethered([program, "-E", str(WORKER), str(folder), device, str(seed)]),
                stdin=theirs.fileno(),
                stdout=2,
                start_new_session=True,  # Ctrl-C is for the server, which then ends it
            )
        self._pipe = ArrayPipe(ours.detach())
        self._inferring = threading.Lock()
        try:
            loaded = self._receive()
        except BaseException as error:
            self.close()
            if not isinstance(error, InferenceError):
                raise
            raise InputError(
                f"{python} could not load {folder}: {error}\n"
                "It needs LeRobot. Name the Python that trained it with --python."
            ) from None
        self.history = int(loaded["history"])
        self.device = str(loaded["device"])

    def infer(self, request: Mapping[str, Any]) -> np.ndarray:
        with self._inferring:
            try:
                self._pipe.send(request)
            except OSError:
                raise InferenceError("the checkpoint's process has ended.") from None
            return self._receive()["action"]

    def wait(self) -> int:
        """Returns its exit status, once it has ended."""
        return self._process.wait()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with self._inferring:
            self._pipe.close()

    def _receive(self) -> dict[str, np.ndarray]:
        try:
            reply = self._pipe.receive()
        except (EOFError, OSError):
            raise InferenceError("the checkpoint's process has ended.") from None
        if "error" in reply:
            raise InferenceError(str(reply["error"]))
        return reply
