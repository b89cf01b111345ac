"""What the core may ask of the simulator, beyond what it asks of any driver. Private."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Simulator(Protocol):
    """The driver that the registry has as `SIMULATOR`, once it is open."""

    model: Any
    """The `mujoco.MjModel`."""
    data: Any
    """The `mujoco.MjData`."""

    def redraw(self, episode: int) -> None:
        """Takes on that episode's draw of the connection's imperfections, if it has any."""
