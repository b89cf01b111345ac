"""An operator's acts on a simulated scene. Python and the console share them."""

from collections.abc import Sequence

from robot_io.errors import StationError
from robot_io.ipc.operator import TIMEOUT, Operator
from robot_io.ipc.sockets import Message

NOT_SIMULATED = "Only a scene on the backend `sim` can be changed. Move real objects by hand."


def place(
    operator: Operator,
    name: str,
    position: Sequence[float] | None,
    orientation: Sequence[float] | None,
) -> None:
    request = {"action": "place", "name": name, "position": position, "orientation": orientation}
    _ask_simulator(operator, request)


def reset_scene(operator: Operator, seed: int | None = None) -> dict[str, float]:
    """Draws a new start for the objects, and returns their offsets. No seed means the next one."""
    return _ask_simulator(operator, {"action": "reset_scene", "seed": seed})["drawn"]


def _ask_simulator(operator: Operator, request: Message) -> Message:
    """Every device node is asked, and one that simulates nothing says so."""
    nodes = sorted(set(operator.devices.values()))
    replies = operator.ask(nodes, request, TIMEOUT)
    for reply in replies.values():
        if reply and "error" in reply:
            raise StationError(reply["error"])
        if reply and reply["simulated"]:
            return reply
    silent = [node for node, reply in replies.items() if reply is None]
    raise StationError(f"the node {silent[0]} did not answer." if silent else NOT_SIMULATED)
