"""Makes a running robot_io station a LeRobot robot: `--robot.type=robot_io`.

It imports nothing of robot_io. It starts `robot-io policy bridge` from robot_io's own installation,
and talks to it over a socket pair. Every action passes the station's safety filters.
"""

import io
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from lerobot.robots import Robot, RobotConfig
from lerobot.teleoperators import Teleoperator, TeleoperatorConfig

_START_TIMEOUT = 60.0  # seconds
_TIMEOUT = 10.0


@RobotConfig.register_subclass("robot_io")
@dataclass(kw_only=True)
class RobotIoConfig(RobotConfig):
    """The options `--robot.NAME`."""

    # The `robot-io` program, such as ~/robot_io/.venv/bin/robot-io.
    program: str = "robot-io"
    # Which station, if several are running.
    namespace: str | None = None
    # si, lerobot (degrees, and percent for a gripper) or lerobot_percent.
    units: str = "si"
    # The station's cameras to observe. Default: all.
    use_cameras: list[str] | None = None
    # Whether the first action takes the robot from whoever drives it.
    takeover: bool = False


@TeleoperatorConfig.register_subclass("robot_io")
@dataclass(kw_only=True)
class RobotIoTeleoperatorConfig(TeleoperatorConfig):
    """It has no options, since it watches the station of `--robot.type=robot_io`."""


