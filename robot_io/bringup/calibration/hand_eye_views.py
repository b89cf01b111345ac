"""Takes a view of the board whenever the arm rests in a new pose. It commands nothing."""

import math
from collections.abc import Mapping
from types import SimpleNamespace

import mujoco
import numpy as np

from robot_io.bringup.calibration.board import Board
from robot_io.bringup.calibration.hand_eye import View
from robot_io.bringup.calibration.transforms import pose, separation
from robot_io.errors import InputError, suggest
from robot_io.station.spec.station import Station, tool_site

_STILL = np.array([math.radians(0.3), 0.001])
_NEW = np.array([math.radians(8), 0.04])
_REST = 0.5  # seconds before an image, which covers a camera's unstated latency

Frame = Mapping[str, SimpleNamespace]


class Links:
    """The link that carries the camera, and the one that carries the board."""

    def __init__(self, station: Station, camera: str, link: str | None, arm: str | None) -> None:
        cameras = [name for name, device in station.devices.items() if device.kind == "camera"]
        if camera not in cameras:
            raise InputError(f'the station has no camera "{camera}". {suggest(camera, cameras)}')
        self.camera = station.devices[camera]
        self._station = station
        model = station.model()
        self._model = model
        self._data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, self._data, 0)
        mujoco.mj_kinematics(model, self._data)
        names = [model.body(body).name for body in range(model.nbody) if model.body(body).name]
        if link is not None and link not in names:
            raise InputError(f'--link: the model has no link "{link}". {suggest(link, names)}')
        site = model.site(self.camera.frame)
        self._camera_body = model.body(int(site.bodyid[0]) if link is None else link).id
        self._board_body = (
            self._tool(arm) if arm or not self._joints_above(self._camera_body) else 0
        )
        self.link = model.body(self._camera_body).name
        self.board_link = model.body(self._board_body).name
        between = self._joints_above(self._camera_body) ^ self._joints_above(self._board_body)
        if len(between) < 2:
            raise InputError(
                f"fewer than two joints lie between the camera, on {self.link}, and the board, on "
                f"{self.board_link}. Say where they are with --link and --arm."
            )
        self.camera_moves = bool(between & self._joints_above(self._camera_body))
        self.movers = [device for device in station.actuated if between & set(device.joints)]
        placed = self._data.site(site.id)
        self.mount = np.linalg.solve(
            self._pose_of(self._camera_body), pose(placed.xmat, placed.xpos)
        )
        """As the station has it."""

    def at(self, frame: Frame) -> np.ndarray:
        """The board's link, as seen from the camera's."""
        for device in self.movers:
            for joint, position in zip(device.joints, frame[device.name].position, strict=True):
                self._data.joint(joint).qpos[0] = position
        mujoco.mj_kinematics(self._model, self._data)
        return np.linalg.solve(self._pose_of(self._camera_body), self._pose_of(self._board_body))

    def _pose_of(self, body: int) -> np.ndarray:
        return pose(self._data.xmat[body], self._data.xpos[body])

    def _tool(self, arm: str | None) -> int:
        arms = {device.name: device for device in self._station.actuated if device.kind == "arm"}
        arm = next(iter(arms)) if arm is None and len(arms) == 1 else arm
        if arm not in arms:
            raise InputError(f"--arm: say which arm holds the board. {suggest(arm or '', arms)}")
        return int(self._model.site(tool_site(arms[arm])).bodyid[0])

    def _joints_above(self, body: int) -> set[str]:
        model = self._model
        chain = set()
        while body:
            chain.add(body)
            body = model.body_parentid[body]
        joints = (joint for device in self._station.actuated for joint in device.joints)
        return {joint for joint in joints if model.joint(joint).bodyid[0] in chain}


class Collector:
    """Keeps a view of the board for each new pose in which the arm rests."""

    def __init__(self, links: Links, board: Board) -> None:
        self._links = links
        self._board = board
        self.views: list[View] = []
        self._rest: tuple[np.ndarray, float] | None = None
        self._searched_at = 0.0

    def offer(self, frame: Frame) -> str:
        """Takes `Robot.observe()`. Returns what the operator should know, if there is anything."""
        links = self._links
        for device in (links.camera, *links.movers):
            if device.name not in frame or frame[device.name].stale:
                self._rest = None
                return f"{device.name} sends no data; see `robot-io status`."
        camera = frame[links.camera.name]
        placed = links.at(frame)
        stamps = [frame[device.name].stamp for device in links.movers]
        if self._rest is None or (separation(self._rest[0], placed) > _STILL).any():
            self._rest = placed, max(stamps)
        if min(camera.stamp, *stamps) < self._rest[1] + _REST or camera.stamp == self._searched_at:
            return ""
        self._searched_at = camera.stamp
        if any((separation(view.links, placed) < _NEW).all() for view in self.views):
            return "Move to a new pose."
        sighting = self._board.find(camera.image)
        if sighting is None:
            return "Too little of the board is seen."
        self.views.append(View(placed, sighting))
        return f"View {len(self.views)} taken, with {len(sighting.points)} corners."
