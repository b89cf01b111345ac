"""The simulator, for a caller that holds the imperfections itself."""

from dataclasses import replace

from robot_io.hal import Connection
from robot_io.hal.imperfections import Imperfections
from robot_io_drivers.mujoco.driver import MujocoDriver


class ImperfectDriver(MujocoDriver):
    """Puts them into the connection."""

    def __init__(self, connection: Connection, imperfections: Imperfections) -> None:
        super().__init__(replace(connection, imperfections=imperfections))