class _Bridge:
    """The helper process. Each message is an .npz file, which is read without pickle."""

    def __init__(self, config: RobotIoConfig) -> None:
        program = shutil.which(Path(config.program).expanduser())
        if program is None:
            raise FileNotFoundError(
                f"{config.program} was not found. Give its path with --robot.program; "
                "`which robot-io` prints it where robot_io is installed."
            )
        command = [str(program), "policy", "bridge", f"--units={config.units}"]
        if config.namespace is not None:
            command.append(f"--namespace={config.namespace}")
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(command, stdin=theirs)
        self._connection = Connection(ours.detach())
        self._asking = threading.Lock()
        self._unanswered = 1
        try:
            self.description = self._receive(_START_TIMEOUT)
        except BaseException:
            self.close()
            raise

    def ask(self, **request: Any) -> dict[str, np.ndarray]:
        file = io.BytesIO()
        np.savez(file, **request)
        with self._asking:
            self._connection.send_bytes(file.getvalue())
            self._unanswered += 1
            return self._receive(_TIMEOUT)

    def close(self) -> None:
        self._connection.close()
        try:
            self._process.wait(_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _receive(self, timeout: float) -> dict[str, np.ndarray]:
        """Replies to requests that Ctrl-C or a time-out cut short are skipped."""
        while self._unanswered:
            if not self._connection.poll(timeout):
                raise TimeoutError("robot_io did not answer.")
            try:
                message = self._connection.recv_bytes()
            except EOFError:
                raise ConnectionError("robot_io's bridge has ended. It says why above.") from None
            self._unanswered -= 1
        reply = dict(np.load(io.BytesIO(message), allow_pickle=False))
        if "error" in reply:
            raise RuntimeError(f"robot_io: {reply['error']}")
        return reply


class RobotIo(Robot):
    """Each actuated joint is `JOINT.pos`, and each camera is an image by its name.

    It never enables the station or clears a fault. While the station is stopped, an action raises.
    """

    config_class = RobotIoConfig
    name = "robot_io"
    supports_position_hold = True
    record_sent_action = True
    latest: "RobotIo | None" = None
    """The one that a teleoperator watches."""

    def __init__(self, config: RobotIoConfig) -> None:
        super().__init__(config)
        self.config = config
        self._is_connected = False
        self._takes_over = config.takeover
        self._watched: dict[str, float] | None = None
        # LeRobot asks for the features before it connects, and only the station knows them.
        self._bridge: _Bridge | None = _Bridge(config)
        description = self._bridge.description
        self._keys = [f"{joint}.pos" for joint in description["joints"]]
        shapes = {
            name.removeprefix("camera/"): tuple(shape.tolist())
            for name, shape in description.items()
            if name.startswith("camera/")
        }
        wanted = list(shapes) if config.use_cameras is None else config.use_cameras
        for name in wanted:
            if name not in shapes:
                self.disconnect()
                raise ValueError(f'The station has no camera "{name}", only {list(shapes)}.')
        self.cameras = {name: shapes[name] for name in wanted}
        RobotIo.latest = self

    @property
    def observation_features(self) -> dict[str, Any]:
        return {**self.action_features, **self.cameras}

    @property
    def action_features(self) -> dict[str, type]:
        return dict.fromkeys(self._keys, float)

    @property
    def is_connected(self) -> bool:
        return self._is_connected

    @property
    def is_calibrated(self) -> bool:
        return True

    def connect(self, calibrate: bool = True) -> None:
        self._bridge = self._bridge or _Bridge(self.config)
        self._is_connected = True

    def calibrate(self) -> None:
        """The station has its own calibration."""

    def configure(self) -> None:
        """The station file configures it."""

    def get_observation(self) -> dict[str, Any]:
        reply = self._ask(request="observe", cameras=np.array(list(self.cameras), str))
        return self._named(reply) | {name: reply[f"camera/{name}"] for name in self.cameras}

    def send_action(self, action: dict[str, Any]) -> dict[str, Any]:
        """Returns it within the joints' ranges."""
        if action == self._watched:  # the station's own operator has commanded this already
            return action
        missing = [key for key in self._keys if key not in action]
        if missing:
            raise KeyError(f"The action lacks {', '.join(missing)}. It has {', '.join(action)}.")
        position = np.array([float(action[key]) for key in self._keys])
        reply = self._ask(request="command", position=position, takeover=self._takes_over)
        self._takes_over = False  # an operator who takes the robot back keeps it
        return self._named(reply)

    def get_commanded(self) -> dict[str, float]:
        """What the station's own teleoperation, or any other source, last commanded."""
        self._watched = self._named(self._ask(request="commanded"))
        return dict(self._watched)

    def disconnect(self) -> None:
        self._is_connected = False
        if self._bridge:
            self._bridge.close()
            self._bridge = None

    def _ask(self, **request: Any) -> dict[str, np.ndarray]:
        if not (self._is_connected and self._bridge):
            raise ConnectionError(f"{self} is not connected.")
        return self._bridge.ask(**request)

    def _named(self, reply: dict[str, np.ndarray]) -> dict[str, Any]:
        return dict(zip(self._keys, reply["position"].tolist(), strict=True))


class RobotIoTeleoperator(Teleoperator):
    """Gives LeRobot the commands of the station's own teleoperation, to record them."""

    config_class = RobotIoTeleoperatorConfig
    name = "robot_io"

    def __init__(self, config: RobotIoTeleoperatorConfig) -> None:
        super().__init__(config)
        self.config = config
        self._is_connected = False

    @property
    def action_features(self) -> dict[str, type]:
        return self._robot().action_features

    @property
    def feedback_features(self) -> dict[str, type]:
        return {}

    @property
    def is_connected(self) -> bool:
        return self._is_connected

    @property
    def is_calibrated(self) -> bool:
        return True

    def connect(self, calibrate: bool = True) -> None:
        self._robot()
        self._is_connected = True

    def calibrate(self) -> None:
        """The station has its own calibration."""

    def configure(self) -> None:
        """The station file configures it."""

    def get_action(self) -> dict[str, float]:
        return self._robot().get_commanded()

    def send_feedback(self, feedback: dict[str, Any]) -> None:
        """The station gives its operator feedback itself."""

    def disconnect(self) -> None:
        self._is_connected = False

    @staticmethod
    def _robot() -> RobotIo:
        if RobotIo.latest is None:
            raise ValueError("--teleop.type=robot_io needs --robot.type=robot_io.")
        return RobotIo.latest
