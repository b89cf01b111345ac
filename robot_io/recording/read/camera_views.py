"""Where each camera of a recorded frame was, from the robot's model and its joints."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace

from robot_io.recording.read.episode import Episode
from robot_io.recording.read.station import devices_in


class CameraViews:
    """`carriers` are the devices that a frame must have for the cameras' poses to be known."""

    def __init__(self, episode: Episode, wanted: Iterable[str]) -> None:
        devices = devices_in(episode.metadata)
        self._cameras = [name for name in wanted if devices[name].kind == "camera"]
        self._poses = None
        self.carriers: set[str] = set()
        if self._cameras and (model := episode.model()):
            from robot_io.station.model.camera_poses import CameraPoses  # it brings in MuJoCo

            self._poses = CameraPoses(model, devices)
            for name in self._cameras:
                self.carriers |= self._poses.movers.get(name, set())

    def complete(self, frame: Mapping[str, SimpleNamespace]) -> None:
        """Gives each camera its `position` and `orientation`, or None for both."""
        positions = {name: frame[name].position for name in self.carriers if name in frame}
        for name in self._cameras:
            if name in frame:
                pose = self._poses.pose(name, positions) if self._poses else None
                frame[name].position, frame[name].orientation = pose or (None, None)
