"""The console's Review page for a folder of episodes, with no station running."""

from pathlib import Path

from robot_io.errors import InputError
from robot_io.ipc.sockets import Message
from robot_io.launch_args.console_address import ConsoleAddress
from robot_io.nodes.console.episode_index import EpisodeIndex
from robot_io.nodes.console.standalone import Standalone
from robot_io.nodes.console.state import ConsoleState
from robot_io.recording.format.folders import DISCARDED
from robot_io.recording.read.finding import find_bags
from robot_io.recording.write.provenance import storable
from robot_io.timing import clock


class Review(Standalone):
    """It looks at the folder once a second, since a station or a terminal may change it too."""

    def __init__(self, folder: Path, address: ConsoleAddress) -> None:
        if not (folder / DISCARDED).is_dir():
            find_bags(folder)  # it says what is wrong with the path
        if not folder.is_dir():
            raise InputError(f"{folder} is a file. Name the folder that holds it.")
        folder = folder.resolve()
        self._index = EpisodeIndex(folder)
        self._index.look()
        self._looked_at = clock.now()
        hello = {"live": False, "station": storable(folder.name), "folder": storable(str(folder))}
        super().__init__(ConsoleState(hello, self._index), address, self._look)

    def _look(self) -> Message:
        if clock.now() - self._looked_at >= clock.SECOND:
            self._index.look()
            self._looked_at = clock.now()
        return {}
